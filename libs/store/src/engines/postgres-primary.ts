import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';

/** How long a node may go on with a server that its URL has left. */
export const FOLLOW_EVERY_MS = 1000;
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

const IDENTIFY = `
  select standby, system, timeline,
    set_config('sayso.home', concat_ws('/', system, timeline, oid), false)
      || '/' || extract(epoch from pg_postmaster_start_time()) as name
  from (select system_identifier::text as system, pg_is_in_recovery() as standby from pg_control_system()) as server,
    lateral (select case when not standby then left(pg_walfile_name(pg_current_wal_lsn()), 8) end as timeline) as wal,
    pg_database
  where datname = current_database()`;

export const ignore = (): void => undefined;

/**
 * The one server that all of a node's connections are on: where its URL last led. A replaced primary may stay up
 * and keep its connections, so the URL is tried anew all the time.
 */
export class Primary {
  private readonly closing = new AbortController();
  private current: Server | undefined;

  constructor(readonly url: string) {
    void this.follow();
  }

  /** Names the server of a new connection, which becomes the current one. Rejects if it must not be used. */
  async admit(client: pg.ClientBase, timeoutMs: number): Promise<string> {
    const query = { text: IDENTIFY, query_timeout: timeoutMs };
    const server = (await client.query<Server>(query)).rows[0] as Server;
    if (server.standby)
      throw new Error('the server is a standby, which may be behind; connect to the primary');
    if (server.system === this.current?.system && server.timeline < this.current.timeline) {
      throw new Error(
        'the server is a primary that was replaced; restart this node if it is to be used again',
      );
    }
    this.current = server;
    return server.name;
  }

  isCurrent(name: string | undefined): boolean {
    return name === this.current?.name;
  }

  close(): void {
    this.closing.abort();
  }

  private async follow(): Promise<void> {
    const { signal } = this.closing;
    while (await sleep(FOLLOW_EVERY_MS, true, { signal, ref: false }).catch(ignore)) {
      const client = new pg.Client({
        connectionString: this.url,
        application_name: 'sayso',
        connectionTimeoutMillis: PROBE_TIMEOUT_MS,
      });
      // A URL that leads to no primary is no reason to leave the one in use.
      await client
        .on('error', ignore)
        .connect()
        .then(() => this.admit(client, PROBE_TIMEOUT_MS))
        .catch(ignore);
      client.end().catch(ignore);
    }
  }
}
