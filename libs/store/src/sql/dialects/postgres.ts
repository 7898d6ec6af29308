import { type PostgresPool, type RawBuilder, sql } from 'kysely';
import pg from 'pg';
import type { Purpose } from '#engine';
import { type Columns, type Dialect, relationOf, type Row, type Table, type Work } from './dialect.js';
import { connectionsTo, openPool } from './postgres-pool.js';
import { Primary } from './postgres-primary.js';
import type { Database, Tables } from './tables.js';

/** "sayso" in ASCII. */
const MIGRATION_LOCK = 0x736179736f;

/** How long a node may hold up every other write without a word to the database. */
const STALL_MS = 3000;
const STALL_MS_PER_ROW = 0.1;
const LOCK_ATTEMPTS = 10;
const LOCK_NOT_AVAILABLE = '55P03';

export class PostgresDialect implements Dialect {
  readonly name = 'postgres';
  readonly rowsPerPruning = 2000;
  readonly reader: Database;
  private readonly primary: Primary;
  private readonly barrierPool: PostgresPool;
  private readonly writer: Database;
  private readonly aside: Database;
  private readonly beside: Database;
  private readonly scans: Database;
  private readonly lengthy: Database;

  constructor(url: string) {
    const primary = (this.primary = new Primary(url));
    this.barrierPool = connectionsTo(primary, {
      connections: 1,
      timeoutMs: 2000,
      prepares: true,
      settings: { plan_cache_mode: 'force_generic_plan' },
    });
    this.reader = openPool(primary, { connections: 8, timeoutMs: 10_000 });
    this.scans = openPool(primary, { connections: 4, timeoutMs: 10_000 });
    this.lengthy = openPool(primary, { connections: 2, timeoutMs: 60_000 });
    this.aside = openPool(primary, {
      connections: 1,
      timeoutMs: 5000,
      prepares: true,
      settings: { default_transaction_isolation: 'read committed', plan_cache_mode: 'force_generic_plan' },
    });
    // A transaction that was cut off must end soon, since its retry waits for the same keys.
    this.beside = openPool(primary, {
      connections: 4,
      timeoutMs: 5000,
      settings: { idle_in_transaction_session_timeout: `${STALL_MS}` },
    });
    this.writer = openPool(primary, {
      connections: 1,
      timeoutMs: 30_000,
      settings: { idle_in_transaction_session_timeout: `${STALL_MS}`, lock_timeout: `${STALL_MS + 500}` },
    });
  }

  async barrier(statement: string, parameters: Row): Promise<unknown[]> {
    const connection = await this.barrierPool.connect();
    try {
      return (await connection.query(statement, parameters)).rows;
    } finally {
      connection.release();
    }
  }

  migrating<Result>(work: Work<Result>): Promise<Result> {
    return readCommitted(this.lengthy, async (database) => {
      await sql`select pg_advisory_xact_lock(${MIGRATION_LOCK})`.execute(database);
      return work(database);
    });
  }

  async writing<Result>(work: Work<Result>): Promise<Result> {
    for (let attempt = 1; ; attempt++) {
      const progress = { locked: false };
      try {
        return await readCommitted(this.writer, async (database) => {
          await sql`select 1 from head where id = 1 for update`.execute(database);
          progress.locked = true;
          return work(database);
        });
      } catch (error) {
        const timedOut = error instanceof pg.DatabaseError && error.code === LOCK_NOT_AVAILABLE;
        if (progress.locked || !timedOut || attempt === LOCK_ATTEMPTS) throw error;
        await this.endStalledWriter();
      }
    }
  }

  async writingAside(statements: readonly RawBuilder<unknown>[]): Promise<void> {
    // As one statement, they take one round trip, which agents' checks wait for.
    const steps = statements.map((statement, index) => sql`${sql.id(`step_${index}`)} as (${statement})`);
    await sql`with ${sql.join(steps)} select`.execute(this.aside);
  }

  writingBeside<Result>(work: Work<Result>): Promise<Result> {
    return readCommitted(this.beside, work);
  }

  async allowTimeFor(database: Database, rows: number): Promise<void> {
    const allowance = String(Math.ceil(STALL_MS + rows * STALL_MS_PER_ROW));
    await sql`select set_config('idle_in_transaction_session_timeout', ${allowance}, true)`.execute(database);
  }

  reading<Result>(purpose: Purpose, work: Work<Result>): Promise<Result> {
    const pool = { check: this.reader, scan: this.scans, export: this.lengthy }[purpose];
    return pool.transaction().setIsolationLevel('repeatable read').setAccessMode('read only').execute(work);
  }

  now(): RawBuilder<number> {
    return sql`(extract(epoch from statement_timestamp()) * 1000)::bigint`;
  }

  home(): RawBuilder<string> {
    // Each connection has noted its server and database. A table that is restored in place gets another oid.
    return sql`current_setting('sayso.home') || '/' || tableoid`;
  }

  given(columns: Columns, rows: readonly Row[]): RawBuilder<unknown> {
    const arrays = Object.values(columns).map((type, index) => {
      const values = rows.map((row) => row[index]);
      return type === 'text' ? sql`${values}::text[] collate "C"` : sql`${values}::bigint[]`;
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

  async close(): Promise<void> {
    this.primary.close();
    const pools = [this.reader, this.writer, this.aside, this.beside, this.scans, this.lengthy];
    await Promise.all([this.barrierPool.end(), ...pools.map((pool) => pool.destroy())]);
  }

  /** A node that stalls halfway through sending or receiving a statement is not idle, so no timeout ends it. */
  private async endStalledWriter(): Promise<void> {
    await sql`
      select pg_terminate_backend(pid) from pg_stat_activity
      where backend_xid = (select xmax from head where id = 1)
        and state = 'active' and wait_event_type = 'Client'
        and query_start < now() - ${STALL_MS} * interval '1 millisecond'
    `.execute(this.writer);
  }
}

/** Whatever the server's default: once it has the lock, the work must see what the last holder committed. */
function readCommitted<Result>(pool: Database, work: Work<Result>): Promise<Result> {
  return pool.transaction().setIsolationLevel('read committed').execute(work);
}
