// The manual's outbox, as it is printed there, under transactions that overlap.
import { readFileSync } from 'node:fs';
import { expect, it } from '@jest/globals';
import pg from 'pg';
import { Publisher } from '../../libs/client/src/publisher/index.js';
import { testServers } from '../servers/index.js';
import { afterTest, createFeed } from '../support/feed.js';
import { grant, revoke } from '../support/grants.js';

const RECIPE = /```sql\n(.*?)```/s.exec(readFileSync('docs/guides/publishing.md', 'utf8'))![1];

it("orders an outbox's events as their transactions committed, where now() does not", async () => {
  const feed = await createFeed();
  const node = await feed.start();
  const [a, b] = [new pg.Client(feed.database.url), new pg.Client(feed.database.url)];
  const publisher = new Publisher({
    source: 'app',
    topic: feed.topic,
    kafka: { brokers: testServers().kafkaBrokers },
  });
  afterTest(() => Promise.all([a.end(), b.end(), publisher.close()]));
  await Promise.all([a.connect(), b.connect()]);
  await a.query(`${RECIPE}; alter table outbox add began timestamptz default now()`);
  const write = (client, { type, data }) =>
    client.query('insert into outbox (type, data) values ($1, $2)', [type, data]);

  // In each, B's grant commits first.
  await a.query('begin isolation level repeatable read; select 1');
  await write(b, grant('begun'));
  await write(a, revoke('begun'));
  await a.query('commit; begin');
  await write(a, revoke('written'));
  await write(b, grant('written'));
  await a.query('commit');
  // The clock steps back, and a transaction has several events about one fact.
  await a.query("select setval('outbox_clock', nextval('outbox_clock') + 20000000)");
  await write(b, grant('stepped'));
  await a.query('begin');
  for (const event of [revoke('stepped'), revoke('back'), grant('back')]) await write(a, event);
  await a.query('commit');

  const { rows } = await a.query('select *, to_json(began) as began from outbox order by id desc');
  await publisher.publish([
    ...rows.map(({ id, time, type, data }) => ({ id, time, type, data })),
    ...rows.map(({ began, type, data }) => ({
      time: began,
      type,
      data: { ...data, principal: `${data.principal} by now()` },
    })),
  ]);
  const allowed = (...principals) => Promise.all(principals.map((principal) => node.allows(principal)));
  expect(await allowed('begun', 'written', 'stepped', 'back')).toEqual([false, false, false, true]);
  expect(await allowed('begun by now()', 'written by now()')).toEqual([true, true]);
});
