/** What a commit adds to the past, and what retention takes from it. */
import { sql } from 'kysely';
import { chunksOf } from '#api';
import type { Revision, Written } from '#engine';
import { type Dialect, givenKeys, ROWS_PER_STATEMENT } from '../dialects/dialect.js';
import type { Database } from '../dialects/tables.js';

/** A row for each entry would double the cost of a write, and one for each commit could be very large. */
const ENTRIES_PER_PART = 100;
/** Small, since on SQLite other writes wait meanwhile. */
const PARTS_PER_PRUNING = 200;

/** Comes before the facts are saved. */
export async function keepReplaced(
  dialect: Dialect,
  database: Database,
  facts: readonly Written[],
  revision: number,
): Promise<void> {
  for (const some of chunksOf(
    facts.filter(({ mayReplace }) => mayReplace),
    ROWS_PER_STATEMENT,
  )) {
    const given = dialect.given(
      { owner: 'text', target: 'text', kind: 'text', qualifier: 'text' },
      some.map(({ fact }) => [fact.owner, fact.target, fact.kind, fact.qualifier]),
    );
    const isAtAddress = sql`found.owner = given.owner and found.target = given.target
      and found.kind = given.kind and found.qualifier = given.qualifier`;
    await sql`
      insert into former_facts (owner, target, kind, qualifier, value, stamp, era, source, event_id, author, revision, entry, until)
      select found.owner, found.target, found.kind, found.qualifier, found.value, found.stamp, found.era,
        found.source, found.event_id, found.author, found.revision, found.entry, ${sql.lit(revision)}
      from ${given} ${dialect.lookUp('facts', isAtAddress)}`.execute(database);
  }
}

export async function appendHistory(
  dialect: Dialect,
  database: Database,
  { head: { revision }, entries, mentions }: Revision,
  at: number,
): Promise<void> {
  const parts = entries.length > 0 ? [...chunksOf(entries, ENTRIES_PER_PART)] : [[]];
  // The nodes' clocks may disagree, and the times of revisions must never fall.
  const committed_at = sql<number>`(select coalesce(max(committed_at), ${at}) from history where committed_at > ${at})`;
  for (const some of chunksOf(parts.entries(), ENTRIES_PER_PART)) {
    const rows = some.map(([index, part]) => ({
      revision,
      entry: index * ENTRIES_PER_PART,
      committed_at,
      entries: JSON.stringify(part),
    }));
    await database.insertInto('history').values(rows).execute();
  }
  if (mentions.length === 0) return;
  await sql`insert into mentions (key, revision) select given.key, ${sql.lit(revision)} from ${givenKeys(dialect, mentions)}`.execute(
    database,
  );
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
