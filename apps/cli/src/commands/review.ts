import { type Command, Option } from 'commander';
import { pagesOf, type ReviewQuery, type ReviewRow } from '#client';
import { clientOf } from '../connection.js';
import { counted, note, print, printable } from '../output.js';
import { freshnessOf, momentOf, questionCommand, type QuestionFlags, timeOrAgo } from '../remote-command.js';
import { nameOf } from '../terms.js';
import { asCell } from '../transfer/csv/cells.js';

interface ReviewFlags extends QuestionFlags, Pick<ReviewQuery, 'under' | 'since' | 'sinceRevision'> {
  format: 'csv' | 'jsonl';
}

const PAGE = 1000;

const COLUMNS: Record<string, (row: ReviewRow) => string | undefined> = {
  change: ({ change }) => change,
  resource: ({ resource }) => resource,
  principal: ({ principal }) => principal,
  kind: ({ kind }) => kind,
  name: ({ name }) => name,
  on: ({ on }) => on,
  group: ({ group }) => group,
  via: ({ via }) => via?.join(' > '),
  holders: ({ holders }) => holders && nameOf({ holders }),
  label: ({ label }) => label,
  condition: ({ condition }) =>
    condition &&
    (condition.params ? `${condition.name} ${JSON.stringify(condition.params)}` : condition.name),
  status: ({ status }) => status,
  since: ({ since }) => since,
  until: ({ until }) => until,
  by: ({ event }) => event?.by,
  reason: ({ event }) => event?.reason,
  key: ({ event }) => event?.key,
  topic: ({ event }) => event?.topic,
  source: ({ event }) => event?.source,
  memberBy: ({ membership }) => membership?.by,
  lastUsed: ({ lastUsed }) => lastUsed?.at,
  lastUsedBy: ({ lastUsed }) => lastUsed?.actor,
  unusedSince: ({ unusedSince }) => unusedSince,
};

export function addReview(program: Command): void {
  questionCommand(program, 'review', {
    summary: 'write who holds what on and below a resource, as CSV or JSON Lines',
    examples: ['review --under org_acme > review.csv', "review --under '*' --format jsonl"],
  })
    .requiredOption('--under <resource>', 'this one and those below it')
    .option('--since <time>', 'only what differs from an RFC 3339 time, or a duration ago', timeOrAgo)
    .addOption(new Option('--since-revision <revision>', 'or from a revision').conflicts('since'))
    .addOption(
      new Option('--format <format>', 'what to write')
        .choices(['csv', 'jsonl'])
        .default('csv')
        .conflicts('json'),
    )
    .action(review);
}

async function review(flags: ReviewFlags): Promise<void> {
  const { under, since, sinceRevision } = flags;
  const query = { under, since, sinceRevision, ...momentOf(flags), ...freshnessOf(flags), limit: PAGE };
  const write =
    flags.json || flags.format === 'jsonl'
      ? writeJsonLines
      : await csvWriter((since ?? sinceRevision) !== undefined);
  const sayso = clientOf(flags);
  let rows = 0;
  for await (const { items, cursor, at, revision } of pagesOf((cursor) =>
    sayso.review({ ...query, cursor }),
  )) {
    await write(items);
    rows += items.length;
    if (cursor === undefined) note(`${counted(rows, 'row')}, as of ${at} (revision ${revision})`);
  }
}

type Write = (rows: readonly ReviewRow[]) => Promise<unknown>;

const writeJsonLines: Write = (rows) => print(rows.map((row) => JSON.stringify(row)));

/** The header goes with the first page, so that a refused review leaves nothing that passes for an empty one. */
async function csvWriter(withChanges: boolean): Promise<Write> {
  // Loaded only here, so that the other commands start without it.
  const { BYTE_ORDER_MARK, textOf } = await import('../transfer/csv/write.js');
  const columns = Object.entries(COLUMNS).filter(([name]) => withChanges || name !== 'change');
  let header = BYTE_ORDER_MARK + textOf([columns.map(([name]) => name)]);
  return (rows) => {
    const text =
      header + textOf(rows.map((row) => columns.map(([, cellOf]) => asCell(printable(cellOf(row) ?? '')))));
    header = '';
    return new Promise((resolve) => process.stdout.write(text, resolve));
  };
}
