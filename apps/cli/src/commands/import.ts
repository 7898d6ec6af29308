import type { Command } from 'commander';
import { transportOf } from '../connection.js';
import { counted, report } from '../output.js';
import { remoteCommand, type RemoteFlags } from '../remote-command.js';
import { batchesOf } from '../transfer/batches.js';
import { type InputFlags, linesOf, withInputFlags } from '../transfer/formats.js';
import { Importer, type Tally } from '../transfer/importer.js';

export function addImport(program: Command): void {
  const command = remoteCommand(program, 'import [file]', {
    summary: 'apply events, as JSON Lines or CSV, from a file or standard input',
    examples: ['import events.jsonl', 'import access.csv --date-order dmy', 'import < backup.jsonl'],
  });
  withInputFlags(command).action(async (file: string | undefined, flags: RemoteFlags & InputFlags) => {
    if (file === undefined && process.stdin.isTTY) throw new Error('name a file, or pipe the events in');
    const importer = new Importer(transportOf(flags));
    const tally = await importer.run(batchesOf(linesOf(file ?? '-', flags)));
    // This is what a failed export leaves in a pipe, and it must not pass for a restore.
    if (tally.policies + tally.events === 0) throw new Error('the input is empty');
    report(flags, tally, [describe(tally)]);
  });
}

function describe({ policies, events, applied, superseded, duplicate, revision }: Tally): string {
  const what = `${policies > 0 ? 'the policy and ' : ''}${counted(events, 'event')}`;
  return `imported ${what}: ${applied} applied, ${superseded} superseded, ${duplicate} duplicate (revision ${revision})`;
}
