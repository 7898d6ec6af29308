import { type RawBuilder, sql } from 'kysely';
import { type AuditEntry, firstAuditIdAt } from '#engine';
import type { Dialect, Row } from '../dialects/dialect.js';
import { newBatches, pruneBatches, reservePositions } from './batches.js';

const COLUMNS = {
  id: 'text',
  principal: 'text',
  actor: 'text',
  prior_actors: 'text',
  run: 'text',
  verb: 'text',
  resource: 'text',
  reason: 'text',
  revision: 'bigint',
  feed_bypassed: 'bigint',
  approval: 'text',
  basis: 'text',
} as const;

function rowOf(entry: AuditEntry): Row {
  const { id, principal, actor, priorActors, run, verb, resource, reason, revision, feedBypassed } = entry;
  const chain = JSON.stringify(priorActors);
  return [
    id,
    principal,
    actor,
    chain,
    run,
    verb,
    resource,
    reason,
    revision,
    Number(feedBypassed),
    entry.approval,
    entry.basis,
  ];
}

function actorRowsOf({ id, actor, priorActors }: AuditEntry): Row[] {
  return actor === null ? [] : [actor, ...priorActors].map((agent) => [id, agent]);
}

export function appendAudit(
  dialect: Dialect,
  entries: readonly AuditEntry[],
  beside: readonly RawBuilder<unknown>[],
): Promise<void> {
  const names = sql.join(Object.keys(COLUMNS).map((name) => sql.id(name)));
  const actors = dialect.given({ id: 'text', actor: 'text' }, entries.flatMap(actorRowsOf));
  const { mark, insert } = newBatches(dialect, entries);
  // Without a `where`, SQLite takes `on conflict` for a join condition.
  return dialect.writingAside([
    sql`insert into audit (${names}, mark) select *, cast(${mark} as bigint) from ${dialect.given(COLUMNS, entries.map(rowOf))}
        where true on conflict do nothing`,
    sql`insert into audit_actors (id, actor) select * from ${actors} where true on conflict do nothing`,
    insert,
    ...beside,
  ]);
}

/** Deletes the oldest of the entries from before `cutoff`, in milliseconds. True if there may be more. */
export async function pruneAudit(dialect: Dialect, cutoff: number): Promise<boolean> {
  const oldest = await dialect.reader
    .selectFrom('audit')
    .select('id')
    .where('id', '<', firstAuditIdAt(cutoff))
    .orderBy('id')
    .limit(dialect.rowsPerPruning)
    .execute();
  const last = oldest.at(-1)?.id;
  if (last === undefined) return false;
  await dialect.writingBeside(async (database) => {
    const pruning = await reservePositions(dialect, database, 1);
    await sql`delete from audit where id <= ${last}`.execute(database);
    await sql`delete from audit_actors where id <= ${last}`.execute(database);
    await pruneBatches(database, last, pruning);
    await sql`delete from agent_uses where entry <= ${last}`.execute(database);
  });
  return oldest.length === dialect.rowsPerPruning;
}
