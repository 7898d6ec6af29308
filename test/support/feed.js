import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, expect } from '@jest/globals';
import { createDatabase, createTopic, testServers } from '../servers/index.js';
import { apiOf } from './api.js';
import { read } from './grants.js';
import { kafkaClients, recordOf } from './kafka.js';
import { startNode } from './node.js';

const undoings = [];

afterEach(async () => {
  for (const undo of undoings.splice(0).reverse()) await undo();
});

/** Runs `undo` when the test ends, before whatever was registered earlier. */
export const afterTest = (undo) => void undoings.push(undo);

/** A folder that lasts for one test. */
export async function scratchFolder() {
  const folder = await mkdtemp(join(tmpdir(), 'sayso-test-'));
  afterTest(() => rm(folder, { recursive: true, force: true }));
  return folder;
}

/**
 * A new database and topic that last for one test, with ways to publish to them and start nodes on them.
 * @param {object} [options] Also those of `createTopic`.
 * @param {string} [options.topic] Used in place of a new one, whether or not it exists.
 * @param {string} [options.postgres] A server other than the shared one.
 */
export async function createFeed({ topic, postgres, brokers = testServers().kafkaBrokers, ...options } = {}) {
  const database = await createDatabase(postgres);
  afterTest(database.drop);
  topic ??= await createTopic({ brokers, ...options });
  const kafka = kafkaClients(brokers);
  afterTest(kafka.close);
  const producer = await kafka.producer();
  const publishTo = (to, ...items) => producer.send({ topic: to, messages: items.map(recordOf) });

  /** The node and its API in one, with the policy applied. */
  async function start(env = {}, nodeArgs = []) {
    const settings = {
      SAYSO_DATABASE_URL: database.url,
      SAYSO_KAFKA_BROKERS: brokers.join(','),
      SAYSO_KAFKA_TOPICS: topic,
      // Long, so that a busy machine fails no test. Those that expect a refusal shorten it.
      SAYSO_FEED_DEADLINE: '20s',
      ...env,
    };
    const node = await startNode({ env: settings, nodeArgs });
    afterTest(node.release);
    const api = apiOf(node);
    await api.applyPolicy();
    const question = (principal, more) => ({ ...read(principal), waitForFeed: true, ...more });
    return {
      ...node,
      ...api,
      /** Whether the principal may read `ws`, waiting for the feed. */
      allows: async (principal, more) => (await api.ok('POST /v1/check', question(principal, more))).allowed,
      /** The same question, for the whole answer or problem. */
      ask: async (principal, more) => (await api.request('POST /v1/check', question(principal, more))).body,
      feed: async () => (await api.ok('GET /v1/status')).feed,
      logged: (text) => node.log.filter(({ msg }) => msg.includes(text)),
    };
  }

  return { topic, database, kafka, start, publishTo, publish: (...items) => publishTo(topic, ...items) };
}

/** Matches the problem of a check that could not wait out the feed, for the given cause. */
export const feedRefusal = (cause) => ({
  status: 503,
  code: 'feed_unavailable',
  detail: expect.stringMatching(cause),
});
