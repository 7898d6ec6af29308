/** The SQL that loads records for reads. */
import { type RawBuilder, sql } from 'kysely';
import {
  type BareFact,
  type FactKind,
  KINDS_READ,
  type Loaded,
  type RecordKey,
  type ResourceKey,
  TOMBSTONES_READ,
} from '#core';
import { type Dialect, givenKeys } from './dialects/dialect.js';
import type { Database } from './dialects/tables.js';
import { headVersion } from './head.js';

export const BARE_FACT = sql`found.owner, found.target, found.kind, found.qualifier, found.value, found.stamp`;
export const OWN_FACTS_OF_WANTED = sql`found.owner = wanted.key and found.target = ''`;

const kindIn = (kinds: readonly FactKind[]): RawBuilder<unknown> =>
  sql`found.kind in (${sql.join(kinds.map((kind) => sql.lit(kind)))})`;

const IS_READ = sql`${kindIn(KINDS_READ)} and (found.value is not null or ${kindIn(TOMBSTONES_READ)})`;

/**
 * The records, and those of the resources above them. One statement, so one version.
 * With `onlyOn`, they lack their grants and blocks on all other resources.
 */
export async function loadRecords(
  dialect: Dialect,
  database: Database,
  keys: readonly RecordKey[],
  onlyOn?: readonly ResourceKey[],
): Promise<Loaded> {
  const factsWith = (key: RawBuilder<unknown>): RawBuilder<unknown> => dialect.lookUp('facts', key);
  const factsOfWanted = onlyOn
    ? // Every other target sorts before the resources.
      sql`
        select ${BARE_FACT} from wanted ${factsWith(sql`found.owner = wanted.key and found.target < 'resource:'`)}
        where ${IS_READ} union all
        select ${BARE_FACT} from wanted cross join ${givenKeys(dialect, onlyOn)}
        ${factsWith(sql`found.owner = wanted.key and found.target = given.key`)}`
    : sql`select ${BARE_FACT} from wanted ${factsWith(sql`found.owner = wanted.key`)}`;
  const { rows } = await sql<BareFact & { owner: RecordKey | null }>`
    ${withAncestors(dialect, keys, ['parent'])}
    ${factsOfWanted} where ${IS_READ}
    union all
    select null, '', '', token, null, revision from ${headVersion}`.execute(database);

  const records = new Map<RecordKey, BareFact[]>(keys.map((key) => [key, []]));
  const factsOf = (key: RecordKey): BareFact[] => {
    const facts = records.get(key) ?? [];
    records.set(key, facts);
    return facts;
  };
  const loaded = { revision: NaN, token: '', records };
  for (const { owner, ...fact } of rows) {
    if (owner === null) Object.assign(loaded, { revision: fact.stamp, token: fact.qualifier });
    else factsOf(owner).push(fact);
    if (fact.kind === 'parent' && fact.value) factsOf(fact.value);
  }
  return loaded;
}

/** The keys and all that lies above them, as a table named `wanted`. `union` drops repeats, so a cycle ends the recursion. */
export function withAncestors(
  dialect: Dialect,
  keys: readonly RecordKey[],
  links: readonly FactKind[],
): RawBuilder<unknown> {
  return sql`
    with recursive wanted(key) as (
      select given.key from ${givenKeys(dialect, keys)}
      union
      select found.value from wanted ${dialect.lookUp('facts', OWN_FACTS_OF_WANTED)}
      where ${kindIn(links)} and found.value <> ''
    )`;
}
