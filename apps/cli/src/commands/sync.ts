import { stat } from 'node:fs/promises';
import type { Command } from 'commander';
import { messageOf } from '#api/errors';
import { transportOf } from '../connection.js';
import { note, print, report } from '../output.js';
import { changeCommand, pastTime, type RemoteFlags } from '../remote-command.js';
import type { Counts, Outcome } from '../sync/sync.js';
import { type InputFlags, linesOf, withInputFlags } from '../transfer/formats.js';

interface SyncFlags extends RemoteFlags, InputFlags {
  source: string;
  asOf?: string;
  dryRun?: true;
  force?: true;
}

/** A listing that lacks more than this was more likely cut short than meant. */
const MOST_REMOVED = 1 / 5;

const LABELS: Record<Outcome['action'], string> = {
  add: 'add    ',
  change: 'change ',
  remove: 'remove ',
  superseded: 'newer  ',
  foreign: 'foreign',
  withheld: 'revoked',
  kept: 'kept   ',
};

export function addSync(program: Command): void {
  const command = changeCommand(program, 'sync <file>', {
    summary: "make one source's grants, memberships, links and parents equal to a full listing",
    examples: [
      'sync --source hr access.csv --dry-run',
      'sync --source hr --as-of 2027-01-31T02:00:00Z dump.jsonl',
    ],
  })
    .requiredOption('--source <name>', 'whose facts the listing states')
    .option(
      '--as-of <time>',
      'when it was taken, in RFC 3339 or "now"; by default when the file was last changed',
      pastTime,
    )
    .option('--dry-run', 'print the plan, and change nothing')
    .option('--force', "go on even if over a fifth of the source's facts would be removed");
  withInputFlags(command).action(synchronise);
}

async function synchronise(file: string, flags: SyncFlags): Promise<void> {
  const { source, dryRun = false, force } = flags;
  const asOf = flags.asOf ?? (await lastChangeOf(file));
  const [{ Sync }, { describe }] = await Promise.all([
    import('../sync/sync.js'),
    import('../sync/statements.js'),
  ]);
  const sync = new Sync(transportOf(flags), source, asOf);
  let aftermath = 'Nothing was changed';
  try {
    const { held, removals } = await sync.compare(linesOf(file, flags));
    if (removals > held * MOST_REMOVED && !force) {
      const problem = `this removes ${removals} of the source's ${held} facts, over a fifth; if the listing is whole, add --force`;
      if (!dryRun) throw new Error(problem);
      note(`warning: ${problem}`);
    }
    if (!dryRun) aftermath = 'Part of it may have been applied; run it again';
    for await (const outcomes of sync.send(dryRun)) {
      if (!dryRun) continue;
      await print(
        outcomes.map(({ action, statement }) =>
          flags.json ? JSON.stringify({ action, ...statement }) : `${LABELS[action]} ${describe(statement)}`,
        ),
      );
    }
  } catch (cause) {
    throw new Error(`${messageOf(cause)}. ${aftermath}.`, { cause });
  } finally {
    sync.finish();
  }
  report(flags, { source, asOf, dryRun, ...sync.counts }, summaryOf(sync.counts, asOf, dryRun));
}

function summaryOf(counts: Counts, asOf: string, dryRun: boolean): string[] {
  const { add, change, remove, unchanged, superseded, foreign, withheld, kept } = counts;
  return [
    `as of ${asOf}: ${add} added, ${change} changed, ${remove} removed, ${unchanged} unchanged`,
    ...(superseded > 0
      ? [`${superseded} left alone, as something newer than the listing says otherwise`]
      : []),
    ...(withheld > 0 ? [`${withheld} left revoked, until granted again, or dropped and listed anew`] : []),
    ...(kept > 0
      ? [`${kept} kept, as to drop what a rule excludes would give access; revoke or unlink to end it`]
      : []),
    ...(foreign > 0 ? [`${foreign} left alone, as another source's`] : []),
    ...(dryRun ? ['that is the plan; nothing was changed'] : []),
  ];
}

async function lastChangeOf(file: string): Promise<string> {
  const stats =
    file === '-'
      ? undefined
      : await stat(file).catch((cause: unknown) => {
          throw new Error(`cannot read ${file}: ${messageOf(cause)}`, { cause });
        });
  if (!stats?.isFile()) throw new Error('the listing is not a file, so say when it was taken, with --as-of');
  return new Date(Math.min(stats.mtimeMs, Date.now())).toISOString();
}
