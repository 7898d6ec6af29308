import { randomUUID } from 'node:crypto';
import { describe, expect, it } from '@jest/globals';
import { createTopic, testServers } from '../servers/index.js';
import { runProgram } from '../servers/programs.js';
import { eventually } from '../support/api.js';
import { createFeed, feedRefusal } from '../support/feed.js';
import { grant, revoke } from '../support/grants.js';
import { recordOf } from '../support/kafka.js';

/** A store that has read a grant to `u`, with no node running, and its revocation waiting in Kafka. */
async function unreadRevocation() {
  const feed = await createFeed();
  const node = await feed.start();
  await feed.publish(grant('u'));
  expect(await node.allows('u')).toBe(true);
  await node.stop();
  await feed.publish(revoke('u'));
  return { feed, admin: await feed.kafka.admin() };
}

async function expire(admin, topic, before) {
  await admin.fetchTopicOffsets(topic); // The deletion does not look the topic up by itself.
  await admin.deleteTopicRecords({ topic, partitions: [{ partition: 0, offset: String(before) }] });
}

async function firstOffsetIn(topic) {
  const broker = testServers().kafkaBrokers.join(',');
  return Number(await runProgram('kcat', ['-C', '-q', '-b', broker, '-t', topic, '-c', '1', '-f', '%o']));
}

describe('a gap', () => {
  it('left by retention fails the barrier, through restarts, until an operator accepts it', async () => {
    const { feed, admin } = await unreadRevocation();
    await feed.publish(grant('later'));
    await expire(admin, feed.topic, 2);

    const first = await feed.start();
    expect(await first.ask('u')).toMatchObject(feedRefusal(/lost offsets 1 to 1 .*accept-gap/));
    await eventually(async () => expect(await first.allows('later', { waitForFeed: false })).toBe(true));
    expect(first.logged('the feed has a gap')).toHaveLength(1);
    await first.stop();

    const second = await feed.start();
    expect(await second.ask('u')).toMatchObject(feedRefusal(/lost offsets/));
    expect(await second.metric('sayso_feed_gaps')).toBe(1);
    await second.ok(`DELETE /v1/feed/topics/${feed.topic}/gap`);
    expect(await second.allows('later')).toBe(true);
  });

  it('is noticed in a topic that came, and lost a record, while no node ran', async () => {
    const feed = await createFeed({ topic: `sayso-test-${randomUUID()}` });
    const before = await feed.start();
    await before.send(grant('u'));
    const stored = () =>
      runProgram('psql', [
        feed.database.url,
        '-Atc',
        'select feed from heads order by revision desc limit 1',
      ]);
    await eventually(async () => expect(await stored()).toContain('"wasAbsent":true'));
    await before.stop();
    await createTopic({ name: feed.topic });
    await feed.publish(revoke('u'));
    await expire(await feed.kafka.admin(), feed.topic, 1);

    expect(await (await feed.start()).ask('u')).toMatchObject(feedRefusal(/lost offsets 0 to 0/));
  });

  it('left by a recreated topic is noticed, even if the offsets match again', async () => {
    const { feed, admin } = await unreadRevocation();
    await admin.deleteTopics({ topics: [feed.topic] });
    await eventually(() => createTopic({ name: feed.topic }));
    await feed.publish(grant('newcomer'));

    const bystander = await feed.start({ SAYSO_KAFKA_CONSUME: 'false', SAYSO_FEED_DEADLINE: '1s' });
    expect(await bystander.ask('u')).toMatchObject(feedRefusal(/not the one that the store has read/));
    const node = await feed.start();
    expect(await node.ask('u')).toMatchObject(feedRefusal(/was deleted.*accept-gap/));
    await node.ok(`DELETE /v1/feed/topics/${feed.topic}/gap`);
    expect(await node.allows('newcomer')).toBe(true);
  });

  it('left by a topic that is deleted under a running node is noticed', async () => {
    const feed = await createFeed();
    const node = await feed.start();
    await feed.publish(grant('u'));
    expect(await node.allows('u')).toBe(true);
    await (await feed.kafka.admin()).deleteTopics({ topics: [feed.topic] });
    await eventually(async () => expect(await node.ask('u')).toMatchObject(feedRefusal(/accept-gap/)));
  });

  it('is not seen in records that expired before the first start, or after they were applied', async () => {
    const feed = await createFeed();
    const admin = await feed.kafka.admin();
    await feed.publish(grant('expired'), grant('u'));
    await expire(admin, feed.topic, 1);
    const node = await feed.start();
    expect([await node.allows('expired'), await node.allows('u')]).toEqual([false, true]);

    await expire(admin, feed.topic, 2);
    await feed.publish(revoke('u'));
    expect(await node.allows('u')).toBe(false);
  });

  it('is not seen in what compaction removed, though a compacted topic gets a warning', async () => {
    const config = { 'cleanup.policy': 'compact', 'segment.ms': 100, 'min.cleanable.dirty.ratio': 0 };
    const feed = await createFeed({ config });
    for (const event of [grant('u'), revoke('u'), grant('u'), revoke('u')]) {
      await feed.publish({ ...recordOf(event), key: 'u' });
    }
    // Only closed segments are compacted, and it takes a later record to close one.
    await eventually(async () => {
      await feed.publish({ ...recordOf(grant('v')), key: 'v' });
      expect(await firstOffsetIn(feed.topic)).toBe(3);
    }, 50_000);

    const node = await feed.start();
    expect([await node.allows('u'), await node.allows('v')]).toEqual([false, true]);
    await eventually(() => expect(node.logged('is compacted')).toHaveLength(1));
  }, 90_000);
});

describe('a topic that is no longer wanted', () => {
  it('is waited for until an operator has it forgotten', async () => {
    const { feed } = await unreadRevocation();
    const node = await feed.start({ SAYSO_KAFKA_TOPICS: await createTopic(), SAYSO_FEED_DEADLINE: '1s' });
    expect(await node.ask('u')).toMatchObject(feedRefusal(feed.topic));
    await node.ok(`DELETE /v1/feed/topics/${feed.topic}`);
    await eventually(async () => expect(await node.allows('u')).toBe(true));
  });

  it('cannot be forgotten by a node that is set to read it', async () => {
    const feed = await createFeed();
    const node = await feed.start();
    expect((await node.request(`DELETE /v1/feed/topics/${feed.topic}`)).status).toBe(412);
  });
});
