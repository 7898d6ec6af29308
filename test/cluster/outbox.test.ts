import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { describe, expect, it } from '@jest/globals';
import pg from 'pg';
import { Sayso } from '../../libs/client/src/index.js';
import { Outbox, outboxSchema } from '../../libs/client/src/outbox/index.js';
import { Publisher } from '../../libs/client/src/publisher/index.js';
import { testServers } from '../servers/index.js';
import { eventually } from '../support/api.js';
import { afterTest, createFeed } from '../support/feed.js';
import { grant, revoke } from '../support/grants.js';
import { cleanEnvironment, SAYSO_BIN } from '../support/node.js';

const { kafkaBrokers: brokers } = testServers();

async function startApp() {
  const feed = await createFeed({ partitions: 3 });
  const node = await feed.start();
  const database = new pg.Pool({ connectionString: feed.database.url });
  const sayso = new Sayso({ url: node.url, key: node.adminKey });
  const publisher = new Publisher({ source: 'app', topic: feed.topic, kafka: { brokers } });
  const outbox = new Outbox({ database, sayso });
  await Promise.all([outbox.install(), outbox.install(), outbox.install()]);
  const clients = await Promise.all([database.connect(), database.connect()]);
  afterTest(async () => {
    for (const client of clients) client.release();
    await Promise.all([database.end(), publisher.close()]);
  });

  function startRelay(to) {
    const [stop, errors] = [new AbortController(), []];
    const relay = outbox.relay(to, { signal: stop.signal, onError: (error) => errors.push(error.message) });
    afterTest(() => (stop.abort(), relay));
    return errors;
  }
  return {
    ...{ feed, node, database, sayso, outbox, clients, startRelay },
    destinations: { service: sayso, kafka: publisher },
    /** By checks that do not wait for the feed. */
    allowed: (...principals) =>
      Promise.all(principals.map((each) => sayso.has(each, 'documents:read', 'ws'))),
    applied: async () => {
      const { items } = await node.ok('GET /v1/history?limit=1000');
      return items.flatMap(({ data }) => data.principal ?? []).reverse();
    },
  };
}

describe.each(['service', 'kafka'])('an outbox that is relayed to %s', (to) => {
  it('applies transactions that overlap in the order of their commits, and none that is rolled back', async () => {
    const { outbox, clients, startRelay, destinations, allowed } = await startApp();
    const [a, b] = clients;
    // In each, B's grant commits first.
    await a.query('begin isolation level repeatable read; select 1');
    await outbox.write(b, grant('begun'));
    await outbox.write(a, revoke('begun'));
    await a.query('commit; begin');
    await outbox.write(a, revoke('written'));
    await outbox.write(b, grant('written'));
    await a.query('commit; begin');
    const undone = await outbox.write(a, grant('undone'));
    await expect(outbox.untilInForce(undone)).rejects.toMatchObject({ code: 'not_found' });
    await a.query('rollback');
    // The clock steps back, and a write has several events about one fact.
    await a.query("select setval('sayso_outbox_clock', nextval('sayso_outbox_clock') + 20000000)");
    await outbox.write(b, [revoke('stepped'), grant('stepped'), revoke('again'), revoke('again')]);
    await outbox.write(a, []);
    const last = await outbox.write(a, [grant('again'), revoke('stepped'), revoke('back'), grant('back')]);

    const errors = startRelay(destinations[to]);
    await outbox.untilInForce(last, { timeoutMs: 30_000 });
    expect(await allowed('begun', 'written', 'undone', 'stepped')).toEqual([false, false, false, false]);
    expect(await allowed('again', 'back')).toEqual([true, true]);
    expect(errors).toEqual([]);
  });

  it('applies each write once and in order, though one of two relays is killed before it notes what it sent', async () => {
    const { feed, node, outbox, clients, applied, database } = await startApp();
    const [writer, locker] = clients;
    const env = {
      ...cleanEnvironment(),
      ...{ DATABASE_URL: feed.database.url, SAYSO_URL: node.url, SAYSO_KEY: node.adminKey },
      ...{ SAYSO_KAFKA_BROKERS: brokers.join(), SAYSO_KAFKA_TOPICS: feed.topic },
    };
    function startCommand() {
      const child = spawn(process.execPath, [SAYSO_BIN, 'outbox', 'relay', '--to', to], {
        env,
        stdio: 'ignore',
      });
      const exited = once(child, 'exit');
      const kill = async (signal) => (child.kill(signal), (await exited)[0]);
      afterTest(() => kill('SIGKILL'));
      return kill;
    }
    const people = Array.from({ length: 120 }, (_, index) => `u_${index}`);
    for (const person of people.slice(0, 40)) await outbox.write(writer, grant(person));

    // It can read the table, and cannot mark a row.
    await locker.query('begin; lock sayso_outbox in share mode');
    const killFirst = startCommand();
    await eventually(async () => expect(await applied()).toHaveLength(40), 30_000);
    await killFirst('SIGKILL');
    await database.query(
      `select pg_terminate_backend(pid) from pg_locks where not granted and relation = 'sayso_outbox'::regclass
        and database = (select oid from pg_database where datname = current_database())`,
    );
    await locker.query('commit');

    const kills = [startCommand(), startCommand()];
    for (const [index, person] of people.slice(40).entries()) {
      const written = await outbox.write(writer, grant(person));
      if (index % 20 === 19) await outbox.untilInForce(written, { timeoutMs: 30_000 });
      if (index === 50) await kills[0]('SIGKILL');
    }
    expect(await applied()).toEqual(people);
    expect((await database.query('select from sayso_outbox where events is not null')).rowCount).toBe(0);
    expect(await kills[1]('SIGTERM')).toBe(0);
  });
});

