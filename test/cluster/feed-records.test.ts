import { randomUUID } from 'node:crypto';
import { describe, expect, it } from '@jest/globals';
import { Brokers } from '../../libs/kafka/src/brokers.js';
import { fetch } from '../../libs/kafka/src/protocol.js';
import { createTopic, kafkaConsoleProducer, testServers } from '../servers/index.js';
import { runProgram } from '../servers/programs.js';
import { eventually } from '../support/api.js';
import { createFeed, feedRefusal, scratchFolder } from '../support/feed.js';
import { grant, revoke } from '../support/grants.js';

const CODECS = ['gzip', 'snappy', 'lz4', 'zstd'] as const;

const at = (event, agoMs) => ({ value: JSON.stringify(event), timestamp: `${Date.now() - agoMs}` });
const users = (prefix, count) => Array.from({ length: count }, (_, index) => `${prefix}_${index}`);

async function countAllowed(node, principals) {
  const checks = principals.map((principal) => ({ principal, verb: 'documents:read', resource: 'ws' }));
  const { results } = await node.ok('POST /v1/check/batch', { checks, waitForFeed: true });
  return results.filter(({ allowed }) => allowed).length;
}

/** The codec of the batch that holds an offset. A producer may quietly send one uncompressed. */
async function codecAt(topic, next) {
  const [broker] = testServers().kafkaBrokers;
  const brokers = new Brokers({ seeds: [], ssl: undefined, sasl: undefined });
  const [{ batches }] = await brokers.ask(
    broker,
    fetch([{ topic, partition: 0, epoch: -1, next }], 0),
    10_000,
  );
  brokers.close();
  const attributes = batches.readInt16BE(21);
  return CODECS[(attributes & 0b111) - 1];
}

