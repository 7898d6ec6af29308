import { afterAll, describe, expect, it, jest } from '@jest/globals';
import { pagesOf, Sayso } from '@sayso/client';
import { Harness } from '@sayso/client/agent';
import { createTestKit } from '@sayso/client/testing';
import { apiOf, eventually, POLICY } from '../../../test/support/api.js';
import { startNode } from '../../../test/support/node.js';

const [READ, WRITE, REMOVE] = ['documents:read', 'documents:write', 'members:remove'];
const owned = { verb: 'documents:delete', when: 'resource.properties.owner == principal.id' };
const policy = {
  roles: {
    ...POLICY.roles,
    author: { verbs: [owned, { verb: 'sign', when: 'principal.id in context.signers' }] },
  },
  budgets: [{ verbs: [REMOVE], max: 2, per: '1h' }],
};
const event = (type, data, more = {}) => ({ type, data, ...more });
const events = [
  event('resource.upserted', { resource: 'ws', type: 'workspace', parent: 'org' }),
  ...['a', 'b', 'c'].map((resource) =>
    event('resource.upserted', { resource, type: 'doc', parent: 'ws', properties: { owner: resource } }),
  ),
  event('member.added', { group: 'staff', principal: 'ann' }),
  event('role.granted', { group: 'staff', role: 'admin', resource: 'org' }, { source: 'hr' }),
  event('role.granted', { group: '*', role: 'author', resource: 'ws' }),
  event('role.granted', { principal: 'bo', role: 'viewer', resource: 'ws' }),
  event('access.blocked', { principal: 'bo', resource: 'b' }),
];
const agent = (more = {}) => ({
  actor: 'assistant',
  scopes: [READ, REMOVE],
  issuedAt: new Date(Date.now() + 1000),
  ...more,
});

let node;
afterAll(() => node.stop());
const SERVICES = {
  'the testing kit': async () => (await createTestKit({ policy, events })).sayso,
  async 'a node'() {
    await apiOf((node = await startNode())).applyPolicy(policy);
    await apiOf(node).send(...events);
    return new Sayso({ url: node.url, key: node.adminKey });
  },
};

