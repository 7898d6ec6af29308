import { type Command, InvalidArgumentError, Option } from 'commander';
import { transportOf } from '../connection.js';
import { counted, printableLines, report } from '../output.js';
import { changeCommand, pastTime, type RemoteFlags } from '../remote-command.js';
import { backfilled, type BackfillFlags } from '../transfer/backfill.js';
import { batchesOf } from '../transfer/batches.js';
import { type InputFlags, linesOf, withInputFlags } from '../transfer/formats.js';
import { Importer, type Tally } from '../transfer/importer.js';

interface Flags extends RemoteFlags, InputFlags, BackfillFlags {
  from?: 'openfga';
  dryRun?: true;
}

/** They say how to read a file of events, and would be ignored. */
const EVENT_FLAGS = ['format', 'dateOrder', 'timeZone', 'ignoreColumn'];

export function addImport(program: Command): void {
  const command = changeCommand(program, 'import [file]', {
    summary: 'apply events, as JSON Lines or CSV, from a file or standard input',
    examples: [
      'import events.jsonl',
      'import dump.csv --as-of 2027-01-31T02:00:00Z',
      'import access.csv --date-order dmy',
      'import < backup.jsonl',
      'import --from openfga store.fga.yaml',
      'import --from openfga store.fga.yaml --dry-run > policy.yaml',
    ],
  })
    .option('--as-of <time>', 'when the dump was taken; it stamps each event that has no time', takenAt)
    .option('--revive', 'let the policy, and rows without a time, give back what was taken away')
    .addOption(
      new Option('--from <system>', 'translate a store file or a model')
        .choices(['openfga'])
        .conflicts(EVENT_FLAGS),
    )
    .option('--dry-run', 'with --from: check every tuple and print the translated policy, without a node');
  withInputFlags(command).action(async (file: string | undefined, flags: Flags) => {
    if (flags.dryRun && !flags.from)
      throw new Error('--dry-run needs --from; for events, use "sayso preview"');
    const tally = await (flags.from ? importOpenFga(file, flags) : importEvents(file, flags));
    if (!tally) return;
    // This is what a failed export leaves in a pipe, and it must not pass for a restore.
    if (tally.policies + tally.events === 0) throw new Error('the input is empty, or has nothing to apply');
    report(flags, tally, describe(tally));
    if (tally.accessStands > 0)
      throw new Error(`access stands: ${counted(tally.accessStands, 'removal')} lost to something newer`);
  });
}

function importEvents(file: string | undefined, flags: Flags): Promise<Tally> {
  if (file === undefined && process.stdin.isTTY) throw new Error('name a file, or pipe the events in');
  const [transport, read] = [transportOf(flags), linesOf(file ?? '-', flags)];
  return new Importer(transport).run(batchesOf(backfilled(read, flags, transport)));
}

/** A dry run has no tally. */
async function importOpenFga(file: string | undefined, flags: Flags): Promise<Tally | undefined> {
  if (file === undefined) throw new Error('name a store file, such as store.fga.yaml');
  const transport = flags.dryRun ? undefined : transportOf(flags);
  // Loaded only here, so that the other commands start without OpenFGA's parser.
  const { send, translate } = await import('../openfga/import.js');
  const translation = await translate(file);
  if (transport) return send(translation, flags, transport);
  const { policy, yaml, tuples } = translation;
  const summary = `# would import this policy and ${counted(tuples, 'tuple')}; nothing was changed`;
  if (flags.json) report(flags, { policy, tuples }, []);
  // In YAML an escape would change a name, so a copy that may be applied gets none.
  else process.stdout.write(`${process.stdout.isTTY ? printableLines(yaml) : yaml}${summary}\n`);
  return undefined;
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
