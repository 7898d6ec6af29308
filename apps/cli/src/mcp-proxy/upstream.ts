import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import {
  Client,
  ProtocolError,
  StreamableHTTPClientTransport,
  type Transport,
} from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { resultWithout } from '#client/enforcement';
import { rootMessageOf } from '#client/http';
import type { Log } from '#server/shared';
import { VERSION } from '../version.js';
import type { Config } from './config.js';
import { type Credentials, credentialsOf } from './credentials.js';

/** The server failed, or could not be reached. The cause is for the log alone. */
export class UpstreamError extends Error {}

interface Connection {
  readonly client: Client;
  readonly opened: Promise<void>;
  requests: number;
}

/** A longer message ends the SDK's connection, and with it every caller's call. */
const LONGEST_STDIO_MESSAGE = 128 * 2 ** 20;

/** The connection that all callers share. Nothing that comes through it holds the server's key. */
export class Upstream {
  private readonly credentials: Credentials;
  private current: Connection | undefined;

  constructor(
    private readonly server: Config['server'],
    private readonly log: Log,
  ) {
    this.credentials = credentialsOf(server);
  }

  async connect(): Promise<void> {
    await (this.current ??= this.open()).opened.catch((error: unknown) => {
      throw new Error(`cannot connect to the MCP server: ${this.redacted(rootMessageOf(error))}`);
    });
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
    await this.current?.client.close();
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
        requestInit: { headers: values, redirect: 'error' },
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
