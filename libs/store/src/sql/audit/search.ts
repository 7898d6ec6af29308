import { type RawBuilder, sql } from 'kysely';
import { nextTurn } from '#cache';
import { type AuditEntry, type AuditPage, type AuditQuery, firstAuditIdAt, passesFilters } from '#engine';
import type { Dialect } from '../dialects/dialect.js';
import type { Tables } from '../dialects/tables.js';

const ROWS_PER_STEP = 500;

/** Filters that are each common, but rare together, would otherwise read the whole log for one page. */
export const AUDIT_ROWS_PER_PAGE = 20_000;

/** Sorts after every id. */
const END = 'g';

/** Newest first. Walks the index of one filter, in short steps, and tests what it finds against the others. */
export async function searchAudit(dialect: Dialect, query: AuditQuery): Promise<AuditPage> {
  const { limit, since = 0, until, cursor = END } = query;
  const end = until === undefined ? END : firstAuditIdAt(until);
  const entries: AuditEntry[] = [];
  let before = cursor < end ? cursor : end;
  for (let examined = 0; examined < AUDIT_ROWS_PER_PAGE;) {
    const count = examined === 0 ? Math.min(limit + 1, ROWS_PER_STEP) : ROWS_PER_STEP;
    const { rows } = await sql<Tables['audit']>`
      select found.* from (
        select id from ${narrowest(query)} and id >= ${firstAuditIdAt(since)} and id < ${before}
        order by id desc limit ${count}
      ) as wanted ${dialect.lookUp('audit', sql`found.id = wanted.id`)}
      order by wanted.id desc`.execute(dialect.reader);
    for (const entry of rows.map(entryOf)) {
      if (passesFilters(entry, query)) {
        if (entries.length === limit) return { entries, cursor: before };
        entries.push(entry);
      }
      before = entry.id;
    }
    if (rows.length < count) return { entries };
    examined += count;
    await nextTurn(); // On SQLite, nothing else lets a check run meanwhile.
  }
  return { entries, cursor: before };
}

export async function auditEntry(dialect: Dialect, id: string): Promise<AuditEntry | undefined> {
  const row = await dialect.reader.selectFrom('audit').selectAll().where('id', '=', id).executeTakeFirst();
  return row && entryOf(row);
}

/** The filter that is likely to leave the fewest entries. Each has an index that ends in `id`. */
function narrowest({ run, resource, principal, allowed, actor }: AuditQuery): RawBuilder<unknown> {
  if (run !== undefined) return sql`audit where run = ${run}`;
  if (resource !== undefined) return sql`audit where resource = ${resource}`;
  if (principal !== undefined) return sql`audit where principal = ${principal}`;
  if (allowed === false) return sql`audit where reason <> 'granted'`;
  if (actor !== undefined) return sql`audit_actors where actor = ${actor}`;
  return sql`audit where true`;
}

export function entryOf(row: Tables['audit']): AuditEntry {
  const { id, principal, actor, run, verb, resource, reason, revision, approval, basis } = row;
  return {
    ...{ id, principal, actor, run, verb, resource, reason, revision, approval, basis },
    priorActors: JSON.parse(row.prior_actors) as string[],
    feedBypassed: row.feed_bypassed === 1,
  };
}
