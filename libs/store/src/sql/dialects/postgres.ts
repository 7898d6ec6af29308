import { type RawBuilder, sql } from 'kysely';
import { SaysoError } from '#api';
import type { Purpose } from '#engine';
import {
  type Columns,
  type Dialect,
  relationOf,
  type Row,
  type Statement,
  type Table,
  type Work,
  type Writing,
} from './dialect.js';
import { arrayOf } from './postgres-arrays.js';
import { Pool } from './postgres-pool.js';
import { ignore, Primary } from './postgres-primary.js';
import { PostgresWriter, STALL_MS } from './postgres-writer.js';
import type { Database, Tables } from './tables.js';

/** "sayso" in ASCII. */
const MIGRATION_LOCK = 0x736179736f;

/** Each holds a connection and a snapshot for as long as its reader takes. */
const MAX_EXPORTS = 4;

export class PostgresDialect implements Dialect {
  readonly name = 'postgres';
  readonly rowsPerPruning = 2000;
  readonly reader: Database;
  private readonly primary: Primary;
  private readonly pools: Record<Purpose | 'barrier' | 'aside' | 'beside', Pool>;
  private readonly writer: PostgresWriter;
  private exports = 0;

  constructor(url: string) {
    const primary = (this.primary = new Primary(url));
    const generic = { plan_cache_mode: 'force_generic_plan' };
    this.pools = {
      barrier: new Pool(primary, { connections: 1, timeoutMs: 2000, settings: generic }),
      check: new Pool(primary, { connections: 8, timeoutMs: 10_000 }),
      scan: new Pool(primary, { connections: 4, timeoutMs: 10_000 }),
      export: new Pool(primary, { connections: MAX_EXPORTS, timeoutMs: 60_000 }),
      aside: new Pool(primary, {
        connections: 1,
        timeoutMs: 5000,
        settings: { default_transaction_isolation: 'read committed', ...generic },
      }),
      // A transaction that was cut off must end soon, since its retry waits for the same keys.
      beside: new Pool(primary, {
        connections: 4,
        timeoutMs: 5000,
        settings: { idle_in_transaction_session_timeout: `${STALL_MS}` },
      }),
    };
    this.reader = this.pools.check.database;
    this.writer = new PostgresWriter(primary);
  }

  async barrier(statement: string, parameters: Row): Promise<unknown[]> {
    const connection = await this.pools.barrier.connect();
    try {
      return (await connection.query(statement, parameters)).rows;
    } finally {
      connection.release();
    }
  }

  migrating<Result>(work: Work<Result>): Promise<Result> {
    return readCommitted(this.pools.export, async (database) => {
      await sql`select pg_advisory_xact_lock(${MIGRATION_LOCK})`.execute(database);
      return work(database);
    });
  }

  writing<Result>(work: Writing<Result>): Promise<Result> {
    return this.writer.write(work);
  }

  writingEarly<Result>(statements: Iterable<Statement>, work: Writing<Result>): Promise<Result> {
    return this.writer.writeEarly(statements, work);
  }

  async writingAside(statements: readonly RawBuilder<unknown>[]): Promise<void> {
    // As one statement, they take one round trip, which agents' checks wait for.
    const steps = statements.map((statement, index) => sql`${sql.id(`step_${index}`)} as (${statement})`);
    await sql`with ${sql.join(steps)} select`.execute(this.pools.aside.database);
  }

  writingBeside<Result>(work: Work<Result>): Promise<Result> {
    return readCommitted(this.pools.beside, work);
  }

  allowTimeFor(database: Database, rows: number): Promise<void> {
    return this.writer.allowTimeFor(database, rows);
  }

  async reading<Result>(purpose: Purpose, work: Work<Result>): Promise<Result> {
    const exports = Number(purpose === 'export');
    if (this.exports + exports > MAX_EXPORTS)
      throw new SaysoError('overloaded', `this node is already sending ${MAX_EXPORTS} exports`);
    this.exports += exports;
    try {
      return await this.pools[purpose].transaction(async (connection, database) => {
        const [, result] = await Promise.all([
          connection.query('begin isolation level repeatable read, read only'),
          work(database),
        ]);
        // Nothing rests on it, and the connection's next user is served after it.
        connection.query('commit').catch(ignore);
        return result;
      });
    } finally {
      this.exports -= exports;
    }
  }

  now(): RawBuilder<number> {
    return sql`(extract(epoch from statement_timestamp()) * 1000)::bigint`;
  }

  home(): RawBuilder<string> {
    // Each connection has noted its server and database. A table that is restored in place gets another oid.
    return sql`current_setting('sayso.home') || '/' || tableoid`;
  }

  given(columns: Columns, rows: readonly Row[]): RawBuilder<unknown> {
    // The subqueries hide the number of rows from the planner, which then keeps one plan for all calls.
    const arrays = Object.values(columns).map((type, index) => {
      const values = arrayOf(type, rows, index);
      return type === 'text'
        ? sql`(select ${values}::text[]) collate "C"`
        : sql`(select ${values}::bigint[])`;
    });
    const names = Object.keys(columns).map((name) => sql.id(name));
    return sql`unnest(${sql.join(arrays)}) as given(${sql.join(names)})`;
  }

  lookUp(table: Table, key: RawBuilder<unknown>): RawBuilder<unknown> {
    // `offset 0` keeps the planner from merging the subquery with the conditions around it.
    return sql`cross join lateral (select * from ${relationOf(table)} as found where ${key} offset 0) as found`;
  }

  eachOf(select: RawBuilder<unknown>): RawBuilder<unknown> {
    return sql`cross join lateral (${select}) as next`;
  }

  /** That is up to the server's vacuum, and to how long its log is kept. */
  overwriteDeleted(): Promise<void> {
    return Promise.resolve();
  }

  deleteSelected(
    table: keyof Tables,
    _key: RawBuilder<unknown>,
    selection: RawBuilder<unknown>,
  ): RawBuilder<unknown> {
    return sql`delete from ${sql.table(table)} where ctid = any(array(select ctid from ${sql.table(table)} ${selection}))`;
  }

  deleteGiven(table: keyof Tables, key: Columns, rows: readonly Row[]): Statement {
    const isGiven = Object.keys(key).map((name) => sql`${sql.id(name)} = given.${sql.id(name)}`);
    const place = sql`(select ctid from ${sql.table(table)} where ${sql.join(isGiven, sql` and `)})`;
    return sql`delete from ${sql.table(table)} where ctid = any(array(select ${place} from ${this.given(key, rows)}))`;
  }

  async close(): Promise<void> {
    this.primary.close();
    await Promise.all([this.writer, ...Object.values(this.pools)].map((pool) => pool.end()));
  }
}

/** Whatever the server's default: once it has a lock, the work must see what the last holder committed. */
function readCommitted<Result>(pool: Pool, work: Work<Result>): Promise<Result> {
  return pool.transaction(async (connection, database) => {
    await connection.query('begin isolation level read committed');
    const result = await work(database);
    await connection.commit();
    return result;
  });
}
