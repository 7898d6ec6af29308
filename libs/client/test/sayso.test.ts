import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { apiOf } from '../../../test/support/api.js';
import { startNode } from '../../../test/support/node.js';
import { RefusedError, Sayso, UnavailableError } from '../src/index.js';

let node;
let sayso: Sayso;

const viewer = (principal: string) => ({ principal, role: 'viewer', resource: 'ws' });
const reading = (principal: string) => ({ principal, verb: 'documents:read', resource: 'ws' });

beforeAll(async () => {
  node = await startNode();
  await apiOf(node).applyPolicy();
  sayso = new Sayso({ url: `${node.url}/`, key: node.adminKey });
  await sayso.send({ type: 'role.granted', data: viewer('auth0|7') });
});
afterAll(() => node.stop());

describe('checks that are made together', () => {
  /** A client that keeps the number of checks in each request, and lets `onAnswer` hold up each answer. */
  function counting(onAnswer = async () => {}) {
    const sizes: number[] = [];
    const fetch = async (url, init) => {
      sizes.push(JSON.parse(init.body).checks?.length ?? 1);
      return globalThis.fetch(url, init).finally(onAnswer);
    };
    return { sizes, client: new Sayso({ url: node.url, key: node.adminKey, fetch }) };
  }

  it('share requests, and each gets its own answer', async () => {
    const { sizes, client } = counting();
    const principals = Array.from({ length: 300 }, (_, index) =>
      index % 7 ? `stranger ${index}` : 'auth0|7',
    );
    const answers = await Promise.all(
      principals.map((principal) => client.has(principal, 'documents:read', 'ws')),
    );
    expect(answers).toEqual(principals.map((principal) => principal === 'auth0|7'));
    expect(sizes).toEqual([128, 128, 44]);
  });

  it('never join a request that has left', async () => {
    await sayso.send({ type: 'role.granted', data: viewer('leaver') });
    let later;
    const { client } = counting(async () => {
      if (later) return;
      await sayso.send({ type: 'role.revoked', data: viewer('leaver') });
      later = client.has('leaver', 'documents:read', 'ws');
    });
    expect(await client.has('leaver', 'documents:read', 'ws')).toBe(true);
    expect(await later).toBe(false);
  });

  it('do not wait for the feed, or go stale, because another does', async () => {
    const { sizes, client } = counting();
    const delegation = { actor: 'assistant', scopes: [] };
    const kinds = [{}, { waitForFeed: true }, { maxStaleMs: 100 }, { delegation }];
    await Promise.all(
      [...kinds, ...kinds].map((more) => client.has('auth0|7', 'documents:read', 'ws', more)),
    );
    expect(sizes).toEqual([2, 2, 2, 2]);
  });

  it("are not failed by another's bad input or signal", async () => {
    const stop = new AbortController();
    const asking = Promise.allSettled([
      sayso.check(reading('auth0|7')),
      sayso.check(reading('')),
      sayso.check(reading('auth0|7'), { signal: stop.signal }),
    ]);
    stop.abort('enough');
    expect(await asking).toMatchObject([
      { value: { allowed: true } },
      {
        reason: { code: 'invalid_request', index: undefined, message: expect.stringMatching(/^principal: /) },
      },
      { reason: 'enough' },
    ]);
  });

  it('all hear of a failure of their request', async () => {
    const client = new Sayso({ url: node.url, key: 'mistaken' });
    const outcomes = await Promise.allSettled([client.check(reading('ann')), client.check(reading('bob'))]);
    expect(outcomes).toMatchObject([{ reason: { status: 401 } }, { reason: { status: 401 } }]);
  });
});

