import { type Command, InvalidArgumentError, Option } from 'commander';
import type { Sayso, TaskLimit } from '#client';
import { clientOf } from '../connection.js';
import { EXIT } from '../exit.js';
import { note, report } from '../output.js';
import { changeCommand, duration, type RemoteFlags } from '../remote-command.js';

interface StartFlags extends RemoteFlags {
  limit?: TaskLimit[];
  /** In milliseconds. */
  for?: number;
  until?: string;
}

type RunEvent = Parameters<Sayso['sendRunEvents']>[0][number];

export function addRuns(program: Command): void {
  const runs = program.command('run').description("start or stop an agent's run");

  changeCommand(runs, 'start <run> <principal> <actor>', {
    summary: 'start a run, or narrow one that was started',
    examples: [
      'run start run_7 u_admin assistant --limit documents:read,documents:write=ws_finance --for 1h',
    ],
  })
    .option(
      '--limit <verbs=resource>',
      'only these verbs, on or below that resource; repeat for more',
      addLimit,
    )
    .option('--for <duration>', 'let it expire after this long, such as 1h', duration)
    .addOption(new Option('--until <time>', 'let it expire at this RFC 3339 time').conflicts('for'))
    .action((run: string, principal: string, actor: string, flags: StartFlags) => {
      const expiresAt =
        flags.for === undefined ? flags.until : new Date(Date.now() + flags.for).toISOString();
      const data = { run, principal, actor, expiresAt, limits: flags.limit };
      return send(flags, { type: 'run.started', data }, `started ${run}`);
    });

  changeCommand(runs, 'stop <run>', {
    summary: 'stop a run for good',
    examples: ['run stop run_7'],
  }).action((run: string, flags: RemoteFlags) =>
    send(flags, { type: 'run.stopped', data: { run } }, `stopped ${run}`),
  );
}

/** The resource comes last, so that it may hold any character. */
function addLimit(text: string, earlier: TaskLimit[] = []): TaskLimit[] {
  const [, verbs, resource] = /^([^=]+)=(.+)$/s.exec(text) ?? [];
  if (!verbs || !resource) throw new InvalidArgumentError('It must be such as documents:read=ws_finance.');
  return [...earlier, { verbs: verbs.split(',').map((verb) => verb.trim()), resource }];
}

/** A warning means that the run has ended, or is not limited as was meant, so a script must not go on. */
async function send(flags: RemoteFlags, event: RunEvent, done: string): Promise<void> {
  const receipt = await clientOf(flags).sendRunEvents([event]);
  const warning = receipt.results[0]?.warning;
  if (warning) {
    note(`sayso: ${warning}`);
    process.exitCode = EXIT.failed;
  }
  report(flags, receipt, warning ? [] : [`${done} (revision ${receipt.revision})`]);
}
