import 'reflect-metadata';
import { NestFactory } from '@nestjs/core';
import type { NestFastifyApplication } from '@nestjs/platform-fastify';
import { FactCache, RedisLink, SharedLevel } from '#cache';
import { messageOf } from '#core';
import { Store } from '#store';
import { AppModule } from './app.module.js';
import { Consumer } from './feed/consumer.js';
import { GrpcServer } from './grpc/grpc-server.js';
import { HttpServer } from './http/http-server.js';
import { Lifetime } from './platform/lifetime.js';
import { Condition, createLog, type Log, nestLogger } from './platform/log.js';
import { Metrics } from './platform/metrics.js';
import type { Platform } from './platform/platform.module.js';
import { certificateOf } from './platform/tls.js';
import { unknownAmong, variablesIn } from './settings/environment.js';
import { type Flags, labelOf, readSettings, type Settings } from './settings/settings.js';

export interface RunningNode {
  readonly url: string;
  readonly grpcAddress: string;
  /** Takes no new request, finishes those in progress, and closes everything. */
  stop(): Promise<void>;
}

/** What to undo on a stop or a failed start, last first. */
type Closers = (() => unknown)[];

const GRACE_MS = 10_000;

/** Starts a node. If it cannot, it leaves nothing open and rejects with a message fit for one line. */
export async function start(flags: Flags = {}, environment = process.env): Promise<RunningNode> {
  const settings = readSettings(flags, environment);
  const log = await createLog(settings);
  for (const variable of unknownAmong(variablesIn(environment)))
    log.warn({ variable }, 'ignored a variable that is not a setting');
  const closers: Closers = [];
  const close = async (): Promise<void> => {
    for (const closer of closers.toReversed()) await closer();
  };
  try {
    const addresses = await serve(await openPlatform(settings, log, closers), closers);
    log.info(addresses, 'listening');
    let stopping: Promise<void> | undefined;
    return { ...addresses, stop: () => (stopping ??= close().then(() => log.info('stopped'))) };
  } catch (error) {
    await close();
    throw error;
  }
}

async function openPlatform(settings: Settings, log: Log, closers: Closers): Promise<Platform> {
  const { databaseUrl, dataDir, redisUrl, cacheMb } = settings;
  const store = await Store.open(databaseUrl ? { databaseUrl } : { dataDir }).catch(
    blame(databaseUrl ? 'databaseUrl' : 'dataDir'),
  );
  closers.push(() => store.close());

  const redis = redisUrl ? await RedisLink.create(redisUrl).catch(blame('redisUrl')) : undefined;
  if (redis) {
    closers.push(() => redis.close());
    const trouble = new Condition(log, { began: 'going on without Redis', ended: 'Redis is back' });
    await redis.on('problem', (problem) => trouble.set(problem)).connect();
  }

  const maxBytes = Math.ceil(cacheMb * 1024 * 1024);
  const cache = new FactCache(store, { maxBytes, shared: redis && new SharedLevel(redis) });
  await cache.catchUp();
  return { settings, log, store, cache, redis };
}

async function serve(platform: Platform, closers: Closers): Promise<Omit<RunningNode, 'stop'>> {
  const { settings, log } = platform;
  const { host, httpPort, grpcPort } = settings;
  const certificate = certificateOf(settings);
  const http = new HttpServer(certificate);
  // eslint-disable-next-line @typescript-eslint/no-unsafe-class-instance-assignment -- Nest declares its options as a class.
  const app = await NestFactory.create<NestFastifyApplication>(AppModule.over(platform), http.adapter, {
    logger: nestLogger(log),
    bodyParser: false,
    abortOnError: false,
  });
  closers.push(() => app.close());
  const grpc = new GrpcServer({ host, port: grpcPort, certificate, log, metrics: app.get(Metrics) });
  // The consumer is closed with the app, so it outlasts the reads that wait for it.
  closers.push(() => Promise.all([app.get(Lifetime).end(), http.close(GRACE_MS), grpc.drain(GRACE_MS)]));

  await http.prepare(app);
  const consumer = app.get(Consumer);
  if (consumer.enabled) await app.connectMicroservice({ strategy: consumer }).listen();
  const url = await http.listen(host, httpPort).catch(blame('host', 'httpPort'));
  await app
    .connectMicroservice({ strategy: grpc }, { inheritAppConfig: true })
    .listen()
    .catch(blame('host', 'grpcPort'));
  return { url, grpcAddress: grpc.address };
}

function blame(...settings: (keyof Settings)[]): (cause: unknown) => never {
  return (cause) => {
    throw new Error(`${settings.map(labelOf).join(' and ')}: ${messageOf(cause)}`, { cause });
  };
}
