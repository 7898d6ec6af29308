import { once } from 'node:events';
import { beforeEach, describe, expect, it, jest } from '@jest/globals';
import { createTestKit } from '@sayso/client/testing';
import { POLICY } from '../../../test/support/api.js';
import { delegatedHeaders, Harness, onBehalfOf } from '../src/agent/index.js';
import { mcpAuth } from '../src/mcp/index.js';

const [READ, INVITE] = ['documents:read', 'members:invite'];
const audience = { name: 'workspaces', url: 'https://workspaces.example' };
const ann = { principal: 'ann' };
const inAnHour = () => new Date(Date.now() + 3_600_000);
const tokenWith = (claims) => `header.${Buffer.from(JSON.stringify(claims)).toString('base64url')}.signature`;
let kit, harness;

const harnessWith = (more = {}) => new Harness({ sayso: kit.sayso, actor: 'assistant', ...more });
const read = (run, { resource = 'ws', by = harness, ...more } = {}) =>
  run.call(by.tool({ requires: () => ({ verb: READ, resource }), execute: () => 'read', ...more }), {});
const resumed = (run, options?) => harness.resume(JSON.parse(JSON.stringify(run.save())), options);

beforeEach(async () => {
  const events = [
    { type: 'role.granted', data: { ...ann, role: 'admin', resource: 'ws' } },
    { type: 'role.granted', data: { group: '*', role: 'viewer', resource: 'lobby' } },
  ] as const;
  kit = await createTestKit({ policy: POLICY, events });
  harness = harnessWith();
});

it.each<[string, () => unknown]>([
  ['scope', () => harness.run(ann).subAgent({ actor: 'helper', scope: [READ] })],
  ['scopes', () => harness.run(ann).subAgent({ actor: 'helper', scopes: null })],
  ['scopes', () => harness.run({ ...ann, scopes: [READ] })],
  ['expireAt', () => harness.run({ ...ann, expireAt: new Date() })],
  ['scope', () => harness.run({ ...ann, delegation: { actor: 'planner', scope: [READ] } })],
  ['deadline', () => harness.run(ann, { deadline: 60_000 })],
  ['save', () => harness.run(ann).save({ scopes: [READ] })],
  ['until', () => harness.resume({ ...harness.run(ann).save(), until: 'noon' })],
  ['timeoutMs', () => harness.run(ann).call(() => Promise.resolve(), {}, { timeoutMs: 1 })],
  [
    'requires: parnet',
    () => read(harness.run(ann), { requires: () => ({ verb: READ, resource: 'doc', parnet: 'ws' }) }),
  ],
  ['scopes', () => harness.tool({ audience: { ...audience, scopes: [] }, requires: () => [], execute() {} })],
  ['dryRun', () => kit.sayso.send([], { dryRun: true })],
  ['actor', () => kit.sayso.listAwaitingApproval({ actor: 'bot' })],
  ['actor', () => kit.sayso.audit({}, { actor: 'assistant' })],
  ['from', () => kit.sayso.watch({ from: '1' })],
  ['scope', () => kit.tokenFor('ann', { scope: READ })],
  ['scopes', () => mcpAuth(kit.guard, { clients: 'any', scopes: [READ] } as never)],
])('refuses the option %s, in case %#', (name, attempt) =>
  expect((async () => attempt())()).rejects.toThrow(new RegExp(`^${name}: `)),
);

