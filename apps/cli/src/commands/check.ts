import type { Command } from 'commander';
import type { Check, CheckAnswer } from '#client';
import { type CheckFlags, detailsOf, jsonObject, PARENT, withCheckFlags } from '../check-flags.js';
import { clientOf } from '../connection.js';
import { EXIT, exitCodeOf } from '../exit.js';
import { drawExplanation, verdictOf } from '../explanation.js';
import { note, report } from '../output.js';
import { describeProvenance } from '../provenance.js';
import { freshnessOf, type Help, momentOf, questionCommand } from '../remote-command.js';

interface Flags extends CheckFlags, Pick<Check, 'arguments'> {
  entry?: string;
}

export function addCheck(program: Command): void {
  checkCommand(program, 'check <principal> <verb> <resource>', {
    summary: 'ask whether a principal may do something',
    examples: [
      'check u_admin members:invite ws_finance',
      'check u_read documents:read doc_42 --parent ws_finance',
      'check u_read members:invite ws_finance --actor assistant --scope members:invite',
      'check --wait-for-feed --json -- "$principal" documents:read ws_finance',
    ],
  }).action(async (principal: string, verb: string, resource: string, flags: Flags) => {
    const answer = await clientOf(flags).check(checkOf({ principal, verb, resource }, flags));
    show(flags, answer, answer.message === undefined ? [] : [answer.message]);
  });

  checkCommand(program, 'explain [principal] [verb] [resource]', {
    summary: 'show why a check is allowed or denied, or why an audit entry was',
    examples: ['explain u_admin documents:read ws_finance', 'explain --entry "$id"'],
  })
    .optionsGroup('Options:')
    .option('--entry <id>', 'in place of a check: an entry of "sayso audit", as of its own moment')
    .action(explain);
}

async function explain(
  principal: string | undefined,
  verb: string | undefined,
  resource: string | undefined,
  flags: Flags,
): Promise<void> {
  if (flags.entry !== undefined) {
    const asked = [
      principal,
      flags.arguments,
      ...(Object.values({ ...detailsOf(flags), ...momentOf(flags) }) as unknown[]),
    ];
    if (asked.every((each) => each === undefined)) return replay(flags.entry, flags);
    throw new Error('an entry has its own check and moment, so --entry goes alone');
  }
  if (principal === undefined || verb === undefined || resource === undefined)
    throw new Error('give a principal, a verb and a resource, or --entry');
  const check = checkOf({ principal, verb, resource }, flags);
  const explanation = await clientOf(flags).explain(check);
  show(flags, explanation, drawExplanation(check, explanation));
}

async function replay(id: string, flags: Flags): Promise<void> {
  const answer = await clientOf(flags).explainEntry(id);
  const { principal, actor, verb, resource, reason } = answer.entry;
  const who = actor === null ? principal : `${actor} for ${principal}`;
  show(flags, answer, [
    `${who}: ${verb}${resource === null ? '' : ` on ${resource}`}`,
    ...drawExplanation(answer.entry, answer),
  ]);
  if (answer.reproduced) return;
  note(`sayso: the entry's own reason is ${reason}; some of what that rested on is no longer kept`);
  process.exitCode = EXIT.failed;
}

function checkCommand(program: Command, usage: string, help: Help): Command {
  const command = questionCommand(program, usage, help)
    .option(...PARENT)
    .option(
      '--arguments <json>',
      'an object: what a person is shown, if the call needs approval',
      jsonObject,
    );
  // In a script, a principal called "--help" must not get the exit code of an allow.
  return withCheckFlags(command).exitOverride((error) => {
    if (command.args.length > 1) error.exitCode = EXIT.failed;
    throw error;
  });
}

function checkOf(ids: Check, flags: Flags): Check {
  return {
    ...ids,
    arguments: flags.arguments,
    ...detailsOf(flags),
    ...momentOf(flags),
    ...freshnessOf(flags),
  };
}

function show(flags: Flags, answer: CheckAnswer, details: readonly string[]): void {
  process.exitCode = exitCodeOf(answer);
  const { approval } = answer;
  report(flags, answer, [
    `${verdictOf(answer)} (${describeProvenance(answer)})`,
    ...details,
    ...(approval ? [`approval: ${approval.id}${approval.denied ? ', which was denied' : ''}`] : []),
  ]);
}
