import { sql } from 'kysely';
import type { Dialect } from './dialects/dialect.js';

export async function selectKeyUses({ reader }: Dialect): Promise<Map<string, number>> {
  const rows = await reader.selectFrom('key_uses').selectAll().execute();
  return new Map(rows.map((row) => [row.id, row.used_at]));
}

/** In the order of their ids, so that two nodes cannot deadlock. */
export function saveKeyUses(dialect: Dialect, uses: ReadonlyMap<string, number>): Promise<void> {
  return dialect.writingAside([
    sql`
      insert into key_uses (id, used_at)
      select given.* from ${dialect.given({ id: 'text', used_at: 'bigint' }, [...uses])} where true order by given.id
      on conflict (id) do update set used_at = excluded.used_at where excluded.used_at > key_uses.used_at`,
  ]);
}
