import { type RawBuilder, sql } from 'kysely';
import { type ListIndex, NO_NOTES, type RecordKey, type SubjectKey } from '#core';
import type { Entry, FactVersion, Moment, Part, Past, Position, Versions } from '#engine';
import { type Dialect, givenKeys } from '../dialects/dialect.js';
import type { Database } from '../dialects/tables.js';
import { authorIn, givenSlots, IN_SLOT, RELATED, SIGNED_FACT } from '../facts.js';
import { IS_ON_NO_RESOURCE, isLarge } from '../records.js';
import { PastIndex } from './past-index.js';

type Sql = RawBuilder<unknown>;

const PARTS_AT_A_TIME = 100;
const READ_AHEAD = { parts: 1000, bytes: 250_000 };

/** A version is in `facts` until it is replaced, and then in `former_facts`. `database` must be a snapshot. */
export class SqlPast implements Past {
  constructor(
    private readonly dialect: Dialect,
    private readonly database: Database,
  ) {}

  earliest(): Promise<Position & Moment> {
    return this.database
      .selectFrom('history')
      .select(['revision', 'entry', 'committed_at as time'])
      .orderBy('revision')
      .orderBy('entry')
      .limit(1)
      .executeTakeFirstOrThrow();
  }

  commitAt(field: keyof Moment, value: number): Promise<Moment | undefined> {
    return this.database
      .selectFrom('history')
      .select(['revision', 'committed_at as time'])
      .where(field === 'time' ? 'committed_at' : 'revision', '<=', value)
      .$if(field === 'time', (query) => query.orderBy('committed_at', 'desc'))
      .orderBy('revision', 'desc')
      .limit(1)
      .executeTakeFirst();
  }

  versions(from: number, to: number): Versions {
    const { dialect } = this;
    const select = async (given: Sql, key: Sql): Promise<FactVersion[]> => {
      const columns = sql`${SIGNED_FACT}, found.revision, found.entry`;
      const { rows } = await sql<{ author: string | null }>`
        select ${columns}, null as until from ${given} ${dialect.lookUp('facts', key)} where found.revision <= ${to}
        union all
        select ${columns}, found.until from ${given} ${dialect.lookUp('former_facts', sql`${key} and found.until > ${from}`)}
        where found.revision <= ${to}`.execute(this.database);
      return rows.map(
        (row) => ({ ...row, author: authorIn(row.author), raisedIn: null, notes: NO_NOTES }) as FactVersion,
      );
    };
    return {
      related: (relation, keys) => select(givenKeys(dialect, keys), RELATED[relation]),
      inSlots: (slots) => select(givenSlots(dialect, slots), IN_SLOT),
      onNoResource: (subjects) =>
        select(givenKeys(dialect, subjects), sql`${RELATED.owner} and ${IS_ON_NO_RESOURCE}`),
      largeAmong: async (subjects) => {
        const { rows } = await sql<{ key: SubjectKey }>`
          select given.key from ${givenKeys(dialect, subjects)}
          where (${isLarge('facts', sql`given.key`)}) or (${isLarge('former_facts', sql`given.key`)})`.execute(
          this.database,
        );
        return rows.map(({ key }) => key);
      },
    };
  }

  indexSince(revision: number): ListIndex {
    return new PastIndex(this.dialect, this.database, revision);
  }

  async revisionsAbout(keys: readonly RecordKey[], last: number, limit: number): Promise<number[]> {
    const { dialect } = this;
    const selects = (
      [
        ['revision', 'mentions', sql`found.key = given.key`],
        ...[RELATED.owner, RELATED.target].flatMap(
          (key) =>
            [
              ['revision', 'facts', key],
              ['revision', 'former_facts', key],
              ['until', 'former_facts', key],
            ] as const,
        ),
      ] as const
    ).map(
      ([column, table, key]) =>
        sql`select found.${sql.id(column)} as revision from ${givenKeys(dialect, keys)} ${dialect.lookUp(table, key)}`,
    );
    const { rows } = await sql<{ revision: number }>`
      select revision from (${sql.join(selects, sql` union `)}) as about
      where revision <= ${last} order by revision desc limit ${limit}`.execute(this.database);
    return rows.map(({ revision }) => revision);
  }

  async partsBefore({ revision, entry }: Position, among?: readonly number[]): Promise<Part[]> {
    if (among?.length === 0) return [];
    const rows = await this.database
      .selectFrom('history')
      .select(['revision', 'entry', 'committed_at as time', 'entries'])
      .where(sql`(revision, entry)`, '<', sql`(${revision}, ${entry})`)
      .$if(among !== undefined, (query) => query.where('revision', 'in', among as number[]))
      .orderBy('revision', 'desc')
      .orderBy('entry', 'desc')
      .limit(PARTS_AT_A_TIME)
      .execute();
    return rows.map((row) => ({ ...row, entries: JSON.parse(row.entries) as Entry[] }));
  }

  async partsFrom({ revision, entry }: Position): Promise<{ parts: Part[]; more: boolean }> {
    const { rows } = await sql<Omit<Part, 'entries'> & { entries: string; listed: number }>`
      select found.revision, found.entry, found.committed_at as time, found.entries, wanted.listed from (
        select revision, entry, row_number() over ordered as place, count(*) over () as listed,
          sum(bytes) over ordered - bytes - first_value(bytes) over ordered as bytes_between
        from (
          select revision, entry, octet_length(entries) as bytes from history
          where (revision, entry) >= (
            select revision, entry from history where (revision, entry) <= (${revision}, ${entry})
            order by revision desc, entry desc limit 1
          )
          order by revision, entry limit ${READ_AHEAD.parts + 1}
        ) as ahead
        window ordered as (order by revision, entry)
      ) as wanted ${this.dialect.lookUp('history', sql`found.revision = wanted.revision and found.entry = wanted.entry`)}
      where wanted.place <= ${READ_AHEAD.parts} and wanted.bytes_between < ${READ_AHEAD.bytes}
      order by wanted.place`.execute(this.database);
    return {
      parts: rows.map((row) => ({ ...row, entries: JSON.parse(row.entries) as Entry[] })),
      more: rows.length < (rows[0]?.listed ?? 0),
    };
  }
}
