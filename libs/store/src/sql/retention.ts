import { sql } from 'kysely';
import type { Cutoffs } from '#engine';
import type { Dialect } from './dialects/dialect.js';
import type { Database } from './dialects/tables.js';
import { FROM_HEAD } from './head.js';
import { prunePast } from './past/write.js';

/** Small, since on SQLite other writes wait meanwhile. */
const ROWS_AT_A_TIME = 2000;
const BYTES_AT_A_TIME = 4_000_000;

/** Facts, tombstones and dead letters are never pruned. True if there may be more to delete. */
export async function prune(dialect: Dialect, database: Database, cutoffs: Cutoffs): Promise<boolean> {
  // The log loses a prefix and never gets a hole, even if the clocks of the nodes that wrote it disagreed.
  const changes = await sql`
    delete from changes where revision <= (
      select max(revision)
      from (
        select revision, committed_at, sum(octet_length(events)) over (order by revision) - octet_length(events) as earlier_bytes
        from changes order by revision limit ${ROWS_AT_A_TIME}
      ) as oldest
      where committed_at < ${cutoffs.changes} and earlier_bytes < ${BYTES_AT_A_TIME}
    )`.execute(database);
  const ids = await sql`
    delete from seen_events where identity in (
      select identity from seen_events where seen_at < ${cutoffs.eventIds} limit ${ROWS_AT_A_TIME}
    )`.execute(database);
  const hasMoreHeads = await pruneHeads(dialect, database);
  await database.deleteFrom('lost_commits').where('noted_at', '<', cutoffs.changes).execute();
  const hasMorePast = await prunePast(dialect, database, cutoffs.history);
  const hasMoreIds = Number(ids.numAffectedRows) >= ROWS_AT_A_TIME;
  return hasMorePast || hasMoreHeads || hasMoreIds || Number(changes.numAffectedRows) > 0;
}

/** Only the last is ever read. True if there may be more to delete. */
export async function pruneHeads(dialect: Dialect, database: Database): Promise<boolean> {
  const oldest = sql`where revision < (select revision ${FROM_HEAD}) order by revision limit ${ROWS_AT_A_TIME}`;
  const { numAffectedRows } = await dialect.deleteSelected('heads', sql`revision`, oldest).execute(database);
  return Number(numAffectedRows) >= ROWS_AT_A_TIME;
}
