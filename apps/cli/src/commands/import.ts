import { type Command, InvalidArgumentError } from 'commander';
import { transportOf } from '../connection.js';
import { counted, report } from '../output.js';
import { pastTime, remoteCommand, type RemoteFlags } from '../remote-command.js';
import { backfilled, type BackfillFlags } from '../transfer/backfill.js';
import { batchesOf } from '../transfer/batches.js';
import { type InputFlags, linesOf, withInputFlags } from '../transfer/formats.js';
import { Importer, type Tally } from '../transfer/importer.js';

export function addImport(program: Command): void {
  const command = remoteCommand(program, 'import [file]', {
    summary: 'apply events, as JSON Lines or CSV, from a file or standard input',
    examples: [
      'import events.jsonl',
      'import dump.csv --as-of 2027-01-31T02:00:00Z',
      'import access.csv --date-order dmy',
      'import < backup.jsonl',
    ],
  })
    .option('--as-of <time>', 'when the dump was taken; it stamps each event that has no time', takenAt)
    .option('--revive', 'let the policy, and rows without a time, give back what was taken away');
  withInputFlags(command).action(
    async (file: string | undefined, flags: RemoteFlags & InputFlags & BackfillFlags) => {
      if (file === undefined && process.stdin.isTTY) throw new Error('name a file, or pipe the events in');
      const [transport, read] = [transportOf(flags), linesOf(file ?? '-', flags)];
      const tally = await new Importer(transport).run(batchesOf(backfilled(read, flags, transport)));
      // This is what a failed export leaves in a pipe, and it must not pass for a restore.
      if (tally.policies + tally.events === 0) throw new Error('the input is empty, or has nothing to apply');
      report(flags, tally, describe(tally));
      if (tally.accessStands > 0)
        throw new Error(`access stands: ${counted(tally.accessStands, 'removal')} lost to something newer`);
    },
  );
}

/** With "now", running it again would stamp the rows anew. */
function takenAt(text: string): string {
  if (Date.parse(text) <= Date.now()) return pastTime(text);
  throw new InvalidArgumentError('It must be a past RFC 3339 time, such as 2027-01-31T02:00:00Z.');
}

function describe({ policies, events, applied, superseded, duplicate, withheld, revision }: Tally): string[] {
  const what = `${policies > 0 ? 'the policy and ' : ''}${counted(events, 'event')}`;
  return [
    `imported ${what}: ${applied} applied, ${superseded} superseded, ${duplicate} duplicate (revision ${revision})`,
    ...(withheld > 0
      ? [`${counted(withheld, 'row')} would give back what was taken away; to let that happen, pass --revive`]
      : []),
  ];
}