describe('a resumed run', () => {
  it("keeps the earliest deadline, and the end of its user's session", () => {
    const [deadline, later] = [inAnHour(), new Date(Date.now() + 7_200_000)];
    const runs = [
      resumed(harness.run(ann, { deadline }), { deadline: later }),
      resumed(harness.run(ann, { deadline }).subAgent({ actor: 'helper', deadline: later })),
      resumed(resumed(harness.run({ ...ann, expiresAt: deadline }))),
    ];
    expect(runs.map((run) => run.deadline)).toEqual([deadline, deadline, deadline]);
  });

  it('ends at that deadline, even within a call', async () => {
    const run = resumed(harness.run(ann, { deadline: new Date(Date.now() + 100) }));
    const execute = (_, { signal }) => once(signal, 'abort').then(() => signal.throwIfAborted());
    await expect(read(run, { execute })).rejects.toThrow('deadline has passed');
    await expect(read(run)).rejects.toThrow('deadline has passed');
  });

  it('outlives a verified token', async () => {
    const caller = await kit.guard.authenticate({
      headers: { authorization: `Bearer ${await kit.tokenFor('ann')}` },
    });
    expect(resumed(harness.run(caller)).deadline).toBeUndefined();
  });

  it('cannot come of one that only a signal would end, or that has ended', () => {
    expect(() =>
      harness
        .run(ann, { signal: AbortSignal.timeout(60_000) })
        .subAgent({ actor: 'b' })
        .save(),
    ).toThrow('needs a deadline');
    expect(() =>
      harness.run(ann, { signal: AbortSignal.abort(new Error('over')), deadline: inAnHour() }).save(),
    ).toThrow('over');
  });

  it('gets no grant of group * that its caller lacked', async () => {
    const run = resumed(harness.run({ ...ann, excludeEveryone: true }));
    expect([await read(run), await read(run, { resource: 'lobby' })]).toMatchObject([
      'read',
      { denied: true },
    ]);
  });
});

it("a run's scopes reach the guard, though the provider's token has more", async () => {
  const exchange = (request) => kit.provider.exchange({ ...request, scopes: [READ, INVITE] });
  const by = harnessWith({ provider: { ...kit.provider, exchange } });
  const run = by.run({ ...ann, accessToken: await kit.tokenFor('ann') }, { scopes: [READ] });
  async function execute() {
    const caller = await kit.guard.authenticate({ headers: await delegatedHeaders(audience.url) });
    await kit.guard.require(caller, { verb: READ, resource: 'ws' });
    return kit.guard.require(caller, { verb: INVITE, resource: 'ws' }).catch(({ code }) => code);
  }
  expect(await read(run, { by, audience, execute })).toBe('insufficient_scope');
});

describe('after a sign-out a minute ago', () => {
  const ago = (seconds) => Math.floor(Date.now() / 1000) - seconds;
  beforeEach(() => kit.sayso.send({ type: 'sessions.revoked', time: new Date(ago(60) * 1000), data: ann }));

  it('a new run without a token goes on, and one on a credential of unknown age does not', async () => {
    expect(await read(harness.run(ann))).toBe('read');
    for (const more of [{ accessToken: 'opaque' }, { delegation: { actor: 'bot', scopes: [READ] } }]) {
      const run = harness.run({ ...ann, ...more });
      expect([await read(run), await read(resumed(run))]).toMatchObject([
        { reason: 'session_revoked', message: expect.stringContaining('issuedAt') },
        { reason: 'session_revoked' },
      ]);
    }
  });

  it("Entra's backdated token counts from when it was issued", async () => {
    const by = harnessWith({
      provider: onBehalfOf({ issuer: 'https://id.example', clientId: 'assistant', clientSecret: 'unused' }),
    });
    const issued = (seconds) =>
      read(by.run({ ...ann, accessToken: tokenWith({ iat: ago(seconds + 300) }) }), { by });
    expect([await issued(50), await issued(70)]).toMatchObject(['read', { reason: 'session_revoked' }]);
  });
});

it('renews a token that the provider may have called invalid, and otherwise reports the set-up', async () => {
  const exchange = async ({ subjectToken, scopes }) =>
    subjectToken === 'new' ? { accessToken: 'issued', scopes } : 'invalid';
  const by = harnessWith({ provider: { ...kit.provider, exchange } });
  const readWith = (refresh?) => read(by.run({ ...ann, accessToken: 'old', refresh }), { by, audience });
  const futile = jest.fn(async () => ({ accessToken: 'no better' }));
  for (const refresh of [undefined, futile])
    await expect(readWith(refresh)).rejects.toMatchObject({ code: 'provider_misconfigured' });
  expect([futile.mock.calls.length, await readWith(async () => ({ accessToken: 'new' }))]).toEqual([
    1,
    'read',
  ]);
});
