import { PassThrough } from 'node:stream';
import { expect, it, jest } from '@jest/globals';
import { NO_LOG, NO_METRICS, Replica } from '#engine';
import { MemoryStore } from '#store/memory';
import { createEngine } from '../../embedded/src/engine.js';

const START = Date.parse('2027-01-01T00:00:00Z');
const END = '2027-01-01T01:00:00.000Z';
const CHECK = { principal: 'ann', verb: 'read', resource: 'doc' };
const EXPIRED = { code: 'unauthenticated', message: `the key expired at ${END}` };

async function setUp(more: object = { scopes: ['check', 'write'] }) {
  const clock = { time: START, now: () => clock.time };
  const store = new MemoryStore(clock);
  const engine = createEngine(clock, store);
  const create = (request: object) =>
    engine.keys.create(engine.access.adminKey, { name: 'test', ...request });
  const { key } = await create({ expiresAt: END, ...more });
  const { upstream } = engine;
  const replica = new Replica({
    ...upstream.configuration,
    upstream,
    clock,
    log: NO_LOG,
    metrics: NO_METRICS,
  });
  const admit = async (home: Pick<Replica, 'access'>, scope: 'check' | 'write' = 'check') =>
    home.access.admit(`Bearer ${key}`, scope);
  return { clock, store, engine, replica, create, admit };
}

it.each(['engine', 'replica'] as const)('the %s refuses a key from its expiry on', async (name) => {
  const { clock, admit, [name]: home } = await setUp();
  clock.time = Date.parse(END) - 1;
  const caller = await admit(home);
  expect(await home.checks.one(caller, CHECK)).toMatchObject({ allowed: false });
  clock.time++;
  await expect(admit(home)).rejects.toMatchObject(EXPIRED);
  await expect(admit(home, 'write')).rejects.toMatchObject(EXPIRED);
  // As on a stream, which was admitted when it was opened.
  await expect(home.checks.one(caller, CHECK)).rejects.toMatchObject(EXPIRED);
});

it('ends an open watch, which gets no later change', async () => {
  const { clock, engine, admit, create } = await setUp();
  const stream = new PassThrough({ objectMode: true });
  const messages: object[] = [];
  const opened = new Promise((resolve) => stream.on('data', (message) => resolve(messages.push(message))));
  const outlet = { stream, gone: () => false, encode: (message) => message };
  const ending = engine.watches.stream(await admit(engine), undefined, outlet).catch((error) => error);
  await opened;
  clock.time = Date.parse(END);
  await create({ scopes: ['check'] });
  expect(await ending).toMatchObject(EXPIRED);
  expect(messages.filter((message) => 'change' in message)).toEqual([]);
});

it("refuses an expiry that has passed, and does not pass on an expired key's directory by accident", async () => {
  const directory = { scopes: ['write'], idPrefix: 'acme/' };
  const { clock, create } = await setUp(directory);
  clock.time = Date.parse(END);
  await expect(create({ scopes: ['check'], expiresAt: END })).rejects.toThrow(
    'expiresAt: has already passed',
  );
  await expect(create(directory)).rejects.toThrow(/reuseIdPrefix/);
});

it.each(['engine', 'replica'] as const)(
  'records uses on the %s now and then, in no revision',
  async (name) => {
    const { clock, store, engine, admit, [name]: home } = await setUp();
    const saves = jest.spyOn(store, 'saveKeyUses');
    const lastUse = async () => (await engine.keys.list())[0]?.lastUsedAt;
    await engine.cache.catchUp();
    const { revision } = engine.cache.version;
    expect(await lastUse()).toBeUndefined();
    for (; clock.time <= START + 45_000; clock.time += 500) {
      await admit(home);
      await lastUse();
    }
    expect(await lastUse()).toBe('2027-01-01T00:00:30.000Z');
    expect(saves).toHaveBeenCalledTimes(2);
    await engine.cache.catchUp();
    expect(engine.cache.version.revision).toBe(revision);
  },
);
