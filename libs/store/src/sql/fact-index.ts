import { type RawBuilder, sql } from 'kysely';
import { compareBytewise } from '#api';
import {
  type FactIndex,
  type GrantSelection,
  type GroupKey,
  type Leaf,
  type PrincipalKey,
  type Range,
  type RecordKey,
  type ResourceKey,
  type ResourceRange,
  type RoleKey,
  type RowIndex,
  type RunKey,
  type Slot,
  type SubjectKey,
  SUBTREE_REVOCATION,
  type TimedRange,
} from '#core';
import { bigint, type Dialect, givenKeys } from './dialects/dialect.js';
import type { Database } from './dialects/tables.js';
import { IS_GRANT_OF_ROLE, isBetween } from './facts.js';
import { SqlRowIndex } from './row-index.js';

type Sql = RawBuilder<unknown>;

const ROWS_PER_FETCH = 2000;
const ROWS_PER_STRETCH = 2000;

// The literals let each dialect see that its partial indexes apply. ";" is the character after ":".
const HOLDS = sql`found.target = given.key and found.target <> ''`;
const IS_HOLDING = sql`found.kind in ('grant', 'membership') and found.value is not null`;

const LINE_FEED = sql.lit('\n');
const GRANT_POSITION = sql`found.target || ${LINE_FEED} || found.owner || ${LINE_FEED} || found.qualifier`;
const DEFINITION_POSITION = sql`found.qualifier || ${LINE_FEED} || found.owner`;

/** The SQL behind lists and previews. `database` must be a snapshot. Limits are literals, so that plans are kept. */
export class SqlIndex implements FactIndex {
  constructor(
    private readonly dialect: Dialect,
    private readonly database: Database,
    /** Where the methods of `ListIndex` look, other than `branches`. */
    private readonly tables: Record<'facts' | 'resources', Sql> = {
      facts: sql`facts`,
      resources: sql`resources`,
    },
  ) {}

  get rows(): RowIndex {
    return new SqlRowIndex(this.dialect, this.database);
  }

  resources(range: ResourceRange): Promise<ResourceKey[]> {
    return this.keys(
      sql`select distinct key as value from ${this.tables.resources} as found where ${within(range)} order by key limit ${sql.lit(range.limit)}`,
    );
  }

  namedResources({ after, limit }: Range<ResourceKey>): Promise<ResourceKey[]> {
    const [owners, targets] = [sql`owner`, sql`target`].map(
      (key) => sql`
        select distinct ${key} as value from ${this.tables.facts} as found
        where ${key} > ${after} and ${key} < 'resource;' and ${key} <> '' order by ${key} limit ${sql.lit(limit)}`,
    );
    return this.keys(sql`
      select value from (${owners}) as owners union select value from (${targets}) as targets order by value limit ${sql.lit(limit)}`);
  }

  children(parents: readonly ResourceKey[], range: ResourceRange): Promise<ResourceKey[]> {
    const ofParent = sql`select distinct key as value from ${this.tables.resources} as found where parent = given.key and ${within(range)} order by key`;
    return this.merged(parents, ofParent, range.limit);
  }

  async branches(tops: readonly ResourceKey[], limit: number): Promise<ResourceKey[] | undefined> {
    // `union` drops repeats, so a cycle ends the recursion, and so does the limit.
    const branches = await this.keys<ResourceKey>(sql`
      with recursive branch(key) as (
        select found.key from ${givenKeys(this.dialect, tops)} ${this.dialect.lookUp('resources', sql`found.key = given.key`)}
        where found.has_children = 1
        union
        select found.key from branch
        ${this.dialect.lookUp('resources', sql`found.parent = branch.key and found.has_children = 1`)}
      )
      select key as value from branch limit ${sql.lit(limit + 1)}`);
    return branches.length > limit ? undefined : branches;
  }

