import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  Client,
  ProtocolError,
  StreamableHTTPClientTransport,
  type Transport,
} from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { resultWithout } from '#client/enforcement';
import { rootMessageOf } from '#client/http';
import type { Log } from '#log';
import { VERSION } from '#settings/version';
import type { Config } from './config.js';
import type { Credentials } from './credentials.js';

/** The server failed, or could not be reached. The cause is for the log alone. */
export class UpstreamError extends Error {}

interface Connection {
  readonly client: Client;
  readonly opened: Promise<void>;
  requests: number;
}

/** A longer message ends the SDK's connection, and with it every call on it. */
const LONGEST_STDIO_MESSAGE = 128 * 2 ** 20;
const GOODBYE_MS = 1000;

/** One session with the server: for a command, one process. Nothing that comes through it holds the server's key. */
export class Upstream {
  /** What the server tells a model about itself. */
  instructions: string | undefined;
  private current: Connection | undefined;

  constructor(
    private readonly server: Config['server'],
    private readonly credentials: Credentials,
    private readonly log: Log,
  ) {}

  async connect(): Promise<void> {
    const { client, opened } = (this.current ??= this.open());
    await opened.catch((error: unknown) => {
      throw new Error(`cannot connect to the MCP server: ${this.redacted(rootMessageOf(error))}`);
    });
    this.instructions = this.redacted(client.getInstructions());
  }

  /** Connects again if the last connection was lost. It never repeats a request. */
  async ask<Result>(request: (client: Client) => Promise<Result>, signal?: AbortSignal): Promise<Result> {
    const connection = (this.current ??= this.open());
    connection.requests++;
    try {
      await connection.opened;
      return this.redacted(await request(connection.client));
    } catch (error) {
      signal?.throwIfAborted();
      if (error instanceof ProtocolError)
        throw new ProtocolError(error.code, this.redacted(error.message), this.redacted(error.data));
      this.log.warn({ problem: this.redacted(rootMessageOf(error)) }, 'the MCP server did not answer');
      // Nothing else tells that a session on HTTP is over. The calls that run on it are left to finish.
      if (this.server.url) this.retire(connection);
      throw new UpstreamError(
        'The server behind this proxy did not answer. The call may have been carried out.',
      );
    } finally {
      if (--connection.requests === 0 && connection !== this.current)
        void connection.client.close().catch(() => undefined);
    }
  }

  async close(): Promise<void> {
    const client = this.current?.client;
    // The server would otherwise keep the session's state.
    if (client?.transport instanceof StreamableHTTPClientTransport) {
      await Promise.race([
        client.transport.terminateSession().catch(() => undefined),
        sleep(GOODBYE_MS, undefined, { ref: false }),
      ]);
    }
    await client?.close();
  }

  private open(): Connection {
    const client = new Client(
      { name: 'sayso-mcp-proxy', version: VERSION },
      { versionNegotiation: { mode: 'auto' } },
    );
    const connection = { client, opened: client.connect(this.transport()), requests: 0 };
    const retire = (): void => this.retire(connection);
    connection.opened.then(() => (client.onclose = retire), retire);
    return connection;
  }

  private retire(connection: Connection): void {
    if (this.current === connection) this.current = undefined;
  }

  private transport(): Transport {
    const [{ url, command = '', args }, { values }] = [this.server, this.credentials];
    if (url !== undefined) {
      return new StreamableHTTPClientTransport(new URL(url), {
        // With `error`, Node's fetch stops heeding its signal once garbage is collected, so a revoked call would go on.
        requestInit: { headers: values, redirect: 'manual' },
      });
    }
    const transport = new StdioClientTransport({
      command,
      args,
      env: values,
      stderr: 'pipe',
      maxBufferSize: LONGEST_STDIO_MESSAGE,
    });
    createInterface(transport.stderr as Readable).on('line', (line) =>
      this.log.info({ line: this.redacted(line) }, 'the MCP server says'),
    );
    return transport;
  }

  private redacted<Value>(value: Value): Value {
    return resultWithout(this.credentials.secrets, value);
  }
}
