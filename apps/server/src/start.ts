import 'reflect-metadata';
import { NestFactory } from '@nestjs/core';
import type { NestFastifyApplication } from '@nestjs/platform-fastify';
import { messageOf } from '#api';
import { RedisLink, SharedLevel } from '#cache';
import { Engine, type Feed, type Log, SYSTEM_CLOCK, within } from '#engine';
import type { KafkaSink } from '#kafka';
import { Trouble } from '#log';
import {
  accessOf,
  createLog,
  type Flags,
  labelOf,
  logWritten,
  readSettings,
  type Settings,
  unknownAmong,
  variablesIn,
} from '#settings';
import { SqlStore } from '#store';
import { CheckRoute } from './api/checks/check-route.js';
import { AppModule, type Node } from './app.module.js';
import { adminKeyOf } from './ops/admin-key.js';
import { mapperOf } from './ops/mapper.js';
import { Prometheus } from './ops/metrics.js';
import { RequestTimes } from './transport/common/request-times.js';
import { certificateOf } from './transport/common/tls.js';
import { GrpcServer } from './transport/grpc/grpc-server.js';
import { HttpServer } from './transport/http/http-server.js';

export interface RunningNode {
  readonly url: string;
  readonly grpcAddress: string;
  /** Takes no new request, finishes those in progress, and closes everything. */
  stop(): Promise<void>;
}

/** What to undo on a stop or a failed start, last first. */
type Closers = (() => unknown)[];

const GRACE_MS = 10_000;
/** The log may hold audit entries that the store did not take, but nobody may be reading it. */
const LOG_WAIT_MS = 5000;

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
    const addresses = await serve(await open(settings, log, closers), closers);
    log.info(addresses, 'listening');
    let stopping: Promise<void> | undefined;
    return { ...addresses, stop: () => (stopping ??= close().then(() => log.info('stopped'))) };
  } catch (error) {
    await close();
    throw error;
  }
}

async function open(settings: Settings, log: Log, closers: Closers): Promise<Node> {
  const { databaseUrl, dataDir, redisUrl } = settings;
  const store = await SqlStore.open(databaseUrl ? { databaseUrl } : { dataDir }).catch(
    blame(databaseUrl ? 'databaseUrl' : 'dataDir'),
  );
  closers.push(() => store.close());

  const redis = redisUrl ? await RedisLink.create(redisUrl).catch(blame('redisUrl')) : undefined;
  if (redis) {
    closers.push(() => redis.close());
    const trouble = new Trouble(log, { began: 'going on without Redis', ended: 'Redis is back' });
    await redis.on('problem', (problem) => trouble.set(problem)).connect();
  }

  const feed = await feedOf(settings);
  closers.push(() => feed?.close());
  const auditSink = await sinkOf(settings);
  closers.push(() => auditSink?.close());
  const metrics = new Prometheus();
  const engine = new Engine({
    settings: { ...settings, adminKey: await adminKeyOf(settings) },
    ...{
      store,
      auditStore: store,
      feed,
      auditSink,
      mapper: await mapperOf(settings),
      clock: SYSTEM_CLOCK,
      log,
      metrics,
    },
    ...{ sharedCache: redis && new SharedLevel(redis), peers: redis },
  });
  closers.push(() => engine.close().then(() => within(LOG_WAIT_MS, logWritten(), undefined)));
  metrics.observeCache(engine.cache);
  return { settings, log, metrics, store, redis, engine };
}

/** Kafka's client is loaded only by a node that has brokers. */
async function feedOf(settings: Settings): Promise<Feed | undefined> {
  if (!settings.kafkaBrokers) return undefined;
  const { Kafka } = await import('#kafka');
  return new Kafka(accessOf(settings), [
    ...settings.kafkaTopics.map((topic) => ({ topic, bulk: false })),
    ...(settings.kafkaBulkTopics ?? []).map((topic) => ({ topic, bulk: true })),
  ]);
}

async function sinkOf(settings: Settings): Promise<KafkaSink | undefined> {
  if (!settings.auditTopic) return undefined;
  return new (await import('#kafka')).KafkaSink(accessOf(settings), settings.auditTopic);
}

async function serve(node: Node, closers: Closers): Promise<Omit<RunningNode, 'stop'>> {
  const { settings, log, engine } = node;
  const { host, httpPort, grpcPort } = settings;
  const certificate = certificateOf(settings);
  const http = new HttpServer(certificate);
  // Nest's own messages are about its wiring, and its start-up errors are thrown as well.
  const debug = (message: unknown): void => log.debug(String(message));
  // eslint-disable-next-line @typescript-eslint/no-unsafe-class-instance-assignment -- Nest declares its options as a class.
  const app = await NestFactory.create<NestFastifyApplication>(AppModule.over(node), http.adapter, {
    logger: { log: debug, warn: debug, error: debug },
    bodyParser: false,
    abortOnError: false,
  });
  closers.push(() => app.close());
  const grpc = new GrpcServer({ host, port: grpcPort, certificate, log, times: app.get(RequestTimes) });
  closers.push(() => Promise.all([engine.lifetime.end(), http.close(GRACE_MS), grpc.drain(GRACE_MS)]));

  await http.prepare(app, app.get(CheckRoute));
  await engine.start();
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
