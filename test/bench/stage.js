import { createDatabase, createTopic, startKafka, startPostgres, startRedis } from '../servers/index.js';
import { install } from '../servers/install.js';
import { kafkaClients } from '../support/kafka.js';
import { progress } from './report.js';

const SERVERS = { postgres: startPostgres, kafka: startKafka, redis: startRedis };

/** What the sections of a run share. Each part starts when it is first asked for. */
export class Stage {
  #shared = new Map();
  #undoings = [];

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

  /** A new topic: the settings of a node that consumes it, and a producer that waits for all replicas. */
  async feed() {
    const { brokers } = await this.server('kafka');
    const topic = await createTopic({ brokers, partitions: 3 });
    const clients = kafkaClients(brokers);
    this.defer(clients.close);
    const producer = await clients.producer();
    return {
      env: { SAYSO_KAFKA_BROKERS: brokers.join(','), SAYSO_KAFKA_TOPICS: topic },
      publish: (events) =>
        producer.send({ topic, messages: events.map((event) => ({ value: JSON.stringify(event) })) }),
    };
  }
}
