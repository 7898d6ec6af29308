import type { Command } from 'commander';
import type { Delegation } from '#client';
import { clientOf } from '../connection.js';
import { EXIT } from '../exit.js';
import { report } from '../output.js';
import { describeProvenance } from '../provenance.js';
import { freshnessOf, readCommand, type ReadFlags } from '../remote-command.js';

interface CheckFlags extends ReadFlags {
  parent?: string;
  actor?: string;
  scope?: string[];
  priorActor?: string[];
  run?: string;
  issuedAt?: string;
}

const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export function addCheck(program: Command): void {
  const command = readCommand(program, 'check <principal> <verb> <resource>', {
    summary: 'ask whether a principal may do something',
    examples: [
      'check u_admin members:invite ws_finance',
      'check u_read documents:read doc_42 --parent ws_finance',
      'check u_read members:invite ws_finance --actor assistant --scope members:invite',
      'check --wait-for-feed --json -- "$principal" documents:read ws_finance',
    ],
  })
    .option('--parent <resource>', 'where a resource that was never registered belongs')
    .optionsGroup('Delegation:')
    .option('--actor <id>', 'the agent that acts for the principal')
    .option('--scope <scope>', 'a scope of its token; repeat for more', collect)
    .option('--prior-actor <id>', 'another agent in the chain, the latest first; repeat for more', collect)
    .option('--run <id>', 'the run that it acts in')
    .option('--issued-at <time>', 'when the principal signed in, in RFC 3339')
    .action(check);

  // In a script, a principal called "--help" must not get the exit code of an allow.
  command.exitOverride((error) => {
    if (command.args.length > 1) error.exitCode = EXIT.failed;
    throw error;
  });
}

async function check(principal: string, verb: string, resource: string, flags: CheckFlags): Promise<void> {
  const question = { principal, verb, resource, parent: flags.parent, delegation: delegationOf(flags) };
  const answer = await clientOf(flags).check(question, freshnessOf(flags));
  process.exitCode = answer.allowed ? EXIT.ok : EXIT.denied;
  const verdict = answer.allowed ? 'allowed' : `denied: ${answer.reason}`;
  report(flags, answer, [`${verdict} (${describeProvenance(answer)})`]);
}

function delegationOf({ actor, scope, priorActor, run, issuedAt }: CheckFlags): Delegation | undefined {
  if (actor !== undefined) return { actor, scopes: scope ?? [], priorActors: priorActor, run, issuedAt };
  if ([scope, priorActor, run, issuedAt].every((flag) => flag === undefined)) return undefined;
  throw new Error('--scope, --prior-actor, --run and --issued-at need --actor');
}
