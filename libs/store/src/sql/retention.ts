import { sql } from 'kysely';
import type { Cutoffs } from '#engine';
import type { Database } from './dialects/tables.js';

/** Small, since other writes wait meanwhile. */
const ROWS_AT_A_TIME = 2000;

/** Facts, tombstones and dead letters are never pruned. True if there may be more to delete. */
export async function prune(database: Database, cutoffs: Cutoffs): Promise<boolean> {
  // The log loses a prefix and never gets a hole, even if the clocks of the nodes that wrote it disagreed.
  const changes = await sql`
    delete from changes where revision <= (
      select max(revision)
      from (select revision, committed_at from changes order by revision limit ${ROWS_AT_A_TIME}) as oldest
      where committed_at < ${cutoffs.changes}
    )`.execute(database);
  const ids = await sql`
    delete from seen_events where identity in (
      select identity from seen_events where seen_at < ${cutoffs.eventIds} limit ${ROWS_AT_A_TIME}
    )`.execute(database);
  await database.deleteFrom('lost_commits').where('noted_at', '<', cutoffs.changes).execute();
  return [changes, ids].some(({ numAffectedRows }) => Number(numAffectedRows) >= ROWS_AT_A_TIME);
}
