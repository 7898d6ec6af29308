import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { Kafka, logLevel } from 'kafkajs';
import { Publisher, type SaysoEvent } from '../../libs/client/src/publisher/index.js';
import { createTopic, testServers } from '../servers/index.js';
import { apiOf } from '../support/api.js';
import { startNode } from '../support/node.js';

const source = 'urn:test:identity';
const brokers = testServers().kafkaBrokers;

let node, api;
let publisher: Publisher;

beforeAll(async () => {
  const topic = await createTopic({ partitions: 4 });
  node = await startNode({
    env: { SAYSO_KAFKA_BROKERS: brokers.join(','), SAYSO_KAFKA_TOPICS: topic, SAYSO_FEED_DEADLINE: '30s' },
  });
  api = apiOf(node);
  await api.applyPolicy();
  publisher = new Publisher({ source, topic, kafka: { brokers } });
});
afterAll(() => Promise.all([publisher?.close(), node?.stop()]));

const roleEvent = (type: 'role.granted' | 'role.revoked', principal: string): SaysoEvent => ({
  type,
  data: { principal, role: 'viewer', resource: 'ws' },
});

const mayRead = async (principal: string) =>
  (await api.check(principal, 'documents:read', 'ws', { waitForFeed: true })).allowed;

describe('Publisher on Kafka', () => {
  it('lets the last of concurrent calls win, though a tie would go to the revocation', async () => {
    const principals = Array.from({ length: 20 }, (_, index) => `u_${index}`);
    await Promise.all(
      principals.flatMap((principal) =>
        (['role.granted', 'role.revoked', 'role.granted'] as const).map((type) =>
          publisher.publish(roleEvent(type, principal)),
        ),
      ),
    );
    expect(await Promise.all(principals.map(mayRead))).toEqual(principals.map(() => true));
  });

  it('has history record who made a change, and the topic that brought it', async () => {
    await publisher.publish({ ...roleEvent('role.granted', 'di'), by: 'cy', reason: 'hired' });
    expect(await mayRead('di')).toBe(true);
    expect((await api.ok('GET /v1/history?principal=di')).items).toMatchObject([
      { by: 'cy', reason: 'hired', source, topic: expect.any(String) },
    ]);
  });

  it("puts a subject's events in one partition", async () => {
    const topic = await createTopic({ partitions: 4 });
    const kafka = new Kafka({ brokers, logLevel: logLevel.NOTHING });
    const [own, admin] = [new Publisher({ source, topic, kafka }), kafka.admin()];
    try {
      for (const resource of ['a', 'b', 'c', 'd', 'e']) {
        await own.publish({ type: 'access.revoked', data: { principal: 'ann', resource } });
      }
      const ends = (await admin.fetchTopicOffsets(topic)).map(({ high }) => Number(high));
      expect(ends.sort()).toEqual([0, 0, 0, 5]);
    } finally {
      await Promise.all([own.close(), admin.disconnect()]);
    }
  });

  it('has an event that is sent again applied once', async () => {
    const event = { ...roleEvent('role.granted', 'bob'), id: 'row-7' };
    await publisher.publish([event, roleEvent('role.revoked', 'bob')]);
    await publisher.publish(event);
    expect(await mayRead('bob')).toBe(false);
  });

  it("publishes more than a broker's largest batch in one call, and again after a close", async () => {
    const properties = { padding: 'x'.repeat(16_000) };
    await publisher.publish(
      Array.from({ length: 400 }, () => ({
        type: 'principal.upserted',
        data: { principal: 'cy', properties },
      })),
    );
    await publisher.close();
    await publisher.publish(roleEvent('role.granted', 'cy'));
    expect(await mayRead('cy')).toBe(true);
    expect((await api.ok('GET /v1/dead-letters')).items).toEqual([]);
  });

  it('fails for a topic that does not exist, rather than create it', async () => {
    const misspelt = new Publisher({ source, topic: `missing-${Date.now()}`, kafka: { brokers } });
    await expect(misspelt.publish(roleEvent('role.revoked', 'ann'))).rejects.toMatchObject({
      name: 'UnavailableError',
      code: 'publish_failed',
      message: expect.stringContaining('missing-'),
    });
    await misspelt.close();
  });
});
