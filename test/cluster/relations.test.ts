import { describe, expect, it } from '@jest/globals';
import { Publisher } from '../../libs/client/src/publisher/index.js';
import { testServers } from '../servers/index.js';
import { afterTest, createFeed, feedRefusal } from '../support/feed.js';
import { grant } from '../support/grants.js';
import { EDITORS, event, RELATIONS_POLICY, RELATIONS_WORLD, unlink } from '../support/relations-world.js';

async function start() {
  const feed = await createFeed({ partitions: 3 });
  const node = await feed.start();
  await node.applyPolicy(RELATIONS_POLICY);
  return { feed, node };
}

describe('through Kafka', () => {
  it('links and grants to holders come and go', async () => {
    const { feed, node } = await start();
    const kafka = { brokers: testServers().kafkaBrokers };
    const publisher = new Publisher({ source: 'urn:test:docs', topic: feed.topic, kafka });
    afterTest(() => publisher.close());
    const answers = () =>
      Promise.all(
        [
          { verb: 'archive', resource: 'doc' },
          { resource: 'doc' },
          { resource: 'memo' },
          { verb: 'pay', resource: 'doc', context: { amount: 5 } },
          { verb: 'pay', resource: 'doc', context: { amount: 500 } },
        ].map((question) => node.allows('ann', question)),
      );
    await publisher.publish(RELATIONS_WORLD);
    expect(await answers()).toEqual([true, true, true, true, false]);
    await publisher.publish([
      unlink('doc', 'owner', 'ann'),
      unlink('doc', 'parent', 'project'),
      event('role.revoked', { holders: EDITORS, role: 'viewer', resource: 'memo' }),
    ]);
    expect(await answers()).toEqual([false, false, false, true, false]);
  });

  it('a malformed grant holds checks only if a rule excludes its role', async () => {
    const { feed, node } = await start();
    await node.send(grant('u'));
    const malformed = (role) => event('role.granted', { principal: 'u', role });
    await feed.publish(malformed('payer'));
    expect(await node.allows('u', { verb: 'comment' })).toBe(true);
    await feed.publish(malformed('banned'));
    expect(await node.ask('u', { verb: 'comment' })).toMatchObject(feedRefusal(/may take access from "u"/));
  });
});
