import type { Command } from 'commander';
import { type Provenance, RefusedError } from '#client';
import { request, transportOf } from '../connection.js';
import { type DryRunFlags, isDryRun, printPreview, withDryRun } from '../dry-run.js';
import { printableLines, report } from '../output.js';
import { changeCommand, remoteCommand, type RemoteFlags } from '../remote-command.js';
import { textOf } from '../transfer/input.js';

const path = '/v1/policy';
/** JSON is YAML too. */
const YAML = 'application/yaml';

export function addPolicy(program: Command): void {
  const policy = program.command('policy').description('apply or show the policy');

  const applying = changeCommand(policy, 'apply <file>', {
    summary: 'replace the policy with a YAML or JSON file, or with standard input if that is "-"',
    examples: ['policy apply policy.yaml --dry-run', 'policy apply policy.yaml'],
  });
  withDryRun(applying).action(apply);

  remoteCommand(policy, 'show', {
    summary: 'print the policy as YAML',
    examples: ['policy show > policy.yaml'],
  }).action(show);
}

async function apply(file: string, flags: DryRunFlags): Promise<void> {
  const policy = await textOf(file);
  if (isDryRun(flags)) return printPreview(flags, { policy }).catch(refused);
  const call = { method: 'PUT', path, body: policy, contentType: YAML } as const;
  const answer = await request<Provenance>(flags, call, 'revision').catch(refused);
  report(flags, answer, [`applied the policy (revision ${answer.revision})`]);
}

function refused(cause: unknown): never {
  const isInvalid = cause instanceof RefusedError && cause.status === 400;
  throw isInvalid ? new Error(`the policy is refused: ${cause.message}`, { cause }) : cause;
}

async function show(flags: RemoteFlags): Promise<void> {
  if (flags.json) {
    report(flags, await request<{ roles: object }>(flags, { method: 'GET', path }, 'roles'), []);
    return;
  }
  const yaml = await transportOf(flags).text({ method: 'GET', path, accept: YAML });
  // In YAML an escape would change a name, so a copy that may be applied again gets none.
  process.stdout.write(process.stdout.isTTY ? printableLines(yaml) : yaml);
}
