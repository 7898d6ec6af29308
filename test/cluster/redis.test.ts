import { describe, expect, it } from '@jest/globals';
import { startRedis } from '../servers/index.js';
import { eventually } from '../support/api.js';
import { afterTest, createFeed } from '../support/feed.js';
import { grant, revoke } from '../support/grants.js';

const USERS = Array.from({ length: 100 }, (_, index) => `u${index}`);

/** A node that has answered for every user, and so has left their records in Redis. */
async function warmCluster() {
  const redis = await startRedis();
  afterTest(redis.stop);
  const feed = await createFeed();
  const start = (env = {}) => feed.start({ SAYSO_REDIS_URL: redis.url, ...env });
  const warm = await start();
  await warm.send(...USERS.map((user) => grant(user, `ws_${user}`)));
  expect(await allowedOn(warm)).toEqual(USERS);
  return { redis, warm, start };
}

async function allowedOn(node) {
  const allowed: string[] = [];
  for (const user of USERS)
    if (await node.allows(user, { resource: `ws_${user}`, waitForFeed: false })) allowed.push(user);
  return allowed;
}

describe('Redis', () => {
  it('spares PostgreSQL over nine tenths of the fact queries of a cold node', async () => {
    const { warm, start } = await warmCluster();
    await warm.send(revoke('u0', 'ws_u0'));
    const [withRedis, without] = [await start(), await start({ SAYSO_REDIS_URL: '' })];
    for (const node of [withRedis, without]) expect(await allowedOn(node)).toEqual(USERS.slice(1));

    const queries = await without.metric('sayso_fact_queries_total');
    expect(queries).toBeGreaterThanOrEqual(USERS.length);
    expect(await withRedis.metric('sayso_fact_queries_total')).toBeLessThan(queries / 10);
  });

  it('can be gone: warm and cold nodes answer, revocations hold, and nodes stay ready', async () => {
    const { redis, warm, start } = await warmCluster();
    await redis.kill();
    const cold = await start();
    await cold.send(revoke('u0', 'ws_u0'));

    for (const node of [warm, cold]) {
      expect(await allowedOn(node)).toEqual(USERS.slice(1));
      expect(await node.request('GET /readyz')).toMatchObject({
        status: 200,
        body: { redis: { state: 'down' } },
      });
    }
    await redis.start();
    await eventually(async () => expect(await cold.metric('sayso_redis_up')).toBe(1));
  });
});
