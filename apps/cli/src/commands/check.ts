import type { Command } from 'commander';
import type { Check, CheckAnswer } from '#client';
import { type CheckFlags, detailsOf, jsonObject, PARENT, withCheckFlags } from '../check-flags.js';
import { clientOf } from '../connection.js';
import { EXIT } from '../exit.js';
import { drawExplanation, verdictOf } from '../explanation.js';
import { report } from '../output.js';
import { describeProvenance } from '../provenance.js';
import { freshnessOf, type Help, readCommand } from '../remote-command.js';

type Ask = (check: Check, flags: CheckFlags) => Promise<[answer: CheckAnswer, details: string[]]>;

export function addCheck(program: Command): void {
  const checkHelp = {
    summary: 'ask whether a principal may do something',
    examples: [
      'check u_admin members:invite ws_finance',
      'check u_read documents:read doc_42 --parent ws_finance',
      'check u_read members:invite ws_finance --actor assistant --scope members:invite',
      'check --wait-for-feed --json -- "$principal" documents:read ws_finance',
    ],
  };
  addCheckCommand(program, 'check', checkHelp, async (check, flags) => {
    const answer = await clientOf(flags).check(check);
    return [answer, answer.message === undefined ? [] : [answer.message]];
  });

  const explainHelp = {
    summary: 'show why a check is allowed or denied',
    examples: ['explain u_admin documents:read ws_finance'],
  };
  addCheckCommand(program, 'explain', explainHelp, async (check, flags) => {
    const explanation = await clientOf(flags).explain(check);
    return [explanation, drawExplanation(check, explanation)];
  });
}

function addCheckCommand(program: Command, name: string, help: Help, ask: Ask): void {
  const command = readCommand(program, `${name} <principal> <verb> <resource>`, help)
    .option(...PARENT)
    .option(
      '--arguments <json>',
      'an object: what a person is shown, if the call needs approval',
      jsonObject,
    );
  withCheckFlags(command).action(
    async (
      principal: string,
      verb: string,
      resource: string,
      flags: CheckFlags & Pick<Check, 'arguments'>,
    ) => {
      const [answer, details] = await ask(
        { principal, verb, resource, arguments: flags.arguments, ...detailsOf(flags), ...freshnessOf(flags) },
        flags,
      );
      process.exitCode = answer.allowed ? EXIT.ok : EXIT.denied;
      const { approval } = answer;
      report(flags, answer, [
        `${verdictOf(answer)} (${describeProvenance(answer)})`,
        ...details,
        ...(approval ? [`approval: ${approval.id}${approval.denied ? ', which was denied' : ''}`] : []),
      ]);
    },
  );

  // In a script, a principal called "--help" must not get the exit code of an allow.
  command.exitOverride((error) => {
    if (command.args.length > 1) error.exitCode = EXIT.failed;
    throw error;
  });
}
