import { describe, expect, it } from '@jest/globals';
import pg from 'pg';
import { Kafka } from '#kafka';
import { databaseNameOf } from '../servers/database.js';
import { createTopic, testServers } from '../servers/index.js';
import { eventually, POLICY } from '../support/api.js';
import { afterTest, createFeed } from '../support/feed.js';
import { grant } from '../support/grants.js';
import { drain } from '../support/stream-suite.js';

const AGENT = { delegation: { actor: 'bot', scopes: ['documents:read'] }, waitForFeed: false };
const act = (node, principal: string) => node.check(principal, 'documents:read', 'ws', AGENT);
const streamOf = (node, cursor?: string) =>
  drain((query) => node.ok(`GET /v1/audit/stream?${new URLSearchParams(query).toString()}`), cursor, 1000);
const topicState = async (node) => (await node.ok('GET /v1/status')).auditTopic;

/** Gives a function that reads all of the topic's first partition. */
function readerOf(topic: string) {
  const kafka = new Kafka({ seeds: testServers().kafkaBrokers, ssl: undefined, sasl: undefined }, []);
  afterTest(() => kafka.close());
  const [client, items] = [kafka.connect(), []];
  let next = 0;
  return async () => {
    const [first] = (await client.layout([topic])).topics.get(topic).partitions;
    for (let fetched; ([fetched] = await client.fetch(first.leader, [{ ...first, next }], 250)).length > 0;) {
      const read = await fetched.read(next);
      items.push(
        ...read.records.map(({ key, value }) => ({ ...JSON.parse(String(value)), key: String(key) })),
      );
      ({ next } = read);
    }
    return items;
  };
}

describe('the audit stream of two nodes', () => {
  it('has an entry that commits late with an early time, which a reader that goes by id misses', async () => {
    const { start, database } = await createFeed();
    const [slow, quick] = await Promise.all([start(), start()]);
    await quick.send(grant('early'), grant('late'));
    // The slow node's commit waits for this lock, with its rows written.
    const gate = new pg.Client(database.url);
    await gate.connect();
    afterTest(() => gate.end());
    await gate.query(`
      select pg_advisory_lock(1);
      create function wait() returns trigger language plpgsql as 'begin perform pg_advisory_xact_lock(1); return null; end';
      create constraint trigger slow after insert on audit initially deferred
      for each row when (new.principal = 'early') execute function wait()`);
    const early = act(slow, 'early');
    const waiters = `select 1 from pg_locks join pg_database on pg_database.oid = database
      where locktype = 'advisory' and not granted and datname = '${databaseNameOf(database.url)}'`;
    await eventually(async () => expect((await gate.query(waiters)).rowCount).toBe(1));
    await act(quick, 'late');
    const byId = async (after: string) =>
      (await gate.query('select id, principal from audit where id > $1 order by id', [after])).rows;
    const [first, firstById] = [await streamOf(quick), await byId('')];
    await gate.query('select pg_advisory_unlock(1)');
    await early;

    const items = [...first.items, ...(await streamOf(quick, first.cursor)).items];
    expect(items.flatMap(({ decision }) => decision?.principal ?? [])).toEqual(['late', 'early']);
    expect([...firstById, ...(await byId(firstById.at(-1).id))]).toMatchObject([{ principal: 'late' }]);
  });

  it('gives readers on both nodes every decision once, in one order, while both decide', async () => {
    const { start } = await createFeed();
    const nodes = await Promise.all([start(), start()]);
    let isOver = false;
    const following = nodes.map(async (_, reader) => {
      const decisions = [];
      for (let turn = reader, cursor, isLast = false; !isLast; turn++) {
        isLast = isOver;
        const read = await streamOf(nodes[turn % 2], cursor);
        decisions.push(...read.items.flatMap(({ decision }) => decision?.principal ?? []));
        ({ cursor } = read);
      }
      return decisions;
    });
    const people = Array.from({ length: 8 }, (_, worker) =>
      Array.from({ length: 40 }, (_, at) => `u_${worker}_${at}`),
    );
    await nodes[0].send(...people.flat().map((person) => grant(person)));
    await Promise.all(
      people.map(async (some, worker) => {
        for (const person of some) await act(nodes[worker % 2], person);
      }),
    ).finally(() => (isOver = true));
    const [one, other] = await Promise.all(following);
    expect(one.toSorted()).toEqual(people.flat().sort());
    expect(other).toEqual(one);
  });
});

