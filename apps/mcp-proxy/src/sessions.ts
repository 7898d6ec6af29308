import type { Client } from '@modelcontextprotocol/client';
import type { Log } from '#log';
import type { Config } from './config.js';
import { type Credentials, credentialsOf } from './credentials.js';
import { Upstream, UpstreamError } from './upstream.js';

interface Session {
  readonly upstream: Upstream;
  requests: number;
  idling?: NodeJS.Timeout;
}

const IDLE_MS = 15 * 60_000;
const MAX_PROCESSES = 32;
const MAX_CONNECTIONS = 1000;

/** Invariant: no session with the server carries the calls of two people, since a server may keep what a call opened. */
export class Sessions {
  /** Asked only what the server offers. */
  readonly catalog: Upstream;
  private readonly credentials: Credentials;
  /** By principal, the least recently used first. */
  private readonly open = new Map<string, Session>();

  constructor(
    private readonly server: Config['server'],
    private readonly log: Log,
  ) {
    this.credentials = credentialsOf(server);
    this.catalog = new Upstream(server, this.credentials, log);
  }

  async ask<Result>(
    principal: string,
    request: (client: Client) => Promise<Result>,
    signal: AbortSignal,
  ): Promise<Result> {
    if (this.server.shareStateBetweenPeople) return this.catalog.ask(request, signal);
    const session = this.open.get(principal) ?? this.start();
    this.open.delete(principal);
    this.open.set(principal, session);
    clearTimeout(session.idling);
    session.requests++;
    try {
      return await session.upstream.ask(request, signal);
    } finally {
      if (--session.requests === 0)
        session.idling = setTimeout(() => void this.end(principal), IDLE_MS).unref();
    }
  }

  async close(): Promise<void> {
    await Promise.all([
      this.catalog.close(),
      ...[...this.open.keys()].map((principal) => this.end(principal)),
    ]);
  }

  private start(): Session {
    const { url, maxSessions = url ? MAX_CONNECTIONS : MAX_PROCESSES } = this.server;
    if (this.open.size >= maxSessions) {
      const [idle] = [...this.open].find(([, { requests }]) => requests === 0) ?? [];
      if (idle === undefined)
        throw new UpstreamError('Too many people are using this server. The call was not carried out.');
      void this.end(idle);
    }
    return { upstream: new Upstream(this.server, this.credentials, this.log), requests: 0 };
  }

  private async end(principal: string): Promise<void> {
    const session = this.open.get(principal);
    this.open.delete(principal);
    clearTimeout(session?.idling);
    await session?.upstream.close().catch(() => undefined);
  }
}
