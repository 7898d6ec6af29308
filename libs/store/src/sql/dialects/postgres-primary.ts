import pg from 'pg';

/** How long a node may go on with a server that its URL has left. */
const FOLLOW_EVERY_MS = 1000;
const PROBE_TIMEOUT_MS = 2000;

/** One running server, and the database on it. */
interface Server {
  readonly standby: boolean;
  /** Shared by a primary and its standbys. */
  readonly system: string;
  /** Grows with each promotion. */
  readonly timeline: string;
  readonly name: string;
}

interface Connection {
  readonly openedAt: number;
  readonly cut: () => void;
  /** Its name, once that is known. */
  server?: string;
}

// Aurora refuses to name its WAL. Its instances share their storage, so a failover there loses no commit.
const IDENTIFY = `
  select standby, system, timeline,
    set_config('sayso.home', concat_ws('/', system, timeline, oid), false)
      || '/' || extract(epoch from pg_postmaster_start_time()) as name
  from (select system_identifier::text as system, pg_is_in_recovery() as standby from pg_control_system()) as server,
    lateral (
      select case
        when to_regproc('aurora_version') is not null then ''
        when not standby then left(pg_walfile_name(pg_current_wal_lsn()), 8)
      end as timeline
    ) as wal,
    pg_database
  where datname = current_database()`;

export const ignore = (): void => undefined;

/**
 * The one server that all of a node's connections are on: where its URL last led. A replaced primary may stay up
 * and keep its connections, so the URL is tried anew all the time.
 */
export class Primary {
  /** For the pools, so that this knows each connection from its start. */
  readonly Client: new (config?: pg.ClientConfig) => pg.Client;
  private readonly connections = new Map<pg.ClientBase, Connection>();
  private readonly timer = setInterval(() => void this.probe(), FOLLOW_EVERY_MS).unref();
  private current: Server | undefined;

  constructor(readonly url: string) {
    const { connections } = this;
    this.Client = class extends pg.Client {
      constructor(config?: pg.ClientConfig) {
        super(config);
        connections.set(this, { openedAt: performance.now(), cut: () => this.connection.stream.destroy() });
        // An unheard `error` ends the process. The failure also reaches whoever uses the connection next.
        this.on('error', ignore).on('end', () => connections.delete(this));
      }
    };
  }

  /** Makes a new connection's server the current one. Rejects if it must not be used. */
  async admit(client: pg.ClientBase, timeoutMs: number): Promise<void> {
    const query = { text: IDENTIFY, query_timeout: timeoutMs };
    const server = (await client.query<Server>(query)).rows[0] as Server;
    if (server.standby)
      throw new Error('the server is a standby, which may be behind; connect to the primary');
    const { current } = this;
    if (server.system === current?.system && server.timeline < current.timeline) {
      throw new Error(
        'the server is a primary that was replaced; restart this node if it is to be used again',
      );
    }
    const connection = this.connections.get(client);
    if (connection) connection.server = server.name;
    this.current = server;
    if (current && current.name !== server.name) this.cutOthers();
  }

  isCurrent(client: pg.ClientBase): boolean {
    return this.current !== undefined && this.connections.get(client)?.server === this.current.name;
  }

  close(): void {
    clearInterval(this.timer);
  }

  /** Work that waits for a server that is gone would keep this node from telling the new one what it has lost. */
  private cutOthers(): void {
    for (const [client, { server, openedAt, cut }] of this.connections) {
      const mayBeOnItsWay = server === undefined && performance.now() - openedAt < FOLLOW_EVERY_MS;
      if (!mayBeOnItsWay && !this.isCurrent(client)) cut();
    }
  }

  private async probe(): Promise<void> {
    const client = new this.Client({
      connectionString: this.url,
      application_name: 'sayso',
      connectionTimeoutMillis: PROBE_TIMEOUT_MS,
    });
    // A URL that leads to no primary is no reason to leave the one in use.
    await client
      .connect()
      .then(() => this.admit(client, PROBE_TIMEOUT_MS))
      .catch(ignore);
    await client.end().catch(ignore);
  }
}
