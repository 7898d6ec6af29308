/** What a commit adds to the past, and what retention takes from it. */
import { sql } from 'kysely';
import { chunksOf } from '#api';
import type { Revision, Written } from '#engine';
import {
  bigint,
  type Dialect,
  givenKeys,
  portionsOf,
  ROWS_PER_STATEMENT,
  type Statement,
} from '../dialects/dialect.js';
import type { Database } from '../dialects/tables.js';
import { ADDRESS } from '../facts.js';

/** A row for each entry would double the cost of a write, and one for each commit could be very large. */
const ENTRIES_PER_PART = 100;
/** Small, since on SQLite other writes wait meanwhile. */
const PARTS_PER_PRUNING = 200;

/** Comes before the facts are saved. */
export function* keepReplaced(
  dialect: Dialect,
  facts: readonly Written[],
  revision: number,
): Generator<Statement> {
  const replacing = facts.filter(({ mayReplace }) => mayReplace);
  for (const some of portionsOf(replacing, ({ fact }) => fact.value?.length ?? 0)) {
    const given = dialect.given(
      ADDRESS,
      some.map(({ fact }) => [fact.owner, fact.target, fact.kind, fact.qualifier]),
    );
    const isAtAddress = sql`found.owner = given.owner and found.target = given.target
      and found.kind = given.kind and found.qualifier = given.qualifier`;
    yield sql`
      insert into former_facts (owner, target, kind, qualifier, value, stamp, era, source, event_id, author, revision, entry, until)
      select found.owner, found.target, found.kind, found.qualifier, found.value, found.stamp, found.era,
        found.source, found.event_id, found.author, found.revision, found.entry, ${bigint(revision)}
      from ${given} ${dialect.lookUp('facts', isAtAddress)}`;
  }
}

/** The nodes' clocks may disagree, and the times of revisions must never fall. */
export const timeOfCommit = (at: number): Statement =>
  sql`(select coalesce(max(committed_at), ${at}) from history where committed_at > ${at})`;

export function* appendHistory(
  dialect: Dialect,
  { head: { revision }, entries, mentions }: Revision,
  at: number,
): Generator<Statement> {
  for (const parts of portionsOf(partsOf(entries), ([, text]) => text.length)) {
    yield sql`
      insert into history (entry, entries, revision, committed_at)
      select given.*, ${bigint(revision)}, ${timeOfCommit(at)} from ${dialect.given({ entry: 'bigint', entries: 'text' }, parts)}`;
  }
  for (const keys of chunksOf(mentions, ROWS_PER_STATEMENT))
    yield sql`insert into mentions (key, revision) select given.key, ${bigint(revision)} from ${givenKeys(dialect, keys)}`;
}

/** A revision without entries has a part all the same. */
function* partsOf(entries: Revision['entries']): Generator<[number, string]> {
  for (let first = 0; first === 0 || first < entries.length; first += ENTRIES_PER_PART)
    yield [first, JSON.stringify(entries.slice(first, first + ENTRIES_PER_PART))];
}

/**
 * Invariant: the facts of every revision that has a part can be read. So the parts go first, and the last one from
 * before `cutoff` stays, empty, for the times until the next. True if there may be more to delete.
 */
export async function prunePast(dialect: Dialect, database: Database, cutoff: number): Promise<boolean> {
  const base = await database
    .selectFrom('history')
    .select(['revision', 'entry', 'entries'])
    .where(
      'revision',
      '=',
      sql<number>`(select revision from history where committed_at < ${cutoff} order by committed_at desc, revision desc limit 1)`,
    )
    .orderBy('entry', 'desc')
    .limit(1)
    .executeTakeFirst();
  if (!base) return false;
  const { revision, entry } = base;
  const earlier = sql`where (revision, entry) < (${revision}, ${entry}) order by revision, entry limit ${PARTS_PER_PRUNING}`;
  const parts = await dialect.deleteSelected('history', sql`revision, entry`, earlier).execute(database);
  if (Number(parts.numAffectedRows) > 0) return true;
  if (base.entries !== '[]') {
    const end = entry + (JSON.parse(base.entries) as unknown[]).length;
    await sql`update history set entry = ${end}, entries = '[]' where revision = ${revision} and entry = ${entry}`.execute(
      database,
    );
  }

  let deleted = 0;
  for (const [table, key, age] of [
    ['former_facts', sql`owner, until, target, kind, qualifier`, sql`until`],
    ['former_resources', sql`until, key`, sql`until`],
    ['mentions', sql`key, revision`, sql`revision`],
  ] as const) {
    const oldest = sql`where ${age} <= ${revision} order by ${age} limit ${dialect.rowsPerPruning}`;
    const { numAffectedRows } = await dialect.deleteSelected(table, key, oldest).execute(database);
    deleted += Number(numAffectedRows);
  }
  return deleted >= dialect.rowsPerPruning;
}
