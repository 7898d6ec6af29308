import { afterAll, afterEach, beforeAll, expect, it } from '@jest/globals';
import pg from 'pg';
import { createDatabase, startTcpProxy } from '../servers/index.js';
import { apiOf, eventually } from '../support/api.js';
import { grant, read } from '../support/grants.js';
import { startNode } from '../support/node.js';
import { overGrpc, TRANSPORTS, untilFailure } from '../support/transports.js';

const ROOM = 5;

let database, link, node;
let api: ReturnType<typeof apiOf>;

beforeAll(async () => {
  database = await createDatabase();
  const url = new URL(database.url);
  link = await startTcpProxy(Number(url.port));
  url.port = String(link.port);
  node = await startNode({
    env: { SAYSO_DATABASE_URL: url.href, SAYSO_MAX_WAITING_READS: String(ROOM), SAYSO_MAX_STALE: '1s' },
  });
  api = apiOf(node);
  await api.applyPolicy();
  await api.send(grant('u_read'));
});
afterEach(() => link.thaw());
afterAll(async () => {
  await node?.kill();
  await link?.close();
  await database?.drop();
});

/** Starts the calls, and fills `outcomes` with each one's error code, or `done`, as they come. */
function launch(calls: Promise<unknown>[]) {
  const outcomes: string[] = [];
  const settled = calls.map(async (call) => {
    const outcome = await call.then(
      () => 'done',
      ({ code }) => code,
    );
    outcomes.push(outcome);
    return outcome;
  });
  return { outcomes, all: Promise.all(settled) };
}

it.each(TRANSPORTS)(
  'refuses reads over $name beyond its room, while the others still wait',
  async ({ connect }) => {
    const sayso = connect(node);
    await sayso.check(read('u_read'));
    const shedBefore = await api.metric('sayso_shed_reads_total');
    link.freeze();
    const { outcomes, all } = launch(Array.from({ length: ROOM + 10 }, () => sayso.check(read('u_read'))));
    await eventually(() => expect(outcomes.length).toBeGreaterThanOrEqual(10));
    link.thaw();
    await all;
    expect(outcomes).toEqual([...Array(10).fill('overloaded'), ...Array(ROOM).fill('done')]);
    expect(await api.metric('sayso_shed_reads_total')).toBe(shedBefore + 10);
    sayso.close();
  },
);

it('refuses writes beyond its queue while the others still wait, and applies just those that it took', async () => {
  const rival = new pg.Client(database.url);
  await rival.connect();
  await rival.query('begin; select from head for update');
  // One connection carries 2,000 calls at a time.
  const clients = [overGrpc(node), overGrpc(node)];
  const resources = Array.from({ length: 2200 }, (_, index) => `ws_${index}`);
  const { outcomes, all } = launch(
    resources.map((id, index) => clients[index % 2]!.send(grant('u_busy', id))),
  );
  await eventually(() => expect(outcomes.length).toBeGreaterThanOrEqual(100)).finally(() => rival.end());

  const results = await all;
  expect(outcomes.slice(0, 100)).toEqual(Array(100).fill('overloaded'));
  expect(new Set(results)).toEqual(new Set(['overloaded', 'done']));
  const { grants } = await clients[0]!.snapshot('u_busy');
  expect(grants.map(({ resource }) => resource)).toEqual(
    resources.filter((_, index) => results[index] === 'done').sort(),
  );
  for (const client of clients) client.close();
});

it('fails closed and says so while the store is silent, and recovers by itself', async () => {
  const clients = TRANSPORTS.map(({ connect }) => connect(node));
  const watches = clients.map((client) => client.watch());
  await Promise.all(watches.map((watch) => watch.next()));
  link.freeze();
  const [check, readiness, liveness, overGrpcToo] = await Promise.all([
    api.request('POST /v1/check', read('u_read')),
    api.request('GET /readyz'),
    api.request('GET /healthz'),
    clients[1]!.check(read('u_read')).catch((error) => error),
  ]);
  expect(check).toMatchObject({ status: 503, body: { code: 'unavailable' } });
  expect(check.headers.get('retry-after')).toBe('1');
  expect(overGrpcToo).toMatchObject(TRANSPORTS[1]!.refusal('unavailable'));
  expect(readiness).toMatchObject({ status: 503, body: { ready: false } });
  expect(liveness.status).toBe(200);
  // The store has been silent for longer than the cap.
  const [stale, stranger] = await Promise.all([
    api.request('POST /v1/check', { ...read('u_read'), maxStaleMs: 365 * 86_400_000 }),
    apiOf(node, 'unknown').request('POST /v1/check', read('u_read')),
  ]);
  expect(stale.status).toBe(503);
  expect([readiness.body.problem, stranger.body.detail]).toEqual([
    'the store cannot be read',
    'the key cannot be verified now',
  ]);
  for (const watch of watches)
    expect((await untilFailure(watch)).failure).toMatchObject({ code: 'unavailable' });

  link.thaw();
  expect(await eventually(() => api.ok('POST /v1/check', read('u_read')))).toMatchObject({ allowed: true });
  for (const client of clients) client.close();
});
