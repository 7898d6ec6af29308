import { type RawBuilder, sql } from 'kysely';
import type { Engine } from '../engines/engine.js';
import type { Tables } from '../tables.js';
import { type AuditEntry, startOf } from './entry.js';

/** An entry has to pass every filter that is given. */
export interface AuditQuery {
  readonly principal?: string;
  /** Anywhere in the chain. */
  readonly actor?: string;
  readonly run?: string;
  readonly resource?: string;
  readonly allowed?: boolean;
  /** In milliseconds: at or after `since`, and before `until`. */
  readonly since?: number;
  readonly until?: number;
  readonly limit: number;
  /** The id that the page before ended at. */
  readonly cursor?: string;
}

export interface AuditPage {
  readonly entries: AuditEntry[];
  /** Absent if there are no more. */
  readonly cursor?: string;
}

const ROWS_PER_STEP = 500;

/** Filters that are each common, but rare together, would otherwise read the whole log for one page. */
export const AUDIT_ROWS_PER_PAGE = 20_000;

/** Sorts after every id. */
const END = 'g';

/** Newest first. Walks the index of one filter, in short steps, and tests what it finds against the others. */
export async function searchAudit(engine: Engine, query: AuditQuery): Promise<AuditPage> {
  const { limit, since = 0, until, cursor = END } = query;
  const end = until === undefined ? END : startOf(until);
  const entries: AuditEntry[] = [];
  let before = cursor < end ? cursor : end;
  for (let examined = 0; examined < AUDIT_ROWS_PER_PAGE;) {
    const count = examined === 0 ? Math.min(limit + 1, ROWS_PER_STEP) : ROWS_PER_STEP;
    const { rows } = await sql<Tables['audit']>`
      select found.* from (
        select id from ${narrowest(query)} and id >= ${startOf(since)} and id < ${before}
        order by id desc limit ${count}
      ) as wanted ${engine.lookUp('audit', sql`found.id = wanted.id`)}
      order by wanted.id desc`.execute(engine.reader);
    for (const entry of rows.map(entryOf)) {
      if (matches(entry, query)) {
        if (entries.length === limit) return { entries, cursor: before };
        entries.push(entry);
      }
      before = entry.id;
    }
    if (rows.length < count) return { entries };
    examined += count;
    await new Promise(setImmediate); // On SQLite, nothing else lets a check run meanwhile.
  }
  return { entries, cursor: before };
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

function matches(entry: AuditEntry, { run, resource, principal, allowed, actor }: AuditQuery): boolean {
  return (
    (run === undefined || run === entry.run) &&
    (resource === undefined || resource === entry.resource) &&
    (principal === undefined || principal === entry.principal) &&
    (allowed === undefined || allowed === (entry.reason === 'granted')) &&
    (actor === undefined || actor === entry.actor || entry.priorActors.includes(actor))
  );
}

function entryOf({ prior_actors: chain, feed_bypassed: bypassed, ...row }: Tables['audit']): AuditEntry {
  return { ...row, priorActors: JSON.parse(chain) as string[], feedBypassed: bypassed === 1 };
}