it('lets no transaction take a later time and commit sooner', async () => {
  const { outbox, clients, database } = await startApp();
  const [slow, quick] = clients;
  // This stamps the row now, as if its commit then took long.
  await slow.query('begin; set constraints all immediate');
  await outbox.write(slow, revoke('ann'));
  const overtaking = outbox.write(quick, grant('ann'));
  const waiting = "select from pg_locks where not granted and objid = 'sayso_outbox'::regclass";
  await eventually(async () => expect((await database.query(waiting)).rowCount).toBe(1));
  await slow.query('commit');
  await overtaking;
});

it('holds back what follows a write that Sayso refuses, says why, and goes on once that is mended', async () => {
  const { node, outbox, clients, database, startRelay, allowed } = await startApp();
  const { key } = await node.ok('POST /v1/keys', {
    name: 'app',
    scopes: ['write'],
    eventTypes: ['role.granted'],
  });
  const [client] = clients;
  const before = await outbox.write(client, grant('before'));
  await expect(outbox.untilInForce(before, { timeoutMs: 50 })).rejects.toThrow('is a relay running?');
  const refused = await outbox.write(client, [grant('beside'), revoke('before')]);
  const after = await outbox.write(client, grant('after'));

  const errors = startRelay(new Sayso({ url: node.url, key }));
  const cause = `write ${refused.id} could not be sent: .*may not send role.revoked`;
  await eventually(() => expect(errors[0]).toMatch(new RegExp(cause)));
  await eventually(() =>
    expect(outbox.untilInForce(after, { timeoutMs: 200 })).rejects.toThrow(new RegExp(cause)),
  );
  expect(await allowed('before', 'beside', 'after')).toEqual([true, false, false]);

  await database.query("update sayso_outbox set sent_at = sent_at - interval '2 hours'");
  await database.query('delete from sayso_outbox where id = $1', [refused.id]);
  await outbox.untilInForce(after, { timeoutMs: 30_000 });
  expect(await allowed('after')).toEqual([true]);
  expect((await database.query('select id from sayso_outbox')).rows).toEqual([{ id: after.id }]);
});

it('sends a backlog of the largest writes, from a table in another schema', async () => {
  const { database, sayso, clients, destinations, allowed } = await startApp();
  await database.query(`create schema "order"; ${outboxSchema('order.user')}`);
  const outbox = new Outbox({ database, sayso, table: 'order.user' });
  const long = 'é'.repeat(170);
  const writes = [];
  for (const round of [1, 2, 3]) {
    const events = Array.from({ length: 1000 }, (_, index) => grant(`${long}${round}'$1${index}`));
    writes.push(await outbox.write(clients[0], events));
  }
  const stop = new AbortController();
  const relay = outbox.relay(destinations.kafka, { signal: stop.signal });
  await outbox.untilInForce(writes[2], { timeoutMs: 50_000 }).finally(() => (stop.abort(), relay));
  expect(await allowed(`${long}1'$10`, `${long}3'$1999`)).toEqual([true, true]);
});

it('refuses what could not be sent, or would not be part of the transaction, and writes nothing', async () => {
  const { outbox, clients, database } = await startApp();
  const refusalOf = (transaction, events) =>
    outbox.write(transaction, events).catch((error) => error.message);
  expect(await refusalOf(database, grant('ann'))).toMatch('not a pool');
  expect(await refusalOf({ selectFrom() {} }, grant('ann'))).toMatch('an SQL tag');
  expect(await refusalOf(clients[0], [grant('ann'), grant('')])).toMatch('events[1]: data.principal');
  expect(await refusalOf(clients[0], { ...grant('ann'), time: new Date() })).toMatch('the outbox sets it');
  expect(await refusalOf(clients[0], Array(1001).fill(grant('ann')))).toMatch('at most 1000 events');
  expect(await refusalOf(clients[0], Array(1000).fill(grant('a'.repeat(500))))).toMatch('512 KiB');
  expect((await database.query('select from sayso_outbox')).rowCount).toBe(0);
  expect(() => new Outbox({ database, table: 'x"; drop table y' })).toThrow('table: must be');
});
