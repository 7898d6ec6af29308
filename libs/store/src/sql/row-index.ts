import { type RawBuilder, sql } from 'kysely';
import type { ResourceKey, RowIndex, Table } from '#core';
import { type Dialect, givenKeys } from './dialects/dialect.js';
import type { Database } from './dialects/tables.js';

type Sql = RawBuilder<unknown>;

/** The SQL behind filters. Comparing an expression of a column keeps the planner from that column's index. */
export class SqlRowIndex implements RowIndex {
  constructor(
    private readonly dialect: Dialect,
    private readonly database: Database,
  ) {}

  async nests(type: string): Promise<boolean> {
    const found = await this.keys(
      sql`select key from resources as above where has_children = 1 and type || '' = ${type}
          and (select 1 from resources where parent = above.key and type = ${type} limit 1) = 1`,
      1,
    );
    return found.length > 0;
  }

  containers(
    parents: readonly ResourceKey[] | undefined,
    { type, parentTypes, nests }: Table,
    withSources: boolean,
    limit: number,
  ): Promise<ResourceKey[]> {
    const { dialect } = this;
    const isBranch = sql`found.has_children = 1`;
    // Each is one range of an index, so that the leaves of other types, the rows' above all, are not gone through.
    const ranges = [
      ...(parentTypes
        ? parentTypes.map((each) => sql`found.type = ${each}`)
        : [sql`found.type < ${type}`, nests ? sql`found.type >= ${type}` : sql`found.type > ${type}`]),
      sql`found.type is null and found.linked_at is not null`,
      parentTypes && !withSources ? sql`${isBranch} and coalesce(found.type, '') <> ${type}` : isBranch,
    ];
    const selects = ranges.map((range) =>
      parents
        ? sql`select found.key from ${givenKeys(dialect, parents)} ${dialect.lookUp('resources', sql`found.parent = given.key and ${range}`)}`
        : sql`select found.key from resources as found where ${range}`,
    );
    return this.keys(
      sql`select distinct key from (${sql.join(selects, sql` union all `)} limit ${sql.lit(3 * limit)}) as ranged`,
      limit,
    );
  }

  irregular(parents: readonly ResourceKey[], withFormer: boolean, limit: number): Promise<ResourceKey[]> {
    const isWanted = sql`found.parent = given.key and found.is_former <= ${sql.lit(Number(withFormer))}`;
    return this.keys(
      sql`select found.key from ${givenKeys(this.dialect, parents)} ${this.dialect.lookUp('irregular_children', isWanted)}`,
      limit,
    );
  }

  related(limit: number): Promise<ResourceKey[]> {
    return this.keys(
      sql`select owner as key from facts
          where owner > 'resource:' and owner < 'resource;' and kind in ('link', 'share') and value is not null`,
      limit,
    );
  }

  private async keys(select: Sql, limit: number): Promise<ResourceKey[]> {
    const { rows } = await sql<{ key: ResourceKey }>`${select} limit ${sql.lit(limit)}`.execute(
      this.database,
    );
    return rows.map(({ key }) => key);
  }
}