  leaves(parents: readonly ResourceKey[], wanted: Parameters<FactIndex['leaves']>[1]): AsyncIterable<Leaf> {
    const properties = sql`(select value from facts where owner = found.key and target = '' and kind = 'properties')`;
    const related = sql`(select 1 from facts where owner = found.key and qualifier <> '' and kind in ('link', 'share', 'parent') limit 1)`;
    return this.stream(sql`
      select found.key, found.parent, found.type, found.linked_at as "linkedAt", found.inherits,
        ${wanted.properties ? properties : sql`null`} as properties,
        coalesce(${wanted.relations ? related : sql`null`}, 0) as "isRelated",
        coalesce((select 1 from facts where target = found.key and target <> '' limit 1), 0) as "isTarget"
      from ${givenKeys(this.dialect, parents)} ${this.dialect.lookUp('resources', sql`found.parent = given.key`)}
      where found.has_children = 0`);
  }

  async dependents(
    sources: readonly ResourceKey[],
    links: readonly string[],
    range: ResourceRange,
  ): Promise<ResourceKey[]> {
    const { type, after, limit } = range;
    const isOfType =
      type === undefined ? sql`true` : sql`(select type from resources where key = found.owner) = ${type}`;
    const found = new Set<ResourceKey>();
    for (const depends of this.dependenciesBy(links)) {
      const ofSource = sql`
        select distinct found.owner as value from ${this.tables.facts} as found
        where ${depends} and found.owner > ${after} and ${isOfType} order by found.owner`;
      for (const key of await this.merged<ResourceKey>(sources, ofSource, limit)) found.add(key);
    }
    return [...found].sort(compareBytewise).slice(0, limit);
  }

  dependentBranches(
    sources: readonly ResourceKey[],
    links: readonly string[],
    limit: number,
  ): Promise<ResourceKey[]> {
    const selects = this.dependenciesBy(links).map(
      (depends) => sql`
        select found.owner as value from ${givenKeys(this.dialect, sources)} ${this.dialect.lookUp(this.tables.facts, depends)}
        where (select has_children from resources where key = found.owner) = 1`,
    );
    return this.keys(sql`${sql.join(selects, sql` union `)} limit ${sql.lit(limit)}`);
  }

  heldBy(
    subjects: readonly SubjectKey[],
    { after, limit, time }: TimedRange<ResourceKey>,
  ): Promise<ResourceKey[]> {
    const ofSubject = sql`
      select distinct found.target as value from ${this.tables.facts} as found
      where found.owner = given.key and found.target > ${after} and found.kind in ('grant', 'block')
        and ${isUnexpiredAt(time)}
      order by found.target`;
    return this.merged(subjects, ofSubject, limit);
  }

  branchesHeldBy(subjects: readonly SubjectKey[]): Promise<ResourceKey[]> {
    return this.keys(sql`
      select distinct found.target as value
      from ${givenKeys(this.dialect, subjects)} ${this.dialect.lookUp(this.tables.facts, sql`found.owner = given.key`)}
      where found.kind = 'grant' and found.value is not null
        and found.target in (select key from resources where has_children = 1)`);
  }

  principals({ after, limit }: Range<PrincipalKey>): Promise<PrincipalKey[]> {
    return this.keys(sql`
      select distinct owner as value from ${this.tables.facts} as found where owner > ${after} and owner < 'principal;'
      order by owner limit ${sql.lit(limit)}`);
  }

  principalsHolding(
    targets: readonly string[],
    exceptRoles: readonly string[],
    { after, limit, time }: TimedRange<PrincipalKey>,
  ): Promise<PrincipalKey[]> {
    const ofTarget = sql`
      select distinct found.owner as value from ${this.tables.facts} as found
      where ${HOLDS} and found.owner > ${after} and found.owner < 'principal;' and ${this.byOtherThan(exceptRoles)}
        and ${isUnexpiredAt(time)}
      order by found.owner`;
    return this.merged(targets, ofTarget, limit);
  }

