import { expect, it } from '@jest/globals';
import { Redis } from 'ioredis';
import { redisKeyOf } from '#cache';
import { aliasOf } from '#engine';
import { startRedis } from '../servers/index.js';
import { runProgram } from '../servers/programs.js';
import { eventually } from '../support/api.js';
import { afterTest, createFeed } from '../support/feed.js';
import { grant, read } from '../support/grants.js';
import { TRANSPORTS } from '../support/transports.js';

const ANN = 'ann@example.com';
const GONE = aliasOf(ANN).pseudonym;
const erasure = { type: 'principal.erased', data: { principal: ANN }, by: 'u_dpo' };
const byAgent = (resource = 'ws') => ({
  ...read(ANN, resource),
  delegation: { actor: 'bot', scopes: ['documents:read'] },
});
const PRIVATE = /ann@example|Marigold/;

const finished = (node) =>
  eventually(async () =>
    expect((await node.ok('GET /v1/history?type=erasure.finished')).items).toHaveLength(1),
  );

it('an erasure from Kafka reaches the watch, SCIM, dead letters, Redis and the dump', async () => {
  const server = await startRedis();
  const redis = new Redis(server.url);
  afterTest(() => (redis.disconnect(), server.stop()));
  const feed = await createFeed();
  const env = { SAYSO_REDIS_URL: server.url, SAYSO_SCIM_PRINCIPAL: 'userName' };
  const [one, other] = [await feed.start(env), await feed.start(env)];
  const user = await one.ok('POST /scim/v2/Users', {
    userName: ANN,
    name: { familyName: 'Marigold' },
    active: true,
  });
  await one.ok('POST /scim/v2/Groups', { displayName: 'staff', members: [{ value: user.id }] });
  const properties = { name: 'Marigold' };
  await feed.publish(grant(ANN), { type: 'principal.upserted', data: { principal: ANN, properties } });
  expect(await other.ok('POST /v1/check', byAgent())).toMatchObject({ allowed: true });
  await eventually(async () => expect(await redis.exists(redisKeyOf(`principal:${ANN}`))).toBe(1));
  const malformed = {
    key: ANN,
    value: JSON.stringify({ type: 'role.granted', data: { principal: ANN, rol: 'viewer' } }),
  };
  await feed.publish(malformed);
  await eventually(async () => expect((await one.feed()).openDeadLetters).toBe(1));

  await feed.publish(erasure);
  await finished(one);
  await feed.publish(malformed);
  expect(await redis.exists(redisKeyOf(`principal:${ANN}`))).toBe(0);
  for (const node of [one, other])
    expect(await node.ok('POST /v1/check', byAgent())).toMatchObject({ allowed: false });
  expect((await one.request(`GET /scim/v2/Users/${user.id}`)).status).toBe(404);
  expect((await one.ok('GET /v1/history?type=principal.erased')).items).toMatchObject([
    { topic: feed.topic, by: 'u_dpo', data: { principal: GONE } },
  ]);

  const watcher = TRANSPORTS[0].connect(one);
  const [watch, changes] = [watcher.watch('0'), []];
  while (!JSON.stringify(changes).includes('principal.erased')) changes.push((await watch.next()).value);
  watcher.close();
  const keys = await redis.keys('*');
  const { items: letters } = await one.ok('GET /v1/dead-letters');
  const told = [changes, letters, keys, await redis.mget(keys), one.log, other.log];
  for (const line of ['GET /v1/export', 'GET /v1/audit', 'GET /v1/history']) told.push(await other.ok(line));
  expect(letters.map(({ key, value }) => atob(key) + atob(value))).toEqual(
    [0, 1].map(() => GONE + malformed.value.replace(ANN, GONE)),
  );
  expect(JSON.stringify(told)).not.toMatch(PRIVATE);
  expect(await runProgram('pg_dump', [feed.database.url])).not.toMatch(PRIVATE);
});

it('a refused revocation goes on holding the checks of someone who is erased', async () => {
  const feed = await createFeed();
  const node = await feed.start();
  await node.send({ type: 'role.granted', data: { group: '*', role: 'viewer', resource: 'ws' } });
  await feed.publish({ type: 'access.blocked', data: { principal: ANN, resourc: 'ws' } });
  expect((await node.request('POST /v1/check', byAgent())).status).toBe(503);
  await node.send(erasure);
  await finished(node);
  expect((await node.request('POST /v1/check', byAgent())).status).toBe(503);
  expect(await node.allows('bo')).toBe(true);
});

it('erases more people at once than share a pass', async () => {
  const feed = await createFeed();
  const node = await feed.start();
  const people = Array.from({ length: 200 }, (_, index) => `leaver_${index}`);
  await node.send(...people.map((principal) => grant(principal)));
  await node.send(...people.map((principal) => ({ ...erasure, data: { principal } })));
  await eventually(async () =>
    expect((await node.ok('GET /v1/history?type=erasure.finished&limit=200')).items).toHaveLength(200),
  );
  expect(await runProgram('pg_dump', [feed.database.url])).not.toContain('leaver_');
});

it('a node that slept through an erasure neither allows from its cache, nor writes the id to the audit log', async () => {
  const feed = await createFeed();
  const [one, sleeper] = [await feed.start(), await feed.start({ SAYSO_KAFKA_CONSUME: 'false' })];
  await one.send(grant(ANN));
  expect(await sleeper.ok('POST /v1/check', byAgent())).toMatchObject({ allowed: true });
  // A denial is written behind.
  await sleeper.ok('POST /v1/check', byAgent('vault'));
  sleeper.pause();
  await one.send(erasure);
  await finished(one);
  sleeper.resume();

  expect(await eventually(() => sleeper.allows(ANN))).toBe(false);
  expect((await sleeper.ok('GET /v1/audit')).items).toMatchObject([{ principal: GONE }, { principal: GONE }]);
});
