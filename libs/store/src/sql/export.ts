import { sql } from 'kysely';
import { type FactInContext, type FactKind, SUBTREE_ENDINGS } from '#core';
import type { Database } from './dialects/tables.js';
import { authorIn } from './facts.js';

const ROWS_PER_FETCH = 1000;

export async function* factsOfKinds(
  database: Database,
  kinds: readonly FactKind[],
  byEra: boolean,
): AsyncIterable<FactInContext> {
  const query = database
    .selectFrom('facts as f')
    .leftJoin('facts as t', (join) =>
      join.onRef('t.owner', '=', 'f.owner').on('t.target', '=', '').on('t.kind', '=', 'type'),
    )
    .select(['f.owner', 'f.target', 'f.kind', 'f.qualifier', 'f.value', 'f.stamp', 'f.era', 'f.source'])
    .select(['f.event_id as eventId', 'f.author', 't.value as ownerType', 't.stamp as ownerTypeStamp'])
    .where('f.kind', 'in', kinds)
    .$if(byEra, (all) =>
      all
        .orderBy('f.era')
        .orderBy(sql`f.kind in (${sql.join(SUBTREE_ENDINGS.map((kind) => sql.lit(kind)))})`)
        .orderBy('f.owner')
        .orderBy('f.stamp'),
    )
    .orderBy('f.owner')
    .orderBy('f.target')
    .orderBy('f.kind')
    .orderBy('f.qualifier');
  if (byEra) {
    for await (const row of query.stream(ROWS_PER_FETCH)) yield { ...row, author: authorIn(row.author) };
    return;
  }
  // In pages, since SQLite runs no other statement while a stream is open.
  for (let after = ['', '', '', '']; ;) {
    const rows = await query
      .where(sql`(f.owner, f.target, f.kind, f.qualifier)`, '>', sql`(${sql.join(after)})`)
      .limit(sql.lit(ROWS_PER_FETCH))
      .execute();
    for (const row of rows) yield { ...row, author: authorIn(row.author) };
    const last = rows[ROWS_PER_FETCH - 1];
    if (!last) return;
    after = [last.owner, last.target, last.kind, last.qualifier];
  }
}