describe('records', () => {
  it("are read behind Schema Registry's prefix, and out of an outbox's envelopes", async () => {
    const feed = await createFeed();
    const node = await feed.start();
    const text = JSON.stringify;
    const registered = (value) => Buffer.concat([Buffer.of(0, 0, 0, 0, 7), Buffer.from(value)]);
    const forms = [
      (event) => ({ value: registered(text(event)) }),
      (event) => ({ value: text(text(event)) }),
      (event) => ({ value: text({ schema: { type: 'struct' }, payload: event }) }),
      (event) => ({ value: text({ schema: { type: 'string' }, payload: text(event) }) }),
      (event) => ({ value: registered(text(text([event]))) }),
      ({ type, data }) => ({ value: text({ type, data: text(data) }) }),
      ({ type, data }) => ({
        value: text({ schema: null, payload: text(data) }),
        headers: { ce_type: type },
      }),
    ];
    const principals = users('u', forms.length);
    const tombstone = { value: text({ schema: null, payload: null }) };
    await feed.publish(...forms.map((form, index) => form(grant(principals[index]))), tombstone);
    expect(await countAllowed(node, principals)).toBe(forms.length);
    expect((await node.feed()).openDeadLetters).toBe(0);
  });

  it('are read as CloudEvents in structured and binary mode, and as plain JSON', async () => {
    const feed = await createFeed();
    const node = await feed.start();
    const envelope = { specversion: '1.0', source: 'idp' };
    const structured = { 'content-type': 'application/cloudevents+json; charset=utf-8' };
    const encoded = Buffer.from(JSON.stringify(grant('base64').data)).toString('base64');
    await feed.publish(
      grant('plain'),
      { value: `\ufeff ${JSON.stringify(grant('marked'))}\r\n` },
      { value: JSON.stringify([grant('first'), grant('second')]) },
      { headers: structured, value: JSON.stringify({ ...envelope, id: '1', ...grant('structured') }) },
      { headers: structured, value: JSON.stringify({ type: 'role.granted', data_base64: encoded }) },
      {
        headers: {
          ce_specversion: '1.0',
          ce_source: 'idp',
          ce_id: '2',
          ce_type: 'role.granted',
          ce_by: 'Zoë',
          ce_reason: 'hired',
        },
        value: JSON.stringify(grant('binary').data),
      },
      { key: 'a tombstone', value: null },
    );

    const all = ['plain', 'marked', 'first', 'second', 'structured', 'base64', 'binary'];
    expect(await countAllowed(node, all)).toBe(all.length);
    expect((await node.ok('GET /v1/history?principal=binary')).items).toMatchObject([
      { by: 'Zoë', reason: 'hired', topic: feed.topic },
    ]);
    expect((await node.feed()).openDeadLetters).toBe(0);
  });

  it("apply under every codec, from librdkafka's and from Java's producer", async () => {
    const feed = await createFeed();
    const node = await feed.start();
    const linesFor = (prefix) => users(prefix, 1000).map((user) => JSON.stringify(grant(user)));
    const broker = testServers().kafkaBrokers.join(',');

    for (const compression of CODECS) {
      await runProgram(
        'kcat',
        ['-P', '-b', broker, '-t', feed.topic, '-X', `compression.codec=${compression}`],
        {
          input: linesFor(`kcat_${compression}`).join('\n'),
        },
      );
      await kafkaConsoleProducer({ topic: feed.topic, compression, lines: linesFor(`java_${compression}`) });
      for (const prefix of [`kcat_${compression}`, `java_${compression}`]) {
        expect([prefix, await countAllowed(node, users(prefix, 1000))]).toEqual([prefix, 1000]);
      }
    }
    const middles = Array.from({ length: 2 * CODECS.length }, (_, index) => 1000 * index + 500);
    expect(await Promise.all(middles.map((offset) => codecAt(feed.topic, offset)))).toEqual(
      CODECS.flatMap((codec) => [codec, codec]),
    );
  }, 180_000);

  it('that were published before the first start count from the first check on', async () => {
    const feed = await createFeed({ partitions: 3 });
    await feed.publish(...users('early', 900).map((user) => grant(user)));
    const node = await feed.start();
    expect(await countAllowed(node, users('early', 900))).toBe(900);
  });

  it('keep the order of their partition when they have no time, whatever their timestamps say', async () => {
    const feed = await createFeed();
    const node = await feed.start();
    await feed.publish(at(revoke('back'), 0), at(grant('back'), 5000));
    await feed.publish(at(grant('gone'), 0), at(revoke('gone'), 600_000));
    expect([await node.allows('back'), await node.allows('gone')]).toEqual([true, false]);
  });

  it('revoke a grant made over HTTP even if the clock of their producer is slow', async () => {
    const feed = await createFeed();
    const node = await feed.start();
    await node.send(grant('u'));
    await feed.publish(at(revoke('u'), 30_000));
    expect(await node.allows('u')).toBe(false);
    await feed.publish(at(grant('u'), 30_000));
    expect(await node.allows('u')).toBe(true);
  });

  it.each([
    ['was raised past a newer fact', 30_000],
    ['has a timestamp from the future', -300_000],
  ])('undo no newer revocation by following an unrelated record that %s', async (_, agoMs) => {
    const feed = await createFeed();
    const node = await feed.start();
    await node.send(revoke('u'));
    await node.send(grant('other'));
    await feed.publish(at(revoke('other'), agoMs), at(grant('u'), 30_000));
    expect([await node.allows('other'), await node.allows('u')]).toEqual([false, false]);
  });

  it('are counted and logged if they are revocations that lost to a newer stamp', async () => {
    const feed = await createFeed();
    const node = await feed.start();
    await node.send(grant('u'));
    await feed.publish({ ...revoke('u'), source: 'idp', id: 'late', time: '2020-01-01T00:00:00Z' });

    expect(await node.allows('u')).toBe(true);
    await eventually(async () => {
      expect(await node.metric('sayso_superseded_revocations_total')).toBe(1);
      expect(node.logged('lost to a newer stamp')).toMatchObject([{ event: { source: 'idp', id: 'late' } }]);
    });
  });

  it('are applied once when three nodes race for them', async () => {
    const feed = await createFeed({ partitions: 3 });
    const nodes = await Promise.all([feed.start(), feed.start(), feed.start()]);
    for (let round = 0; round < 50; round++) {
      await feed.publish(...users(`round${round}`, 10).map((user) => grant(user)), {
        type: 'role.granted',
        data: {},
      });
    }
    for (const node of nodes) expect(await node.allows('round49_9')).toBe(true);

    const total = async (series) =>
      (await Promise.all(nodes.map((node) => node.metric(series)))).reduce((sum, count) => sum + count);
    await eventually(async () => expect(await total('sayso_events_total{via="feed"')).toBe(500));
    expect((await nodes[0].feed()).openDeadLetters).toBe(50);
  });

  it('feed an embedded node too, which goes on where it was killed', async () => {
    const feed = await createFeed();
    const embedded = { SAYSO_DATABASE_URL: '', SAYSO_DATA_DIR: await scratchFolder() };
    const first = await feed.start(embedded);
    await feed.publish(grant('u'), grant('v'));
    expect(await first.allows('u')).toBe(true);
    await first.kill();

    await feed.publish(revoke('u'));
    const second = await feed.start(embedded);
    expect([await second.allows('u'), await second.allows('v')]).toEqual([false, true]);
    expect(await second.metric('sayso_events_total{via="feed"')).toBe(1);
  });
});