describe('reads', () => {
  it('gives a denial as a value', async () => {
    expect(await sayso.has('auth0|7', 'documents:read', 'ws')).toBe(true);
    expect(await sayso.has('auth0|7', 'documents:read', 'doc', { parent: 'ws' })).toBe(true);
    expect(await sayso.has('auth0|7', 'members:invite', 'ws')).toBe(false);
    expect(await sayso.check(reading('stranger'), { waitForFeed: true })).toEqual({
      allowed: false,
      reason: 'originator_not_entitled',
      revision: expect.stringMatching(/^\d+$/),
    });
  });

  it('answers a batch in order, and names the check that it refuses', async () => {
    const { results } = await sayso.checkBatch([reading('stranger'), reading('auth0|7')]);
    expect(results.map(({ allowed }) => allowed)).toEqual([false, true]);
    await expect(sayso.checkBatch([reading('auth0|7'), reading('')])).rejects.toMatchObject({
      name: 'RefusedError',
      code: 'invalid_request',
      status: 400,
      index: 1,
    });
  });

  it('sends a misspelt field on to be refused, as it might have denied', async () => {
    const check = { ...reading('auth0|7'), waitForfeed: true };
    await expect(sayso.check(check)).rejects.toThrow('unknown key "waitForfeed"');
  });

  it('gives a snapshot', async () => {
    expect(await sayso.snapshot('auth0|7')).toMatchObject({
      suspended: false,
      grants: [{ role: 'viewer', resource: 'ws', verbs: ['documents:read'] }],
    });
  });

  it('takes a wrong key for a refusal, not a denial', async () => {
    const asking = new Sayso({ url: node.url, key: 'mistaken' }).has('auth0|7', 'documents:read', 'ws');
    await expect(asking).rejects.toBeInstanceOf(RefusedError);
    await expect(asking).rejects.toMatchObject({ code: 'unauthenticated', status: 401 });
  });

  it('gives up at the deadline, or with the reason of a signal', async () => {
    node.pause();
    try {
      const late = sayso.check(reading('auth0|7'), { timeoutMs: 50 });
      await expect(late).rejects.toBeInstanceOf(UnavailableError);
      await expect(late).rejects.toMatchObject({ code: 'timeout' });

      const stop = new AbortController();
      const stopped = sayso.check(reading('auth0|7'), { signal: stop.signal });
      stop.abort('no longer needed');
      await expect(stopped).rejects.toBe('no longer needed');
    } finally {
      node.resume();
    }
  });
});

describe('send', () => {
  it('gives the outcome of each event, and takes Dates', async () => {
    const granted = { type: 'role.granted', source: 'hr', id: '1', data: viewer('ann') } as const;
    const { results } = await sayso.send([
      granted,
      granted,
      { type: 'role.revoked', time: new Date('2025-01-01'), data: viewer('ann') },
    ]);
    expect(results.map(({ outcome }) => outcome)).toEqual(['applied', 'duplicate', 'superseded']);
  });

  it('does not let an invalid Date become a grant that never expires', async () => {
    const data = { ...viewer('bob'), expiresAt: new Date('next week') };
    await expect(sayso.send({ type: 'role.granted', data })).rejects.toMatchObject({
      code: 'invalid_event',
      message: 'expiresAt: is Invalid Date',
    });
    expect(await sayso.has('bob', 'documents:read', 'ws')).toBe(false);
  });
});

describe('watch', () => {
  it('replays from a revision, and then follows', async () => {
    const { revision: since } = await sayso.send({ type: 'role.granted', data: viewer('cy') });
    await sayso.send({ type: 'role.revoked', data: viewer('cy') });
    const seen: string[] = [];
    for await (const message of sayso.watch({ since })) {
      if (message.type === 'change') seen.push(...message.events.map(({ type }) => type));
      else await sayso.send({ type: 'principal.suspended', data: { principal: 'cy' } });
      if (seen.length === 2) break;
    }
    expect(seen).toEqual(['role.revoked', 'principal.suspended']);
  });

  it('is refused a revision that the store does not have', async () => {
    await expect(sayso.watch({ since: '999999' }).next()).rejects.toMatchObject({
      name: 'RefusedError',
      code: 'revision_gone',
    });
  });

  it('ends with a refusal when its key is revoked', async () => {
    const { id, key } = await apiOf(node).ok('POST /v1/keys', { name: 'watcher', scopes: ['check'] });
    const watch = new Sayso({ url: node.url, key }).watch();
    await watch.next();
    await apiOf(node).ok(`DELETE /v1/keys/${id}`);
    const drain = async () => {
      for await (const message of watch) expect(message.type).toBe('heartbeat');
    };
    await expect(drain()).rejects.toMatchObject({ name: 'RefusedError', code: 'unauthenticated' });
  });
});

it.each([
  [{ key: 'k', waitForFeed: true }, /^waitForFeed: is not one of/],
  [{ key: 'k', baseUrl: 'http://127.0.0.1:1' }, /^baseUrl: is not one of/],
  ['http://127.0.0.1:1', /^options: must be an object/],
])('a client refuses the options %j', (options, message) => {
  expect(() => new Sayso(options as never)).toThrow(message);
});