describe('SAYSO_AUDIT_TOPIC', () => {
  it('gets the stream in order, past a record that is too large, and past a kill of the node that sends', async () => {
    const { start } = await createFeed();
    const topic = await createTopic({ partitions: 3, config: { 'max.message.bytes': 20_000 } });
    const [records, env] = [readerOf(topic), { SAYSO_AUDIT_TOPIC: topic }];
    const [sender, standby] = [await start(env), await start(env)];
    const verbs = Array.from({ length: 7500 }, (_, at) => `${'v'.repeat(200)}${at}`);
    await standby.applyPolicy({ roles: { ...POLICY.roles, large: { verbs } } });
    await standby.send(...Array.from({ length: 300 }, (_, at) => grant(`u_${at}`)));
    await act(standby, 'u_0');
    const { ids, items } = await streamOf(standby);
    await eventually(async () => expect((await records()).map(({ key }) => key)).toEqual(ids));
    const sent = await records();
    expect(sent.filter(({ abridged }) => abridged)).toMatchObject([{ change: { type: 'policy.applied' } }]);
    expect(sent.at(-1)).toEqual({ ...items.at(-1), key: ids.at(-1) });
    expect([await topicState(sender), await topicState(standby)]).toMatchObject([
      { topic, state: 'sending' },
      { topic, state: 'standby' },
    ]);
    await eventually(async () =>
      expect(await sender.metric('sayso_audit_topic_records_total')).toBe(ids.length),
    );

    await sender.kill();
    await act(standby, 'u_1');
    await standby.send(grant('after'));
    const all = (await streamOf(standby)).ids;
    await eventually(
      async () => expect([...new Set((await records()).map(({ id }) => id))]).toEqual(all),
      40_000,
    );
    expect((await records()).length).toBeLessThanOrEqual(all.length + 1);
    expect(await topicState(standby)).toMatchObject({ state: 'sending' });
  }, 90_000);

  it('shows that it fails, holds up nothing, and loses nothing, while the topic is missing', async () => {
    const { start, topic: events } = await createFeed();
    const topic = `${events}-audit`;
    const node = await start({ SAYSO_AUDIT_TOPIC: topic });
    await eventually(async () =>
      expect(await topicState(node)).toMatchObject({
        state: 'failing',
        problem: expect.stringContaining(topic),
      }),
    );
    await node.send(grant('ann'));
    expect(await act(node, 'ann')).toMatchObject({ allowed: true });
    expect(await node.metric('sayso_audit_topic_failing')).toBe(1);
    await eventually(async () =>
      expect(await node.metric('sayso_audit_topic_lag_seconds')).toBeGreaterThan(0),
    );

    await createTopic({ name: topic });
    const [records, { ids }] = [readerOf(topic), await streamOf(node)];
    await eventually(async () => expect((await records()).map(({ id }) => id)).toEqual(ids));
    await eventually(async () =>
      expect(await topicState(node)).toEqual({ topic, state: 'sending', lagSeconds: 0 }),
    );
  }, 60_000);

  it('must not be a topic that this node or another consumes', async () => {
    const { start, topic } = await createFeed();
    await expect(start({ SAYSO_AUDIT_TOPIC: topic })).rejects.toThrow(
      'must not be a topic that Sayso consumes',
    );
    await (await start()).allows('ann');
    const node = await start({ SAYSO_KAFKA_TOPICS: await createTopic(), SAYSO_AUDIT_TOPIC: topic });
    await eventually(async () =>
      expect((await topicState(node)).problem).toBe(`Sayso consumes the topic ${topic}`),
    );
    expect(await readerOf(topic)()).toEqual([]);
  });
});
