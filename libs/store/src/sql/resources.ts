/** The `resources` table, which has a `TreeRow` for each resource. */
import { sql } from 'kysely';
import { chunksOf } from '#api';
import { type BareFact, EVERYTHING, type ResourceKey } from '#core';
import { PLACING } from '#engine';
import { sourceIn, type TreeRow, treeRowOf } from '../tree.js';
import { bigint, type Dialect, type Row, ROWS_PER_STATEMENT, type Statement } from './dialects/dialect.js';
import type { Database } from './dialects/tables.js';

const COLUMNS = {
  key: 'text',
  parent: 'text',
  type: 'text',
  linked_at: 'bigint',
  inherits: 'bigint',
} as const;

/** `placings` has, for each resource, all its facts of those kinds. With a `revision`, the past keeps what they replace. */
export function* putResources(
  dialect: Dialect,
  placings: ReadonlyMap<ResourceKey, readonly BareFact[]>,
  revision?: number,
): Generator<Statement> {
  for (const some of chunksOf(placings, ROWS_PER_STATEMENT)) {
    const parents = new Set<ResourceKey>([EVERYTHING]);
    const placed = some.map(([key, facts]) => treeRowOf(key, facts));
    const rows = placed.map(({ key, parent, type, linkedAt, inherits }): Row => {
      if (parent) parents.add(parent as ResourceKey);
      return [key, parent, type, linkedAt, inherits];
    });
    if (revision !== undefined) {
      yield noteIrregular(dialect, placed);
      yield sql`
        insert into former_resources (key, parent, type, until)
        select found.key, found.parent, found.type, ${bigint(revision)}
        from ${dialect.given(COLUMNS, rows)} ${dialect.lookUp('resources', sql`found.key = given.key`)}
        where found.parent <> given.parent or found.type <> coalesce(given.type, '')
      `;
    }
    yield sql`
      insert into resources (key, parent, type, linked_at, inherits, has_children)
      select given.*, 0 from ${dialect.given(COLUMNS, rows)} where true
      on conflict (key) do update set
        parent = excluded.parent, type = excluded.type, linked_at = excluded.linked_at, inherits = excluded.inherits
    `;
    yield* markBranches(dialect, parents);
  }
}

/** Runs before the rows are replaced. Nothing is ever taken out again, as a filter only has to be told of too many. */
function noteIrregular(dialect: Dialect, placed: readonly TreeRow[]): Statement {
  const given = dialect.given(
    { key: 'text', parent: 'text', standing: 'text' },
    placed.map(({ key, parent, standing }) => [key, parent, standing]),
  );
  const everything = sql.lit(EVERYTHING);
  return sql`
    with placed as (
      select given.*, (select parent from resources where key = given.key) as before from ${given}
    )
    insert into irregular_children (parent, is_former, key)
    select parent, 0, key from placed where standing = 'irregular'
    union all
    select coalesce(before, ${everything}), 1, key from placed
    where before not in (parent, ${everything}) or (standing = 'deleted' and coalesce(before, ${everything}) = ${everything})
    on conflict do nothing
  `;
}

/** For facts that are being saved. */
export function* markSources(dialect: Dialect, facts: readonly BareFact[]): Generator<Statement> {
  const sources = facts.flatMap((fact) => sourceIn(fact) ?? []);
  if (sources.length > 0) yield* markBranches(dialect, new Set([EVERYTHING, ...sources]));
}

/** A branch need not be registered. It gets a row all the same, so that every row lies below `*`. */
function* markBranches(dialect: Dialect, keys: ReadonlySet<ResourceKey>): Generator<Statement> {
  for (const some of chunksOf(keys, ROWS_PER_STATEMENT)) {
    const named = some.map((key) => [key, treeRowOf(key, []).parent]);
    // A conflict locks its row even if it changes nothing, and every write that places a resource marks `*`.
    yield sql`
      insert into resources (key, parent, inherits, has_children)
      select given.*, 1, 1 from ${dialect.given({ key: 'text', parent: 'text' }, named)}
      where coalesce((select has_children from resources where key = given.key), 0) = 0
      on conflict (key) do update set has_children = 1
    `;
  }
}

/** Fills the table from a store that was written without it. */
export async function fillResources(dialect: Dialect, database: Database): Promise<void> {
  const placing = database.selectFrom('facts').where('kind', 'in', PLACING);
  for (let after = 'resource:'; ;) {
    const rest = placing.where('owner', '>', after as ResourceKey);
    const owners = await rest.select('owner').orderBy('owner').limit(ROWS_PER_STATEMENT).execute();
    const last = owners.at(-1)?.owner;
    if (last === undefined) return;
    const facts = await rest.where('owner', '<=', last).selectAll().execute();
    const placings = new Map(facts.map(({ owner }) => [owner as ResourceKey, [] as BareFact[]]));
    for (const fact of facts) placings.get(fact.owner as ResourceKey)?.push(fact as BareFact);
    for (const statement of putResources(dialect, placings)) await statement.execute(database);
    after = last;
  }
}