describe('topics', () => {
  it('are all waited for', async () => {
    const feed = await createFeed();
    const other = await createTopic({ partitions: 2 });
    const node = await feed.start({ SAYSO_KAFKA_TOPICS: `${feed.topic}, ${other}` });
    await feed.publish(grant('u'));
    expect(await node.allows('u')).toBe(true);
    await feed.publishTo(other, revoke('u'));
    expect(await node.allows('u')).toBe(false);
  });

  it('are consumed but hold up no check if they are bulk topics', async () => {
    const feed = await createFeed();
    const bulk = await createTopic();
    const node = await feed.start({ SAYSO_KAFKA_BULK_TOPICS: bulk });
    const load = await (await feed.kafka.transactionalProducer()).transaction();
    await load.send({ topic: bulk, messages: [{ value: JSON.stringify(grant('loaded')) }] });

    expect(await node.allows('loaded')).toBe(false);
    await load.commit();
    await eventually(async () => expect(await node.allows('loaded')).toBe(true));
  });

  it('stay waited for when one node takes them for bulk topics', async () => {
    const feed = await createFeed();
    const first = await feed.start();
    await feed.publish(grant('u'));
    expect(await first.allows('u')).toBe(true);
    await first.stop();
    const others = { SAYSO_KAFKA_TOPICS: await createTopic() };
    const mistaken = await feed.start({ ...others, SAYSO_KAFKA_BULK_TOPICS: feed.topic });
    await eventually(() => expect(mistaken.logged('still wait for this bulk topic')).toHaveLength(1));
    await mistaken.stop();

    await feed.publish(revoke('u'));
    const bystander = await feed.start({
      ...others,
      SAYSO_KAFKA_CONSUME: 'false',
      SAYSO_FEED_DEADLINE: '1s',
    });
    expect(await bystander.ask('u')).toMatchObject({ code: 'feed_unavailable' });
  });

  it('hold the checks that wait for them until they exist', async () => {
    const feed = await createFeed({ topic: `sayso-test-${randomUUID()}` });
    const node = await feed.start();
    await node.send(grant('u'));
    expect(await node.ask('u')).toMatchObject(feedRefusal(`topic ${feed.topic} does not exist`));
    expect(await node.allows('u', { waitForFeed: false })).toBe(true);
    await eventually(() => expect(node.logged('does not exist')).toHaveLength(1));

    await createTopic({ name: feed.topic });
    await feed.publish(revoke('u'));
    expect(await node.allows('u')).toBe(false);
  });
});
