import http, { type RequestListener } from 'node:http';
import https from 'node:https';
import type { AddressInfo } from 'node:net';
import { FastifyAdapter, type NestFastifyApplication } from '@nestjs/platform-fastify';
import type { FastifyReply } from 'fastify';
import { SaysoError } from '#api';
import { Lifetime, within } from '#engine';
import { RequestTimes } from '../common/request-times.js';
import type { Certificate } from '../common/tls.js';
import { isTracing } from '../common/tracing.js';
import { refuseConnection, sendProblem } from './respond.js';
import { routes, withSpans } from './tracing.js';

// An idle connection must outlive a load balancer's, or the balancer sends into a closed socket.
const TIMEOUTS = { requestTimeout: 60_000, headersTimeout: 20_000, keepAliveTimeout: 75_000 };

/** Other systems join these paths to a base URL that somebody has typed, with or without a slash at its end. */
const JOINED_PATH = /^\/+(?:scim|okta|ssf|access)\/[^?]*/;

const withSingleSlashes = (path: string): string => `/${path.split('/').filter(Boolean).join('/')}`;

/** Answers some requests straight on node:http. */
export interface Shortcut {
  matches(request: http.IncomingMessage): boolean;
  handle(request: http.IncomingMessage, response: http.ServerResponse): Promise<void>;
}

/** Fastify for Nest, with a shortcut in front of it. */
export class HttpServer {
  readonly adapter: FastifyAdapter;
  private readonly server: http.Server;
  private toFastify: RequestListener | undefined;

  constructor(private readonly certificate: Certificate | undefined) {
    this.server = certificate
      ? https.createServer({ ...TIMEOUTS, ...certificate })
      : http.createServer(TIMEOUTS);
    this.adapter = new FastifyAdapter({
      serverFactory: (handler: RequestListener) => {
        this.toFastify = handler;
        return this.server;
      },
      frameworkErrors: (_error: unknown, _request: unknown, reply: FastifyReply) =>
        sendProblem(reply.hijack().raw, new SaysoError('invalid_request', 'the URL is malformed')),
      clientErrorHandler: refuseConnection,
      return503OnClosing: false,
      routerOptions: { maxParamLength: 512 },
      rewriteUrl: ({ url = '/' }: http.IncomingMessage) => url.replace(JOINED_PATH, withSingleSlashes),
    });
  }

  async prepare(app: NestFastifyApplication, shortcut: Shortcut): Promise<void> {
    const [times, { signal }] = [app.get(RequestTimes), app.get(Lifetime)];
    const fastify = this.adapter.getInstance();
    fastify.removeAllContentTypeParsers();
    fastify.addContentTypeParser('*', (_request, _payload, done) => done(null));
    fastify.addHook('onResponse', (request, reply, done) => {
      const route = request.routeOptions.url ? `${request.method} ${request.routeOptions.url}` : 'unknown';
      times.observe(route, reply.statusCode, reply.elapsedTime);
      done();
    });
    if (isTracing()) {
      fastify.addHook('onRequest', ({ raw, routeOptions: { url } }, _reply, done) => {
        if (url) routes.set(raw, url);
        done();
      });
    }
    await app.init();
    await fastify.ready();

    let stopping = false;
    signal.addEventListener('abort', () => (stopping = true));
    const dispatch: RequestListener = (request, response) => {
      if (stopping) response.shouldKeepAlive = false;
      if (shortcut.matches(request)) void shortcut.handle(request, response);
      else this.toFastify?.(request, response);
    };
    this.server.on('request', isTracing() ? withSpans(dispatch) : dispatch);
  }

  /** Returns the base URL. */
  async listen(host: string, port: number): Promise<string> {
    await new Promise<void>((resolve, reject) =>
      this.server.once('error', reject).listen(port, host, resolve),
    );
    return `${this.certificate ? 'https' : 'http'}://${authorityOf(host, (this.server.address() as AddressInfo).port)}`;
  }

  /** Takes no new connection, and lets requests in progress finish within `graceMs`. */
  async close(graceMs: number): Promise<void> {
    const sweeper = setInterval(() => this.server.closeIdleConnections(), 50);
    await within(graceMs, new Promise((resolve) => this.server.close(resolve)), undefined);
    clearInterval(sweeper);
    this.server.closeAllConnections();
  }
}

export function authorityOf(host: string, port: number): string {
  return host.includes(':') ? `[${host}]:${port}` : `${host}:${port}`;
}