  groupsHolding(targets: readonly string[], exceptRoles: readonly string[]): Promise<GroupKey[]> {
    return this.keys(sql`
      select distinct found.owner as value from ${givenKeys(this.dialect, targets)}
      ${this.dialect.lookUp(this.tables.facts, sql`${HOLDS} and found.owner > 'group:' and found.owner < 'group;'`)}
      where ${this.byOtherThan(exceptRoles)}`);
  }

  holders(targets: readonly string[]): AsyncIterable<{ owner: SubjectKey }> {
    return this.stream(sql`
      select found.owner from ${givenKeys(this.dialect, targets)} ${this.dialect.lookUp('facts', HOLDS)} where ${IS_HOLDING}`);
  }

  async openStarts(
    principal: PrincipalKey,
    time: string,
    limit: number,
  ): ReturnType<FactIndex['openStarts']> {
    const runs = await this.keys<RunKey>(sql`
      select owner as value from facts where kind = 'start' and target = ${principal} and facts.value > ${time}
      order by stamp desc limit ${limit}`);
    return runs.map((owner) => ({ owner }));
  }

  expiredBefore(time: string, limit: number): Promise<RecordKey[]> {
    return this.keys(sql`
      select owner as value from facts where kind in ('start', 'binding') and facts.value < ${time} limit ${sql.lit(limit)}`);
  }

  async coveredAfter(after: Slot | undefined): ReturnType<FactIndex['coveredAfter']> {
    const ends = await sql<Slot>`
      select owner, target from facts where ${isBetween(after, undefined)}
      order by owner, target limit 1 offset ${ROWS_PER_STRETCH}`.execute(this.database);
    const [last] = ends.rows;
    const isCoveredBy = (where: Sql): Sql =>
      sql`exists (select 1 from facts where owner = found.owner and ${where} and stamp >= found.stamp)`;
    const { rows } = await sql<Slot>`
      select distinct owner, target from facts as found where ${isBetween(after, last)}
        and kind in ('grant', 'roleCutoff', 'confinement')
        and (${isCoveredBy(sql`target = '' and kind in ('deletion', ${sql.lit(SUBTREE_REVOCATION)})`)}
          or ${isCoveredBy(sql`target = found.target and kind = 'roleCutoff' and found.kind <> 'roleCutoff'`)})
    `.execute(this.database);
    return { slots: rows, last };
  }

  grantsOf(roles: readonly string[]): ReturnType<FactIndex['grantsOf']> {
    return this.stream(sql`
      select found.owner, found.target from ${givenKeys(this.dialect, roles)}
      ${this.dialect.lookUp('facts', IS_GRANT_OF_ROLE)}
      where found.value is not null`);
  }

  grants({ on, owner, role }: GrantSelection, { after, limit }: Range<string>): Promise<string[]> {
    const [target = '', subject = '', qualifier = role, stamp = Number.MIN_SAFE_INTEGER] = after.split('\n');
    const isSelected = sql`found.kind = 'grant' and found.value is not null
      ${owner === undefined ? sql`` : sql`and found.owner = ${owner}`}`;
    if (role !== undefined && !on && !owner) {
      // The index of a role's grants is by their stamps.
      return this.keys(sql`
        select ${GRANT_POSITION} || ${LINE_FEED} || cast(found.stamp as text) as value from facts as found
        where ${isSelected} and found.qualifier < ${`${role}\n`}
          and (found.qualifier, found.stamp) >= (${qualifier}, ${bigint(Number(stamp))})
          and (found.qualifier, found.stamp, found.target, found.owner) > (${qualifier}, ${bigint(Number(stamp))}, ${target}, ${subject})
        order by found.qualifier, found.stamp, found.target, found.owner limit ${sql.lit(limit)}`);
    }
    // As an expression, so that no planner goes by the role's index, which has every tenant's grants.
    const isOfRole = sql`and found.qualifier || '' >= ${role} and found.qualifier || '' < ${`${String(role)}\n`}`;
    const select = (where: Sql): Sql => sql`
      select ${GRANT_POSITION} as value from facts as found
      where ${where} and ${isSelected} ${role === undefined ? sql`` : isOfRole} and ${GRANT_POSITION} > ${after}
      order by found.target, found.owner, found.qualifier`;
    if (on) {
      const isOnward = sql`found.owner >= case when given.key = ${target} then ${subject} else '' end`;
      return this.merged(
        on,
        select(owner ? sql`found.target = given.key` : sql`${HOLDS} and ${isOnward}`),
        limit,
      );
    }
    const first = target || 'resource:';
    const isOnward = owner
      ? sql`found.target >= ${first}`
      : sql`found.target <> '' and (found.target, found.owner) >= (${first}, ${subject})`;
    return this.keys(sql`${select(isOnward)} limit ${sql.lit(limit)}`);
  }

