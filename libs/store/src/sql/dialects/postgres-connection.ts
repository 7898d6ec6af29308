import {
  type CompiledQuery,
  type DatabaseConnection,
  type Driver,
  Kysely,
  PostgresAdapter,
  PostgresIntrospector,
  PostgresQueryCompiler,
  type QueryResult,
} from 'kysely';
import pg from 'pg';
import { ignore } from './postgres-primary.js';
import type { Database, Tables } from './tables.js';

/** The server keeps a plan for each, on each connection that has run it. */
const MAX_PREPARED = 500;

const names = new Map<string, string>();
const seenOnce = new Set<string>();

/** A statement is prepared from its second run on, so that those whose text varies take no room. */
function nameOf(text: string): string | undefined {
  if (names.has(text) || names.size >= MAX_PREPARED) return names.get(text);
  if (seenOnce.delete(text)) return names.set(text, `sayso_${names.size}`).get(text);
  if (seenOnce.size >= MAX_PREPARED) seenOnce.clear();
  seenOnce.add(text);
  return undefined;
}

/**
 * A connection, from when it leaves its pool until it is released. It sends each statement without waiting for the
 * one before, so statements that are asked for together take one round trip. They run in the order asked.
 */
export class Connection implements DatabaseConnection {
  private failure: Error | undefined;
  /** What a transaction still asks for after its end must neither commit by itself nor reach the next one. */
  private hasEnded = false;
  private cursors = 0;

  constructor(
    private readonly client: pg.PoolClient,
    private readonly timeoutMs: number,
    private readonly isCurrent: () => boolean,
  ) {}

  async query<Row>(text: string, values: readonly unknown[] = []): Promise<pg.QueryResult<Row & object>> {
    if (this.failure) throw this.failure;
    if (this.hasEnded) throw new Error('the transaction has ended');
    const { stream } = this.client.connection;
    if (stream.writableCorked === 0) {
      stream.cork();
      process.nextTick(() => stream.uncork());
    }
    // A prepared fetch would keep the columns of the first cursor that had its name.
    const name = text.startsWith('fetch') ? undefined : nameOf(text);
    const query = { name, text, values: values as unknown[], query_timeout: this.timeoutMs };
    try {
      const result = await this.client.query<Row & object>(query);
      if (!this.isCurrent()) throw new Error('the URL has moved to another server');
      return result;
    } catch (error) {
      const isSurvivable = error instanceof pg.DatabaseError && error.severity === 'ERROR';
      if (!isSurvivable) this.failure ??= error as Error;
      throw error;
    }
  }

  /** The server takes the commit of a transaction that has failed for a rollback, and reports no error. */
  async commit(): Promise<void> {
    if ((await this.query('commit')).command !== 'COMMIT') throw new Error('the transaction was rolled back');
  }

  async rollBack(): Promise<void> {
    const rollingBack = this.query('rollback');
    this.hasEnded = true;
    await rollingBack.catch(ignore);
  }

  async executeQuery<Row>({ sql, parameters }: CompiledQuery): Promise<QueryResult<Row>> {
    const { command, rowCount, rows } = await this.query<Row>(sql, parameters);
    return command === 'SELECT' ? { rows } : { rows, numAffectedRows: BigInt(rowCount ?? 0) };
  }

  /** Only within a transaction, whose end closes the cursor. */
  async *streamQuery<Row>(
    { sql, parameters }: CompiledQuery,
    size = 1000,
  ): AsyncIterableIterator<QueryResult<Row>> {
    const cursor = `rows_${this.cursors++}`;
    const fetch = (): Promise<pg.QueryResult<Row & object>> => this.query(`fetch ${size} from ${cursor}`);
    let [, { rows }] = await Promise.all([
      this.query(`declare ${cursor} no scroll cursor for ${sql}`, parameters),
      fetch(),
    ]);
    for (; rows.length === size; { rows } = await fetch()) yield { rows };
    yield { rows };
  }

  /** One that has failed may still have a statement on it, and is closed. */
  release(): void {
    this.client.release(this.failure);
    this.hasEnded = true;
  }
}

/** Kysely, for its statements only: transactions are begun and ended by the dialect. */
export function databaseOn(
  source: Pick<Driver, 'acquireConnection'> & Partial<Pick<Driver, 'releaseConnection'>>,
): Database {
  const nothing = (): Promise<void> => Promise.resolve();
  const refuse = (): Promise<void> => Promise.reject(new TypeError('Ask the dialect for a transaction'));
  const driver: Driver = {
    ...{ init: nothing, destroy: nothing, releaseConnection: nothing },
    ...{ beginTransaction: refuse, commitTransaction: refuse, rollbackTransaction: refuse },
    ...source,
  };
  return new Kysely<Tables>({
    dialect: {
      createDriver: () => driver,
      createAdapter: () => new PostgresAdapter(),
      createQueryCompiler: () => new PostgresQueryCompiler(),
      createIntrospector: (database) => new PostgresIntrospector(database),
    },
  });
}
