import { type RawBuilder, sql } from 'kysely';
import { type AuditEntry, firstAuditIdAt } from '#engine';
import type { Dialect, Row } from '../dialects/dialect.js';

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

const PRUNED_AT_A_TIME = 2000;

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
  // Without a `where`, SQLite takes `on conflict` for a join condition.
  return dialect.writingAside([
    sql`insert into audit (${names}) select * from ${dialect.given(COLUMNS, entries.map(rowOf))}
        where true on conflict do nothing`,
    sql`insert into audit_actors (id, actor) select * from ${actors} where true on conflict do nothing`,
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
    .limit(PRUNED_AT_A_TIME)
    .execute();
  const last = oldest.at(-1)?.id;
  if (last === undefined) return false;
  await dialect.writingAside([
    sql`delete from audit where id <= ${last}`,
    sql`delete from audit_actors where id <= ${last}`,
    sql`delete from agent_uses where entry <= ${last}`,
  ]);
  return oldest.length === PRUNED_AT_A_TIME;
}
