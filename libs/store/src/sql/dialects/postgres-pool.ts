import { Kysely, PostgresDialect, type PostgresPool, type PostgresPoolClient } from 'kysely';
import pg from 'pg';
import Cursor from 'pg-cursor';
import { ignore, type Primary } from './postgres-primary.js';
import type { Database, Tables } from './tables.js';

export interface PoolOptions {
  readonly connections: number;
  /** For connecting, and for each statement. Without it a half-open link hangs for good. */
  readonly timeoutMs: number;
  readonly settings?: Readonly<Record<string, string>>;
  /** For a pool that runs a few statements over and over. */
  readonly prepares?: boolean;
}

// Every statement is written for an index. This keeps it so before a table has been analyzed.
const PLANNER = { enable_seqscan: 'off', enable_hashjoin: 'off', enable_mergejoin: 'off', jit: 'off' };

// Revisions, stamps and offsets all fit a double.
const types = new pg.TypeOverrides();
types.setTypeParser(pg.types.builtins.INT8, Number);

const names = new Map<string, string>();

function nameOf(statement: string): string {
  const name = names.get(statement) ?? `sayso_${names.size}`;
  names.set(statement, name);
  return name;
}

export function openPool(primary: Primary, options: PoolOptions): Database {
  const pool = connectionsTo(primary, options);
  return new Kysely<Tables>({ dialect: new PostgresDialect({ pool, cursor: Cursor }) });
}

export function connectionsTo(primary: Primary, options: PoolOptions): PostgresPool {
  const pool = new pg.Pool({
    connectionString: primary.url,
    Client: primary.Client,
    application_name: 'sayso',
    max: options.connections,
    connectionTimeoutMillis: options.timeoutMs,
    idleTimeoutMillis: 0,
    keepAlive: true,
    types,
  });
  pool.on('error', ignore);

  const configured = new WeakSet<pg.PoolClient>();
  return {
    end: () => pool.end(),
    async connect() {
      for (;;) {
        const client = await pool.connect();
        if (!configured.has(client)) await configure(client, primary, options);
        configured.add(client);
        const isCurrent = (): boolean => primary.isCurrent(client);
        if (isCurrent()) return lease(client, options, isCurrent);
        client.release(true);
      }
    },
  };
}

async function configure(
  client: pg.PoolClient,
  primary: Primary,
  { settings, timeoutMs }: PoolOptions,
): Promise<void> {
  const query = {
    text: `select (select count(set_config(key, value, false)) from json_each_text($1)),
             case current_setting('synchronous_commit') when 'off' then set_config('synchronous_commit', 'on', false) end`,
    values: [JSON.stringify({ ...PLANNER, ...settings })],
    query_timeout: timeoutMs,
  };
  try {
    await client.query(query);
    await primary.admit(client, timeoutMs);
  } catch (error) {
    client.release(true);
    throw error;
  }
}

/** Kysely would return a connection to the pool with a timed-out statement still on it. */
function lease(
  client: pg.PoolClient,
  { timeoutMs, prepares }: PoolOptions,
  isCurrent: () => boolean,
): PostgresPoolClient {
  let failure: Error | undefined;
  const run = async (text: string, values: unknown[]): Promise<pg.QueryResult> => {
    if (failure) throw failure;
    const query = { name: prepares ? nameOf(text) : undefined, text, values, query_timeout: timeoutMs };
    try {
      const result = await client.query(query);
      if (!isCurrent()) throw new Error('the URL has moved to another server');
      return result;
    } catch (error) {
      const survivable = error instanceof pg.DatabaseError && error.severity === 'ERROR';
      if (!survivable) failure = error as Error;
      throw error;
    }
  };
  return {
    query: ((statement: string | Cursor, values: unknown[] = []) =>
      typeof statement === 'string'
        ? run(statement, values)
        : client.query(statement)) as PostgresPoolClient['query'],
    release: () => client.release(failure),
  };
}