  definitions(places: readonly string[] | undefined, { after, limit }: Range<string>): Promise<string[]> {
    const select = (where: Sql): Sql => sql`
      select ${DEFINITION_POSITION} as value from facts as found
      where found.kind = 'definition' and ${where} and found.value is not null and ${DEFINITION_POSITION} > ${after}
      order by found.qualifier, found.owner`;
    if (places) return this.merged(places, select(sql`found.qualifier = given.key`), limit);
    return this.keys(
      sql`${select(sql`found.qualifier >= ${after.split('\n', 1)[0]}`)} limit ${sql.lit(limit)}`,
    );
  }

  customerRoles(): AsyncIterable<{ owner: RoleKey }> {
    return this.stream(sql`
      select owner from facts where owner > 'role:' and owner < 'role;' and kind = 'definition' and value is not null`);
  }

  /**
   * The least `limit` values of several ordered selects, one for each key. Only the selects with the least first
   * values can have a part in those, so each of the others costs one look into its index.
   */
  private merged<Key>(keys: readonly string[], ordered: Sql, limit: number): Promise<Key[]> {
    return this.keys(sql`
      with firsts as (
        select given.key, dense_rank() over (order by next.value) as place
        from ${givenKeys(this.dialect, keys)} ${this.dialect.eachOf(sql`${ordered} limit 1`)}
      )
      select distinct next.value from (select key from firsts where place <= ${sql.lit(limit)}) as given
      ${this.dialect.eachOf(sql`${ordered} limit ${sql.lit(limit)}`)}
      order by next.value limit ${sql.lit(limit)}`);
  }

  /** The facts by which their owner depends on `given.key`. Each kind has an index of its own. */
  private dependenciesBy(links: readonly string[]): Sql[] {
    const isFollowed = sql`found.kind = 'link' and found.qualifier in (select given.key from ${givenKeys(this.dialect, links)})`;
    return [
      sql`${HOLDS} and found.owner > 'resource:' and found.value is not null and (found.kind = 'share' or ${isFollowed})`,
      sql`found.value = given.key and found.kind = 'parent' and found.qualifier <> ''`,
    ];
  }

  private byOtherThan(roles: readonly string[]): Sql {
    return sql`${IS_HOLDING} and found.qualifier not in (select given.key from ${givenKeys(this.dialect, roles)})`;
  }

  private async keys<Key>(query: Sql): Promise<Key[]> {
    const { rows } = await (query as RawBuilder<{ value: Key }>).execute(this.database);
    return rows.map(({ value }) => value);
  }

  private stream<Row>(query: Sql): AsyncIterable<Row> {
    const rows = this.database.selectFrom(sql`(${query})`.as('selected')).selectAll();
    return rows.stream(ROWS_PER_FETCH) as AsyncIterable<Row>;
  }
}

/** A validity starts with its expiry. Every other value sorts after all times. */
function isUnexpiredAt(time = ''): Sql {
  return sql`found.value > ${time}`;
}

function within({ type, after }: ResourceRange): Sql {
  return type === undefined ? sql`key > ${after}` : sql`type = ${type} and key > ${after}`;
}
