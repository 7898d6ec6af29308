/** The SQL that loads records for reads. */
import { type RawBuilder, sql } from 'kysely';
import {
  append,
  type BareFact,
  type FactKind,
  FEW_HOLDINGS,
  isSlotKey,
  isWholeLineage,
  KINDS_READ,
  LARGE,
  lineageLimit,
  type Loaded,
  type RecordKey,
  type ResourceKey,
  slotOf,
  TOMBSTONES_READ,
} from '#core';
import { bigint, type Dialect, givenKeys } from './dialects/dialect.js';
import type { Database } from './dialects/tables.js';
import { headVersion } from './head.js';

export const BARE_FACT = sql`found.owner, found.target, found.kind, found.qualifier, found.value, found.stamp`;
export const OWN_FACTS_OF_WANTED = sql`found.owner = wanted.key and found.target = ''`;

/** As plain text, since a node for each kind would be compiled again on every load. */
const kindIn = (kinds: readonly FactKind[]): RawBuilder<unknown> =>
  sql.raw(`found.kind in ('${kinds.join("', '")}')`);

const IS_READ = sql`${kindIn(KINDS_READ)} and (found.value is not null or ${kindIn(TOMBSTONES_READ)})`;

type Row = BareFact & { owner: RecordKey | null };

/** Every other target sorts before the resources. */
export const IS_ON_NO_RESOURCE = sql`found.target < 'resource:'`;

/** Whether the key's owner is large, which is told by its index alone. Only subjects' keys sort before `q`. */
export const isLarge = (
  table: 'facts' | 'former_facts',
  key: RawBuilder<unknown>,
): RawBuilder<unknown> => sql`
  ${key} < 'q' and exists (
    select 1 from ${sql.table(table)} where owner = ${key} and target >= 'resource:'
    limit 1 offset ${sql.lit(FEW_HOLDINGS)}
  )`;

/** Each wanted key, with the target before which its facts are loaded. */
const SIZED = sql`
  sized as materialized (
    select key, case when ${isLarge('facts', sql`wanted.key`)} then 'resource:' else 'resource;' end as bound from wanted
  )`;

/** Those on which anyone holds anything. The others need not be looked up for each subject. */
const placesAmong = (dialect: Dialect, resources: readonly ResourceKey[]): RawBuilder<unknown> => sql`
  places as materialized (
    select given.key from ${givenKeys(dialect, resources)}
    where (select 1 from facts where target = given.key and target <> '' limit 1) = 1
  )`;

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
  const owners = keys.filter((key) => !isSlotKey(key));
  const slots = keys.filter(isSlotKey).map((key) => [key, slotOf(key).owner, slotOf(key).target]);
  const factsOf = (
    record: RawBuilder<unknown>,
    from: RawBuilder<unknown>,
    key: RawBuilder<unknown>,
  ): RawBuilder<unknown> => sql`
    select ${record} as owner, found.target, found.kind, found.qualifier, found.value, found.stamp, found.era
    from ${from} ${dialect.lookUp('facts', key)} where ${IS_READ}`;
  const [owner, isWanted] = [sql`found.owner`, sql`found.owner = wanted.key`];
  const selects = onlyOn
    ? [
        factsOf(owner, sql`wanted`, sql`${isWanted} and ${IS_ON_NO_RESOURCE}`),
        factsOf(owner, sql`places cross join wanted`, sql`${isWanted} and found.target = places.key`),
      ]
    : [
        factsOf(owner, sql`sized`, sql`found.owner = sized.key and found.target < sized.bound`),
        sql`select key, '', ${sql.lit(LARGE.kind)}, '', '', 0, 0 from sized where bound = 'resource:'`,
      ];
  if (slots.length > 0) {
    const given = dialect.given({ key: 'text', owner: 'text', target: 'text' }, slots);
    selects.push(
      factsOf(sql`given.key`, given, sql`found.owner = given.owner and found.target = given.target`),
    );
  }
  const { rows } = await sql<Row>`
    ${withAncestors(dialect, owners, ['parent'])},
    ${onlyOn ? placesAmong(dialect, onlyOn) : SIZED}
    ${sql.join(selects, sql` union all `)}
    union all
    select null, '', '', token, null, revision, 0 from ${headVersion}`.execute(database);

  const records = new Map<RecordKey, BareFact[]>(keys.map((key) => [key, []]));
  const loaded = { revision: NaN, token: '', records };
  const parents = new Set<ResourceKey>();
  for (const { owner: key, target, kind, qualifier, value, stamp, era } of rows) {
    if (key === null) Object.assign(loaded, { revision: stamp, token: qualifier });
    else append(records, key, { target, kind, qualifier, value, stamp, era } as BareFact);
    if (kind === 'parent' && value) parents.add(value);
  }
  // A parent need not have any fact of its own.
  if (isWholeLineage(owners, parents)) for (const key of parents) if (!records.has(key)) records.set(key, []);
  return loaded;
}

/**
 * The keys and what lies above them, nearest first and up to `lineageLimit`, as a table named `wanted`.
 * `union` drops repeats, so a cycle ends the recursion. The limit is hidden from the planner, so that one plan serves.
 */
export function withAncestors(
  dialect: Dialect,
  keys: readonly RecordKey[],
  links: readonly FactKind[],
): RawBuilder<unknown> {
  return sql`
    with recursive above(key) as (
      select given.key from ${givenKeys(dialect, keys)}
      union
      select found.value from above ${dialect.lookUp('facts', sql`found.owner = above.key and found.target = '' and ${kindIn(links)}`)}
      where above.key > 'resource:' and found.value <> ''
    ), wanted as materialized (select key from above limit (select ${bigint(lineageLimit(keys))}))`;
}
