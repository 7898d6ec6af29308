import pg from 'pg';
import { Connection, databaseOn } from './postgres-connection.js';
import { ignore, type Primary } from './postgres-primary.js';
import type { Database } from './tables.js';

export interface PoolOptions {
  readonly connections: number;
  /** For connecting, and for each statement. Without it a half-open link hangs for good. */
  readonly timeoutMs: number;
  readonly settings?: Readonly<Record<string, string>>;
}

// Every statement is written for an index. This keeps it so before a table has been analyzed.
const PLANNER = {
  enable_seqscan: 'off',
  enable_bitmapscan: 'off',
  enable_hashjoin: 'off',
  enable_mergejoin: 'off',
  jit: 'off',
};

// Revisions, stamps and offsets all fit a double.
const types = new pg.TypeOverrides();
types.setTypeParser(pg.types.builtins.INT8, Number);

export class Pool {
  /** Each statement on it is a transaction of its own. */
  readonly database: Database;
  private readonly pool: pg.Pool;
  private readonly configured = new WeakSet<pg.PoolClient>();

  constructor(
    private readonly primary: Primary,
    private readonly options: PoolOptions,
  ) {
    this.pool = new pg.Pool({
      connectionString: primary.url,
      Client: primary.Client,
      application_name: 'sayso',
      max: options.connections,
      connectionTimeoutMillis: options.timeoutMs,
      idleTimeoutMillis: 0,
      keepAlive: true,
      pipeline: true,
      types,
    }).on('error', ignore);
    this.database = databaseOn({
      acquireConnection: () => this.connect(),
      releaseConnection: (connection) => {
        if (connection instanceof Connection) connection.release();
        return Promise.resolve();
      },
    });
  }

  async connect(): Promise<Connection> {
    const { primary, options, configured } = this;
    for (;;) {
      const client = await this.pool.connect();
      if (!configured.has(client)) await configure(client, primary, options);
      configured.add(client);
      const isCurrent = (): boolean => primary.isCurrent(client);
      if (isCurrent()) return new Connection(client, options.timeoutMs, isCurrent);
      client.release(true);
    }
  }

  /** `work` begins and commits the transaction. If it fails, that is rolled back. */
  async transaction<Result>(
    work: (connection: Connection, database: Database) => Promise<Result>,
  ): Promise<Result> {
    const connection = await this.connect();
    try {
      return await work(connection, databaseOn({ acquireConnection: () => Promise.resolve(connection) }));
    } catch (error) {
      await connection.rollBack();
      throw error;
    } finally {
      connection.release();
    }
  }

  end(): Promise<void> {
    return this.pool.end();
  }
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
