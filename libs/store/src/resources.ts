/**
 * The `resources` table: the tree in a form that lists can page through. It is derived from the facts, in the
 * transaction that writes them, and decides nothing.
 */
import { type BareFact, buildResource, chunksOf, EVERYTHING, type FactKind, type ResourceKey } from '#core';
import { sql } from 'kysely';
import type { Engine, Row } from './engines/engine.js';
import type { Database } from './tables.js';

/** The kinds of fact that a row is made from. */
export const PLACING: readonly FactKind[] = ['type', 'parent', 'inherit', 'inheritCutoff'];

const ROWS_PER_STATEMENT = 10_000;

const COLUMNS = {
  key: 'text',
  parent: 'text',
  type: 'text',
  linked_at: 'bigint',
  inherits: 'bigint',
} as const;

/** `placings` has, for each resource, all its facts of those kinds. */
export async function putResources(
  engine: Engine,
  database: Database,
  placings: ReadonlyMap<ResourceKey, readonly BareFact[]>,
): Promise<void> {
  for (const some of chunksOf(placings, ROWS_PER_STATEMENT)) {
    const parents = new Set<ResourceKey>([EVERYTHING]);
    const rows = some.map(([key, facts]): Row => {
      const { parent, linkedAt, type, inherit, deleted } = buildResource(facts);
      if (parent) parents.add(parent);
      return [key, placeOf(key, parent), type ?? null, parent ? linkedAt : null, Number(inherit && !deleted)];
    });
    await sql`
      insert into resources (key, parent, type, linked_at, inherits, has_children)
      select given.*, 0 from ${engine.given(COLUMNS, rows)} where true
      on conflict (key) do update set
        parent = excluded.parent, type = excluded.type, linked_at = excluded.linked_at, inherits = excluded.inherits
    `.execute(database);
    // A parent need not be registered. It gets a row all the same, so that every row lies below `*`.
    const named = Array.from(parents, (key) => [key, placeOf(key)]);
    await sql`
      insert into resources (key, parent, inherits, has_children)
      select given.*, 1, 1 from ${engine.given({ key: 'text', parent: 'text' }, named)} where true
      on conflict (key) do update set has_children = 1 where resources.has_children = 0
    `.execute(database);
  }
}

function placeOf(key: ResourceKey, parent: ResourceKey = EVERYTHING): string {
  return key === EVERYTHING ? '' : parent;
}

/** Fills the table from a store that was written without it. */
export async function fillResources(engine: Engine, database: Database): Promise<void> {
  const placing = database.selectFrom('facts').where('kind', 'in', PLACING);
  for (let after = 'resource:'; ;) {
    const rest = placing.where('owner', '>', after as ResourceKey);
    const owners = await rest.select('owner').orderBy('owner').limit(ROWS_PER_STATEMENT).execute();
    const last = owners.at(-1)?.owner;
    if (last === undefined) return;
    const facts = await rest.where('owner', '<=', last).selectAll().execute();
    const placings = new Map(facts.map(({ owner }) => [owner as ResourceKey, [] as BareFact[]]));
    for (const fact of facts) placings.get(fact.owner as ResourceKey)?.push(fact);
    await putResources(engine, database, placings);
    after = last;
  }
}