describe.each(Object.keys(SERVICES))('%s', (name) => {
  let started: Promise<Sayso>;
  const test = (title: string, body: (sayso: Sayso) => Promise<void>) =>
    it(title, async () => body(await (started ??= SERVICES[name]())));

  test('streams changes and decisions', async (sayso) => {
    await sayso.check({ principal: 'streamed', verb: READ, resource: 'a', delegation: agent() });
    const kinds = new Set();
    for await (const { kind, decision } of sayso.followAudit()) {
      kinds.add(kind);
      if (decision?.principal === 'streamed') break;
    }
    expect([...kinds]).toEqual(['change', 'decision']);
  });

  test('gives each reason', async (sayso) => {
    await sayso.send([
      event('principal.suspended', { principal: 'rogue' }),
      event('run.stopped', { run: 'halted' }),
      event('sessions.revoked', { principal: 'ann' }),
    ]);
    const cases = [
      ['granted', 'ann', WRITE, 'a'],
      ['granted', 'bo', READ, 'new', { parent: 'ws' }],
      ['granted', 'a', owned.verb, 'a'],
      ['originator_not_entitled', 'a', owned.verb, 'b'],
      ['granted', 'a', 'sign', 'b', { context: { signers: ['a'] } }],
      ['blocked', 'bo', READ, 'b'],
      ['unknown_verb', 'ann', 'fly', 'a'],
      ['principal_suspended', 'rogue', READ, 'a'],
      ['scope_missing', 'ann', WRITE, 'a', { delegation: agent() }],
      ['actor_suspended', 'ann', READ, 'a', { delegation: agent({ priorActors: ['rogue'] }) }],
      ['run_stopped', 'ann', READ, 'a', { delegation: agent({ run: 'halted' }) }],
      ['session_revoked', 'ann', READ, 'a', { delegation: agent({ issuedAt: new Date(0) }) }],
      ['session_revoked', 'ann', READ, 'a', { delegation: agent({ issuedAt: undefined }) }],
      ['originator_not_entitled', 'a', owned.verb, 'a', { excludeEveryone: true }],
      ['originator_not_entitled', 'a', owned.verb, 'b', { properties: { resource: { owner: 'a' } } }],
    ] as const;
    const { results } = await sayso.checkBatch(
      cases.map(([, principal, verb, resource, more]) => ({ principal, verb, resource, ...more })),
    );
    expect(results.map(({ reason }) => reason)).toEqual(cases.map(([reason]) => reason));
    expect(
      await sayso.checkDelegation({ principal: 'nobody', verb: READ, delegation: agent() }),
    ).toMatchObject({ allowed: true });
    await eventually(async () =>
      expect((await sayso.audit({ run: 'halted', allowed: false })).items).toMatchObject([
        { principal: 'ann', actor: 'assistant', resource: 'a' },
      ]),
    );
  });

  test('orders events by time, drops a repeat, and takes a request whole or not at all', async (sayso) => {
    const data = { principal: 'cy', role: 'viewer', resource: 'ws' };
    const revocation = event('role.revoked', data, { source: 's', id: '1', time: '2020-01-02T00:00:00Z' });
    const { results } = await sayso.send([
      revocation,
      revocation,
      event('role.granted', data, { time: '2020-01-01T00:00:00Z' }),
    ]);
    expect(results.map(({ outcome }) => outcome)).toEqual(['applied', 'duplicate', 'superseded']);
    await expect(
      sayso.send([event('role.granted', data), event('role.granted', { ...data, role: 'nope' })]),
    ).rejects.toMatchObject({ code: 'unknown_role', status: 400, index: 1 });
    await expect(sayso.has('', READ, 'ws')).rejects.toThrow(/^principal: must be 1 to 512 bytes/);
    expect(await sayso.has('cy', READ, 'ws')).toBe(false);
  });

  test('lists, explains and shows what is held', async (sayso) => {
    const pages = [];
    for await (const { items } of pagesOf((cursor) =>
      sayso.listResources({ principal: 'bo', verb: READ, limit: 2, cursor }),
    ))
      pages.push(items);
    expect(pages).toEqual([['a', 'c'], ['ws']]);
    expect(
      (await sayso.listResources({ principal: 'ann', verb: READ, type: 'doc', under: 'b' })).items,
    ).toEqual(['b']);
    expect((await sayso.listPrincipals({ verb: READ, resource: 'a' })).items).toEqual(['ann', 'bo']);
    expect((await sayso.listVerbs({ principal: 'ann', resource: 'a', delegation: agent() })).items).toEqual([
      READ,
      REMOVE,
    ]);
    const listed = async (excludeEveryone) => [
      (await sayso.listResources({ principal: 'a', verb: owned.verb, excludeEveryone })).items,
      (await sayso.listVerbs({ principal: 'a', resource: 'a', excludeEveryone })).items,
      (
        await sayso.listPrincipals({
          verb: 'sign',
          resource: 'a',
          context: { signers: ['bo'] },
          excludeEveryone,
        })
      ).items,
    ];
    expect([await listed(false), await listed(true)]).toEqual([
      [['a'], [owned.verb], ['bo']],
      [[], [], []],
    ]);
    await expect(
      sayso.listResources({ principal: 'ann', verb: WRITE, delegation: agent() }),
    ).rejects.toMatchObject({ code: 'scope_missing' });
    expect(await sayso.explain({ principal: 'ann', verb: READ, resource: 'a' })).toMatchObject({
      memberships: [{ group: 'staff' }],
      grant: { event: { source: 'hr' } },
    });
    expect(await sayso.snapshot('bo')).toMatchObject({ blocks: [{ resource: 'b' }] });
  });

  test('counts a budget, and its approvals', async (sayso) => {
    const checkOf = (spend) => ({
      principal: 'ann',
      verb: REMOVE,
      resource: 'ws',
      delegation: agent({ spend }),
    });
    const spend = async (keys: string, options = {}) =>
      (await sayso.checkBatch([...keys].map(checkOf), options)).results
        .map(({ allowed }) => Number(allowed))
        .join('');
    expect([await spend('abc', { allOrNothing: true }), await spend('deedf')]).toEqual(['000', '11110']);
    expect((await sayso.explain(checkOf(undefined))).reason).toBe('approval_required');
    expect(
      await sayso.approve({ principal: 'ann', actor: 'assistant', verb: REMOVE, count: 1 }),
    ).toMatchObject({ remaining: 1 });
    expect(await spend('gh')).toBe('10');

    await sayso.approve({ principal: 'ann', actor: 'assistant', verb: REMOVE, count: 1 });
    const uses = [
      {},
      { spend: 'i', reserveAs: 'r' },
      ...['j', 'k'].map((spend) => ({ spend, reservation: 'r' })),
    ];
    const results = [];
    for (const use of uses)
      results.push(...(await sayso.checkBatch([{ ...checkOf(undefined), delegation: agent(use) }])).results);
    const granted = { allowed: true, reason: 'granted' };
    expect(results).toEqual([
      { ...granted, uncounted: true },
      granted,
      granted,
      { allowed: false, reason: 'approval_required', approval: { id: expect.any(String) } },
    ]);
  });

  test('streams changes, and so stops a running call', async (sayso) => {
    const harness = new Harness({ sayso, actor: 'assistant' });
    const revocation = event('role.revoked', { principal: 'bo', role: 'viewer', resource: 'ws' });
    const tool = harness.tool({
      requires: () => ({ verb: READ, resource: 'a' }),
      execute: (_, { signal }) =>
        new Promise((resolve) => {
          signal.addEventListener('abort', resolve);
          void sayso.send(revocation);
        }),
    });
    const { revision: since } = await sayso.snapshot('bo');
    expect(await harness.run({ principal: 'bo' }).call(tool, {})).toMatchObject({ interrupted: true });
    const changes = sayso.watch({ since });
    expect((await changes.next()).value).toMatchObject({ type: 'change', events: [revocation] });
    await changes.return();
  });
});

