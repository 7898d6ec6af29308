import { afterEach, describe, expect, it, jest } from '@jest/globals';
import { nextTurn } from '#cache';
import { createEngine } from '#embedded';
import { MemoryStore } from '#store/memory';
import { POLICY } from '../../../test/support/api.js';
import { grant, read, revoke } from '../../../test/support/grants.js';
import { FairQueue } from '../src/runtime/fair-queue.js';
import { giveWay } from '../src/runtime/give-way.js';
import { LoadShedder } from '../src/runtime/load-shedder.js';
import { RateLimits } from '../src/runtime/rate-limits.js';

const times = <Item>(count: number, make: (index: number) => Item) =>
  Array.from({ length: count }, (_, index) => make(index));

afterEach(() => void jest.restoreAllMocks());

function spin(milliseconds: number) {
  for (const end = performance.now() + milliseconds; performance.now() < end;);
}

describe('a load shedder', () => {
  const admitted = (shedder: LoadShedder, party: string) =>
    times(100, () => {
      try {
        shedder.enter(1, party);
        return 1;
      } catch {
        return 0;
      }
    }).reduce((sum: number, each) => sum + each, 0);

  it('lets one party fill it, and then others in up to an equal share, to twice the limit', () => {
    const shedder = new LoadShedder(12, 'full');
    expect(['a', 'b', 'c', 'd', 'e'].map((party) => admitted(shedder, party))).toEqual([12, 6, 4, 2, 0]);
    shedder.leave(12, 'a');
    expect(admitted(shedder, 'e')).toBe(3);
  });
});

describe('a fair queue', () => {
  it('keeps a slot from any one party, and gives a free one to the party that has fewest', async () => {
    const [queue, started, ends] = [new FairQueue(4, 'full'), [] as string[], [] as (() => void)[]];
    const run = (party: string) =>
      queue.run(party, () => (started.push(party), new Promise<void>((end) => ends.push(end))));
    const all = [...'aaaaabbc'].map(run);
    await nextTurn();
    expect(started.join('')).toBe('aaab');
    while (ends.length > 0) await Promise.resolve(ends.shift()!()).then(nextTurn);
    await Promise.all(all);
    expect(started.join('')).toBe('aaabcbaa');
  });

  it('refuses what has waited too long, and frees the slot of what fails', async () => {
    jest.useFakeTimers();
    const queue = new FairQueue(2, 'full');
    let fail;
    const first = queue.run('a', () => new Promise((_, reject) => (fail = reject)));
    const second = queue.run('a', async () => 'done');
    jest.runAllTimers();
    jest.useRealTimers();
    await expect(second).rejects.toMatchObject({ code: 'overloaded' });
    fail(new Error('failed'));
    await expect(first).rejects.toThrow('failed');
    expect(await queue.run('a', async () => 'done')).toBe('done');
  });
});

it('gives each party a slice in turn, however much work another has paused', async () => {
  const order: string[] = [];
  spin(20);
  await Promise.all(
    [...'aaaaaab'].map(async (party) => {
      await giveWay(party);
      order.push(party);
      spin(2);
    }),
  );
  expect(order.join('')).toBe('abaaaaa');
});

it('gives a key a second of requests at once, and makes it wait out a batch', () => {
  const [limits, key] = [new RateLimits(), { id: 'key', rateLimit: 3 }];
  const clock = jest.spyOn(performance, 'now').mockReturnValue(50_000);
  const wait = () => {
    try {
      return limits.admit(key);
    } catch (error) {
      return error.retryAfter;
    }
  };
  expect(times(4, wait)).toEqual([undefined, undefined, undefined, 1]);
  clock.mockReturnValue(50_340);
  expect(times(2, wait)).toEqual([undefined, 1]);
  limits.charge(key, 30);
  expect(wait()).toBe(11);
  clock.mockReturnValue(61_340);
  expect(wait()).toBeUndefined();
});

describe('an engine', () => {
  async function open(policy: object = POLICY, settings = {}) {
    const clock = { now: Date.now };
    const store = new MemoryStore(clock);
    const engine = createEngine(clock, store, settings);
    const key = (id: string) => ({ ...engine.access.adminKey, id });
    await engine.policies.replace(key('admin'), JSON.stringify(policy), undefined);
    await engine.writer.send(key('admin'), [grant('u_read'), grant('u_other')]);
    return { engine, store, key };
  }

  it("refuses a quiet key nothing while another's batches fill the node", async () => {
    const { engine, key } = await open(POLICY, { maxWaitingReads: 100 });
    const checks = times(50, () => read('u_read'));
    const batches = Promise.allSettled(times(8, () => engine.checks.batch(key('loud'), { checks })));
    const quiet = await Promise.all(times(20, () => engine.checks.one(key('quiet'), read('u_read'))));
    expect(quiet.every(({ allowed }) => allowed)).toBe(true);
    expect((await batches).filter(({ status }) => status === 'rejected')).toHaveLength(6);
  });

  it('answers a large batch at one revision, though changes come between its steps', async () => {
    const { engine, key } = await open();
    const checks = times(1000, () => read('u_read'));
    const allowedAt = new Map([[(await engine.checks.one(key('a'), checks[0])).revision, true]]);
    // Each step then outlasts its slice, and the change lands after the first.
    const { read: readCache } = engine.cache;
    let changing;
    engine.cache.read = function (compute) {
      spin(3);
      changing ??= Promise.resolve().then(async () => {
        allowedAt.set((await engine.writer.send(key('admin'), revoke('u_read'))).revision, false);
        await engine.cache.catchUp();
      });
      return readCache.call(this, compute);
    };
    const { results, revision } = await engine.checks.batch(key('a'), { checks });
    await changing;
    expect(allowedAt.get(revision)).toBe(false);
    expect(results.filter(({ allowed }) => allowed)).toEqual([]);
  });

  it('settles the spends that wait for one budget together, and those of another beside them', async () => {
    const { engine, store, key } = await open({
      ...POLICY,
      budgets: [{ verbs: ['documents:read'], max: 150, per: '1h' }],
    });
    const draw = jest.spyOn(store.ledger, 'draw');
    const spend = (principal: string, index: number) =>
      engine.checks.one(key('agents'), {
        ...read(principal),
        delegation: { actor: 'assistant', scopes: ['documents:read'], spend: `use-${index}`, silent: true },
      });
    const answers = await Promise.all([
      ...times(201, (index) => spend('u_read', index)),
      spend('u_other', 0),
    ]);
    expect(answers.map(({ allowed }) => allowed)).toEqual([...times(201, (index) => index < 150), true]);
    expect(draw.mock.calls.map(([draws]) => [draws[0].principal, draws.length])).toEqual([
      ['u_read', 1],
      ['u_other', 1],
      ['u_read', 100],
      ['u_read', 100],
    ]);
  });
});
