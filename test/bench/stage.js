import { runSql } from '../servers/database.js';
import { createDatabase, createTopic, startKafka, startPostgres, startRedis } from '../servers/index.js';
import { install } from '../servers/install.js';
import { kafkaClients } from '../support/kafka.js';
import { progress } from './report.js';

const SERVERS = { postgres: startRoomyPostgres, kafka: startKafka, redis: startRedis };

/** Every system's data fits in its buffers, and no load's log forces a checkpoint. */
async function startRoomyPostgres() {
  const postgres = await startPostgres();
  await runSql(
    postgres.url,
    "ALTER SYSTEM SET shared_buffers = '1GB'",
    "ALTER SYSTEM SET max_wal_size = '8GB'",
  );
  await postgres.restart();
  return postgres;
}

/** Gives the planner its statistics, and does now what PostgreSQL would do during someone's round. */
export const settle = (databaseUrl) => runSql(databaseUrl, 'VACUUM ANALYZE', 'CHECKPOINT');

/** What the sections of a run share. Each part starts when it is first asked for. */
export class Stage {
  #shared = new Map();
  #undoings = [];
  #sectionUndoings = [];

  constructor(options) {
    this.options = options;
  }

  /** What `make` gave the first time that this name was asked for. */
  once(name, make) {
    if (!this.#shared.has(name)) this.#shared.set(name, make());
    return this.#shared.get(name);
  }

  /** Runs `undo` when the run ends, before whatever was registered earlier. */
  defer(undo) {
    this.#undoings.push(undo);
  }

  /** Runs `undo` when the current section ends, even in failure. */
  afterSection(undo) {
    this.#sectionUndoings.push(undo);
  }

  async endSection() {
    for (const undo of this.#sectionUndoings.splice(0).reverse()) await undo();
  }

  async close() {
    for (const undo of this.#undoings.splice(0).reverse()) await undo();
  }

  /** @param {keyof typeof SERVERS} name */
  server(name) {
    return this.once(name, async () => {
      await install([name]);
      progress(`Starting ${name}`);
      const server = await SERVERS[name]();
      this.defer(server.stop);
      return server;
    });
  }

  /** The URL of a new database on the one PostgreSQL server. */
  async database() {
    return (await createDatabase((await this.server('postgres')).url)).url;
  }

  /** A topic for one section: the settings of a node that consumes it, and a producer that waits for all replicas. */
  async feed() {
    const { brokers } = await this.server('kafka');
    const topic = await createTopic({ brokers, partitions: 3 });
    const clients = kafkaClients(brokers);
    this.afterSection(clients.close);
    const producer = await clients.producer();
    return {
      env: { SAYSO_KAFKA_BROKERS: brokers.join(','), SAYSO_KAFKA_TOPICS: topic },
      publish: (events) =>
        producer.send({ topic, messages: events.map((event) => ({ value: JSON.stringify(event) })) }),
    };
  }
}