it("the kit's clock ends grants, sessions and a budget's window", async () => {
  const expiring = event('role.granted', {
    principal: 'di',
    role: 'admin',
    resource: 'ws',
    expiresAt: '2100-01-01T02:00:00Z',
  });
  const { sayso, guard, clock, tokenFor } = await createTestKit({
    policy,
    events: [expiring],
    now: '2100-01-01T00:00:00Z',
  });
  const signIn = () => tokenFor('di', { actor: 'assistant', scopes: [REMOVE] });
  async function remove(token: string) {
    const caller = await guard.authenticate({ headers: { authorization: `Bearer ${token}` } });
    return guard.require(caller, { verb: REMOVE, resource: 'ws' }).then(
      () => 'done',
      ({ code }) => code,
    );
  }
  const first = await signIn();
  expect([await remove(first), await remove(first), await remove(first)]).toEqual([
    'done',
    'done',
    'approval_required',
  ]);
  await sayso.send(event('sessions.revoked', { principal: 'di' }));
  clock.advance(3_600_000);
  expect([await remove(first), await remove(await signIn())]).toEqual(['session_revoked', 'done']);
  clock.advance(3_600_000);
  expect(await remove(await signIn())).toBe('originator_not_entitled');
});

it("answers under a test's fake timers", async () => {
  jest.useFakeTimers();
  try {
    const { sayso } = await createTestKit({ policy, events });
    expect(
      await sayso.check({ principal: 'ann', verb: READ, resource: 'a', delegation: agent() }),
    ).toMatchObject({ allowed: true });
  } finally {
    jest.useRealTimers();
  }
}, 10_000);
