// Runs, approvals and cut-off agents, on the engine in process.
import { createHash, randomUUID } from 'node:crypto';
import { afterEach, describe, expect, it } from '@jest/globals';
import { createEngine } from '#embedded';
import { MemoryStore } from '#store/memory';
import { fixtures, type Place } from '../../libs/store/test/helpers.js';

const POLICY = `
roles:
  owner: { verbs: [read, write, send, pay, wipe, browse, remove] }
approvals:
  - { verbs: [wipe] }
  - { verbs: [pay], when: context.amount > 100 }
  - { verbs: [send], after: [browse] }
budgets:
  - { verbs: [remove], max: 1, per: 1h }
requireRun: [strict]
`;
const VERBS = ['read', 'write', 'send', 'pay', 'wipe', 'browse', 'remove'];
const HOUR = 3_600_000;

const event = (type: string, data: object) => ({ type, data });
const place = (resource: string, parent?: string) =>
  event('resource.upserted', { resource, type: 'folder', parent });
const start = (more = {}) => event('run.started', { run: 'r', principal: 'ann', actor: 'bot', ...more });
const limit = (resource: string, ...verbs: string[]) => ({ resource, verbs });
const digestOf = (token: string) => createHash('sha256').update(token).digest('base64url');
const WORLD = [
  ...[place('org'), place('a', 'org'), place('a1', 'a'), place('a2', 'a'), place('b', 'org')],
  ...['ann', 'bo'].map((principal) => event('role.granted', { principal, role: 'owner', resource: 'org' })),
];

async function saysoOn(store, ...events: object[]) {
  const clock = { ahead: 0, now: () => Date.now() + clock.ahead };
  const engine = createEngine(clock, store);
  const key = engine.access.adminKey;
  await engine.policies.replace(key, POLICY, undefined);
  const send = (...more: object[]) => engine.writer.send(key, more);
  await send(...events);
  const question = (verb: string, resource: string | undefined, { delegation = {}, ...rest } = {}) => ({
    ...{ principal: 'ann', verb, ...(resource && { resource }), ...rest },
    delegation: { actor: 'bot', scopes: VERBS, run: 'r', ...delegation },
  });
  const check = (...asked) => engine.checks.one(key, question(...asked));
  const exported = async () => {
    const lines = [];
    await store.export(async (all) => {
      for await (const line of all) lines.push(JSON.parse(JSON.stringify(line)));
    });
    return lines.slice(1);
  };
  return {
    ...{ engine, key, clock, send, question, check, exported },
    inHours: (hours: number) => new Date(clock.now() + hours * HOUR).toISOString(),
    reason: async (...asked) => (await check(...asked)).reason,
    causeOf: async (...asked) => (await engine.explanations.explain(key, question(...asked))).cause,
    settle: (id: string, decision = 'approve', caller = key) =>
      engine.approvals.settle(caller, id, { decision, by: 'ann' }),
  };
}

export function describeTasks(emptyPlace: () => Promise<Place>) {
  const { open } = fixtures(emptyPlace);
  const engines = [];
  async function withEvents(...events: object[]) {
    const sayso = await saysoOn(await open(), ...WORLD, ...events);
    engines.push(sayso.engine);
    return sayso;
  }
  // Inside a block, this comes before the stores are closed.
  const closeEngines = () => afterEach(() => Promise.all(engines.splice(0).map((engine) => engine.close())));

  describe('a task', () => {
    closeEngines();

    it('allows its verbs on and below its resources, as far as the person may', async () => {
      const limits = [limit('a', 'read'), limit('a1', 'write'), limit('elsewhere', 'read')];
      const { reason, causeOf } = await withEvents(start({ limits }));
      const asked = [
        ['read', 'a2'],
        ['write', 'a1'],
        ['write', 'a2'],
        ['read', 'b'],
        ['read', 'org'],
        ['send', 'a'],
        ['read', 'elsewhere'],
      ];
      expect(await Promise.all(asked.map((each) => reason(...each)))).toEqual([
        ...['granted', 'granted', ...Array(4).fill('outside_task'), 'originator_not_entitled'],
      ]);
      expect(await reason('read', 'new', { parent: 'a1' })).toBe('granted');
      expect(
        await reason('read', 'b', {
          facts: [event('link.added', { resource: 'b', link: 'parent', to: 'a' })],
        }),
      ).toBe('outside_task');
      expect(await causeOf('read', 'b')).toMatchObject({ kind: 'outside_task', event: expect.anything() });
    });

    it('bounds lists and searches', async () => {
      const { engine, key, question } = await withEvents(
        start({ limits: [limit('a', 'read'), limit('a1', 'write')] }),
      );
      expect((await engine.lists.resourcePage(key, question('read'))).items).toEqual(['a', 'a1', 'a2']);
      const { verb, principal, ...aboutA2 } = question('read', 'a2');
      expect((await engine.lists.verbPage(key, { ...aboutA2, principal })).items).toEqual(['read']);
      expect((await engine.lists.principalPage(key, { ...aboutA2, verb })).items).toEqual(['ann']);
      await expect(engine.lists.resourcePage(key, question('send'))).rejects.toMatchObject({
        code: 'outside_task',
      });
      expect((await engine.checks.delegation(key, question('send'))).reason).toBe('outside_task');
    });

    it('is for its principal and its agent, with whoever that passes it on to', async () => {
      const { reason, causeOf } = await withEvents(start());
      expect(await reason('read', 'a', { principal: 'bo' })).toBe('run_mismatch');
      expect(await reason('read', 'a', { delegation: { actor: 'other' } })).toBe('run_mismatch');
      expect(await reason('read', 'a', { delegation: { actor: 'other', priorActors: ['bot'] } })).toBe(
        'granted',
      );
      expect((await causeOf('read', 'a', { principal: 'bo' })).message).toMatch(
        /started for "bot", acting for "ann"/,
      );
    });

    it.each([[[0, 1, 2]], [[2, 1, 0]], [[1, 0, 1, 2, 0]]])(
      'is narrowed by each start, in the order %j',
      async (order) => {
        const { send, reason, clock, inHours, exported } = await withEvents();
        const starts = [
          { ...start({ limits: [limit('a', 'read', 'write')], expiresAt: inHours(2) }), time: inHours(-1) },
          {
            ...start({ limits: [limit('a1', 'read'), limit('b', 'read')], expiresAt: inHours(1) }),
            time: inHours(-2),
          },
          start(),
        ];
        for (const index of order) await send(starts[index]);
        const restored = await saysoOn(new MemoryStore({ now: Date.now }), ...(await exported()));
        for (const sayso of [{ reason, clock }, restored]) {
          const asked = [
            ['read', 'a1'],
            ['read', 'a2'],
            ['read', 'b'],
            ['write', 'a1'],
          ];
          expect(await Promise.all(asked.map((each) => sayso.reason(...each)))).toEqual([
            'granted',
            ...Array(3).fill('outside_task'),
          ]);
          sayso.clock.ahead = HOUR;
          expect(await sayso.reason('read', 'a1')).toBe('run_expired');
        }
      },
    );

    it.each([
      ['two principals', [start(), start({ principal: 'bo' })]],
      [
        'a stop that came first',
        [event('run.stopped', { run: 'r' }), start({ limits: [limit('a', 'read')] })],
      ],
      [
        'a stop',
        [
          start({ limits: [limit('a', 'read')] }),
          event('run.used', { run: 'r', verb: 'browse' }),
          event('run.stopped', { run: 'r' }),
        ],
      ],
      [
        'too many different starts',
        Array.from({ length: 17 }, (_, index) =>
          start({ limits: [limit('org', 'read'), limit(`x${index}`, 'read')] }),
        ),
      ],
    ])('is ended for good by %s, and leaves one fact', async (_, events) => {
      const { send, reason, exported } = await withEvents(...events);
      expect((await send(start())).results).toMatchObject([
        { outcome: 'superseded', warning: expect.stringMatching(/ended/) },
      ]);
      expect([await reason('read', 'a'), await reason('read', 'a', { principal: 'bo' })]).toEqual([
        'run_stopped',
        'run_stopped',
      ]);
      expect((await exported()).filter(({ type }) => type.startsWith('run.'))).toMatchObject([
        { type: 'run.stopped' },
      ]);
    });

    it('shrinks to a tombstone once it has expired, and its tokens are forgotten when they have', async () => {
      const { engine, send, reason, clock, inHours, exported } = await withEvents();
      const bound = (token: string, hours: number) =>
        event('run.bound', { run: 'r', token: digestOf(token), expiresAt: inHours(hours) });
      await send(
        start({ expiresAt: inHours(1), limits: [limit('a', 'read')] }),
        bound('old', 1),
        bound('long', 9),
        start({ run: 'open' }),
      );
      clock.ahead = 2 * HOUR;
      await engine.runs.sweep();
      const lines = await exported();
      expect(
        lines
          .filter(({ type }) => type.startsWith('run.'))
          .map(({ type, data }) => [type, data.run, data.token]),
      ).toEqual([
        ['run.started', 'open', undefined],
        ['run.stopped', 'r', undefined],
        ['run.bound', 'r', digestOf('long')],
      ]);
      await send(start({ expiresAt: inHours(5) }));
      const restored = await saysoOn(
        new MemoryStore(clock),
        ...lines.map((line) => ({ ...line, time: undefined })),
      );
      expect([await reason('read', 'a'), await restored.reason('read', 'a')]).toEqual([
        'run_expired',
        'run_expired',
      ]);
    });

    it('keeps its tokens, which no other run can take', async () => {
      const { send, reason, inHours, causeOf } = await withEvents(start(), start({ run: 'r2' }));
      const [token, shared] = [digestOf('own'), digestOf('shared')];
      await send(event('run.bound', { run: 'r', token, expiresAt: inHours(1) }));
      const reasons = (token: string) =>
        Promise.all(
          ['r', 'r2', 'new', undefined].map((run) => reason('read', 'a', { delegation: { token, run } })),
        );
      expect(await reasons(token)).toEqual(['granted', ...Array(3).fill('run_mismatch')]);
      expect(await reasons(shared)).toEqual(Array(4).fill('granted'));
      expect((await causeOf('read', 'a', { delegation: { token, run: 'r2' } })).message).toBe(
        'the token belongs to run "r"',
      );
      await send(event('run.bound', { run: 'r2', token, expiresAt: inHours(1) }));
      expect(await reasons(token)).toEqual(Array(4).fill('run_mismatch'));
    });

    it('can be required of an agent, wherever that is in the chain', async () => {
      const { reason } = await withEvents(start({ actor: 'strict' }));
      const chains = [
        { actor: 'strict' },
        { priorActors: ['strict'] },
        { actor: 'strict', requireRun: false },
      ];
      const reasons = chains.flatMap((chain) =>
        ['r', 'other', undefined].map((run) => reason('read', 'a', { delegation: { ...chain, run } })),
      );
      expect(await Promise.all(reasons)).toEqual(
        chains.flatMap(() => ['granted', 'run_required', 'run_required']),
      );
    });

    it('is started with a key for checks, which can send nothing else', async () => {
      const { engine, key, reason } = await withEvents();
      const keyWith = async (more = {}) =>
        engine.access.admit(
          `Bearer ${(await engine.keys.create(key, { name: 'agent', scopes: ['check'], ...more })).key}`,
          'check',
        );
      const agents = await keyWith();
      await engine.runs.send(agents, start({ limits: [] }));
      expect(await reason('read', 'a')).toBe('outside_task');
      await expect(engine.runs.send(agents, WORLD.at(-1))).rejects.toMatchObject({ code: 'forbidden' });
      await expect(engine.runs.send(agents, { ...start(), source: 'hr', id: 'next' })).rejects.toMatchObject({
        code: 'invalid_event',
      });
      await expect(
        engine.runs.send(await keyWith({ eventTypes: ['run.bound'] }), start()),
      ).rejects.toMatchObject({ code: 'forbidden' });
      await engine.keys.revoke(key, agents.id);
      await expect(engine.runs.send(agents, start())).rejects.toMatchObject({ code: 'unauthenticated' });
    });

    it('is refused with a field that is not understood', async () => {
      const { send } = await withEvents();
      await expect(send(start({ limit: [] }))).rejects.toThrow('unknown key "limit"');
      await expect(send(start({ limits: [{ verb: 'read', resource: 'a' }] }))).rejects.toThrow(
        'unknown key "verb"',
      );
    });
  });

  describe('an approval', () => {
    closeEngines();
    const args = { arguments: { to: 'bo', note: '<b>hi</b>' } };
    const spending = (more = {}, delegation = {}) => ({
      ...args,
      ...more,
      delegation: { spend: randomUUID(), ...delegation },
    });

    it('stands for one call, and allows it once', async () => {
      const { engine, key, check, reason, settle } = await withEvents();
      const { approval, message } = await check('wipe', 'a', spending());
      expect([(await check('wipe', 'a', spending())).approval, message]).toEqual([
        approval,
        expect.stringMatching(/each use/),
      ]);
      expect((await engine.approvals.awaiting(key, { principal: 'ann' })).calls).toMatchObject([
        {
          id: approval.id,
          state: 'pending',
          principal: 'ann',
          actor: 'bot',
          run: 'r',
          verb: 'wipe',
          resource: 'a',
          ...args,
        },
      ]);
      expect((await engine.approvals.awaiting(key, { principal: 'bo' })).calls).toEqual([]);

      const settled = await settle(approval.id);
      expect(settled).toMatchObject({ state: 'approved', settled: { key: 'admin', by: 'ann' } });
      expect(await settle(approval.id)).toEqual(settled);
      const others = [
        ['org', spending()],
        ['a', spending({ arguments: { to: 'eve' } })],
        ['a', spending({ principal: 'bo' })],
        ['a', spending({ parent: 'b' })],
        ['a', spending({}, { run: 'other' })],
        ['a', spending({}, { actor: 'other' })],
      ];
      for (const other of others) expect(await reason('wipe', ...other)).toBe('approval_required');

      const use = spending();
      expect(await check('wipe', 'a', { ...args, delegation: { look: true } })).toMatchObject({
        allowed: true,
        uncounted: true,
      });
      expect(await check('wipe', 'a', use)).toMatchObject({ allowed: true, approval });
      expect([await reason('wipe', 'a', use), await reason('wipe', 'a', { ...use, arguments: {} })]).toEqual([
        'granted',
        'approval_required',
      ]);
      expect((await settle(approval.id)).state).toBe('used');
      expect(await check('wipe', 'a', spending())).toMatchObject({
        allowed: false,
        approval: { id: expect.not.stringContaining(approval.id) },
      });
      const { items } = await engine.audit.page({ limit: 100 });
      expect(items.filter((item) => item.approval?.id === approval.id).map(({ allowed }) => allowed)).toEqual(
        [true, true, false, false],
      );
    });

    it.each([[true], [false]])('gives one allow to many at once (with spend keys: %s)', async (hasKeys) => {
      const { check, settle } = await withEvents();
      await settle((await check('wipe', 'a', args)).approval.id);
      const answers = await Promise.all(
        Array.from({ length: 20 }, () => check('wipe', 'a', hasKeys ? spending() : args)),
      );
      expect(answers.filter(({ allowed }) => allowed)).toHaveLength(1);
      expect(new Set(answers.map(({ approval }) => approval.id)).size).toBe(2);
    });

    it('stays denied, and is not settled twice', async () => {
      const { check, settle } = await withEvents();
      const { id } = (await check('wipe', 'a')).approval;
      await settle(id, 'deny');
      await expect(settle(id)).rejects.toMatchObject({ code: 'already_settled' });
      expect(await check('wipe', 'a')).toMatchObject({
        reason: 'approval_required',
        approval: { id, denied: true },
      });
      await expect(settle('apr_none')).rejects.toMatchObject({ code: 'not_found' });
    });

    it('gives nothing that the person or the task does not allow', async () => {
      const { check, reason, settle, send } = await withEvents();
      await settle((await check('wipe', 'a')).approval.id);
      await send(event('access.blocked', { principal: 'ann', resource: 'a' }));
      expect(await reason('wipe', 'a')).toBe('blocked');
    });

    it('is not given by the key that asked', async () => {
      const { engine, key, question, settle } = await withEvents();
      const { key: secret } = await engine.keys.create(key, { name: 'both', scopes: ['check', 'approve'] });
      const both = await engine.access.admit(`Bearer ${secret}`, 'check');
      const { approval } = await engine.checks.one(both, question('wipe', 'a'));
      await expect(settle(approval.id, 'approve', both)).rejects.toMatchObject({ code: 'forbidden' });
    });

    it('takes the place of a used-up budget, and is handed on only for its own resource and run', async () => {
      const { check, reason, settle } = await withEvents();
      expect(await reason('remove', 'b', spending())).toBe('granted');
      await settle((await check('remove', 'a1', spending())).approval.id);
      expect(await reason('remove', 'a1', spending({}, { reserveAs: 'n' }))).toBe('granted');
      const atService = (more = {}) => ({ delegation: { spend: randomUUID(), reservation: 'n', ...more } });
      const reasons = [];
      for (const [resource, more] of [['org'], ['a1', { run: 'other' }], ['a1'], ['a1']])
        reasons.push(await reason('remove', resource, atService(more)));
      expect(reasons).toEqual(['approval_required', 'approval_required', 'granted', 'approval_required']);
    });

    it.each([
      ['pending', 'granted', 'used'],
      ['approve', 'granted', 'used'],
      ['deny', 'approval_required', 'denied'],
    ])(
      'leaves no use over, and no refusal ignored, if the budget is raised: %s',
      async (said, then, state) => {
        const { engine, key, check, reason, settle } = await withEvents();
        await check('remove', 'b', spending());
        const { id } = (await check('remove', 'a', spending())).approval;
        if (said !== 'pending') await settle(id, said);
        await engine.approvals.approve(key, { principal: 'ann', actor: 'bot', verb: 'remove', count: 1 });
        expect(await reason('remove', 'a', spending())).toBe(then);
        expect((await engine.approvals.describe(id)).state).toBe(state);
        expect(await reason('remove', 'b', spending())).toBe(
          said === 'pending' ? 'approval_required' : 'granted',
        );
        await settle(id, said === 'deny' ? said : 'approve');
        expect(await reason('remove', 'a', spending())).toBe('approval_required');
      },
    );

    it('is not asked for by a silent check, which still names one that is there', async () => {
      const { engine, key, check } = await withEvents();
      await check('remove', 'b', spending());
      const silently = (verb) => check(verb, 'a', { delegation: { look: true, silent: true } });
      for (const verb of ['wipe', 'remove'])
        expect(await silently(verb)).toMatchObject({ reason: 'approval_required', approval: undefined });
      expect(await engine.approvals.awaiting(key, {})).toEqual({ items: [], calls: [] });
      const { approval } = await check('wipe', 'a');
      expect((await silently('wipe')).approval).toEqual({ id: approval.id });
    });

    it('is asked for when a condition holds or fails, and stands for the values that it read', async () => {
      const { check, reason, settle } = await withEvents();
      const paying = (amount?: number) => ['pay', 'a', { context: { amount } }];
      expect([await reason(...paying(100)), await reason(...paying())]).toEqual([
        'granted',
        'approval_required',
      ]);
      await settle((await check(...paying(200))).approval.id);
      expect([await reason(...paying(2000)), await reason(...paying(200))]).toEqual([
        'approval_required',
        'granted',
      ]);
    });

    it('is asked for after the run has used a verb, and always outside a run', async () => {
      const { engine, key, question, check, reason, causeOf } = await withEvents();
      await check('browse', 'a', { delegation: { look: true } });
      await check('browse', 'nowhere');
      expect(await reason('send', 'a')).toBe('granted');
      await check('browse', 'a');
      expect([await reason('send', 'a'), await reason('read', 'a')]).toEqual([
        'approval_required',
        'granted',
      ]);
      expect((await causeOf('send', 'a')).message).toBe('the run has used "browse"');
      const [other, none] = [{ delegation: { run: 'other' } }, { delegation: { run: undefined } }];
      expect([await reason('send', 'a', other), await reason('send', 'a', none)]).toEqual([
        'granted',
        'approval_required',
      ]);
      await engine.checks.batch(key, { checks: [question('browse', 'a', other)] });
      expect(await reason('send', 'a', other)).toBe('approval_required');
      expect((await engine.checks.one(key, { principal: 'ann', verb: 'send', resource: 'a' })).allowed).toBe(
        true,
      );
    });

    it("covers a search's rows, unless a condition is about them", async () => {
      const { engine, key, question, check } = await withEvents();
      expect((await engine.checks.delegation(key, question('wipe'))).approval).toBeDefined();
      expect((await engine.checks.delegation(key, question('pay'))).allowed).toBe(true);
      const row = { context: { amount: 200 }, delegation: { counted: true } };
      expect((await check('wipe', 'a', row)).allowed).toBe(true);
      expect(await check('pay', 'a', row)).toMatchObject({
        reason: 'approval_required',
        approval: undefined,
      });
    });

    it('is not used up by a batch that fails as a whole, nor by an explanation', async () => {
      const { engine, key, question, check, reason, settle } = await withEvents();
      await settle((await check('wipe', 'a', args)).approval.id);
      for (const other of [question('read', 'nowhere'), question('wipe', 'b', spending())])
        await engine.checks.batch(key, {
          allOrNothing: true,
          checks: [question('wipe', 'a', spending()), other],
        });
      expect((await engine.explanations.explain(key, question('wipe', 'a', args))).allowed).toBe(true);
      expect(await reason('wipe', 'a', args)).toBe('granted');
    });

    it('makes room for itself past the limit', async () => {
      const { engine, key, question, check, settle } = await withEvents();
      const checks = Array.from({ length: 101 }, (_, n) => question('wipe', 'a', { arguments: { n } }));
      const { results } = await engine.checks.batch(key, { checks });
      expect(results.filter(({ approval }) => approval)).toHaveLength(100);
      await settle((await check('wipe', 'b')).approval.id);
      expect((await engine.approvals.awaiting(key, {})).calls).toHaveLength(99);
    });
  });

  describe("a person's agents", () => {
    closeEngines();
    const cutOff = (type: string) => event(`delegation.${type}`, { principal: 'ann', actor: 'bot' });

    it('are listed with their open runs and last use', async () => {
      const { engine, key, send, check, clock, inHours } = await withEvents();
      const [limits, expiresAt] = [[limit('a', 'read')], inHours(9)];
      await send(
        start({ limits, expiresAt }),
        start({ run: 'old', expiresAt: inHours(-1) }),
        start({ run: 'done' }),
        event('run.stopped', { run: 'done' }),
      );
      await send(
        start({ run: 'his', principal: 'bo', actor: 'his' }),
        event('delegation.revoked', { principal: 'ann', actor: 'gone' }),
      );
      await check('read', 'a', { delegation: { actor: 'helper', priorActors: ['bot'] } });
      clock.ahead = 30_000;
      await check('read', 'a');
      clock.ahead = 40_000;
      await check('read', 'b');
      await check('read', 'b', { delegation: { actor: 'refused' } });
      const [last, first] = (await engine.audit.page({ limit: 9, allowed: true })).items.map(
        ({ time }) => time,
      );
      expect((await engine.runs.agentsOf(key, { principal: 'ann' })).items).toEqual([
        {
          actor: 'bot',
          lastUsedAt: last,
          revoked: false,
          runs: [{ run: 'r', startedAt: expect.any(String), expiresAt, limits: [limits] }],
        },
        { actor: 'gone', revoked: true, runs: [] },
        { actor: 'helper', lastUsedAt: first, revoked: false, runs: [] },
      ]);
    });

    it('are cut off one by one, until the person allows them again', async () => {
      const { send, reason, causeOf, exported } = await withEvents(cutOff('revoked'), {
        ...cutOff('allowed'),
        importid: 'file',
      });
      const asked = [
        {},
        { delegation: { actor: 'sub', priorActors: ['bot'] } },
        { delegation: { actor: 'other' } },
        { principal: 'bo' },
      ];
      expect(await Promise.all(asked.map((more) => reason('read', 'a', more)))).toEqual([
        'delegation_revoked',
        'delegation_revoked',
        'granted',
        'granted',
      ]);
      expect(await causeOf('read', 'a')).toMatchObject({
        kind: 'delegation_revoked',
        event: expect.anything(),
      });
      expect(
        await (await saysoOn(new MemoryStore({ now: Date.now }), ...(await exported()))).reason('read', 'a'),
      ).toBe('delegation_revoked');
      await send(cutOff('allowed'));
      expect(await reason('read', 'a')).toBe('granted');
    });

    it.each([
      ['itself', [event('access.blocked', { principal: 'bot', resource: 'a' })]],
      [
        'its group',
        [
          event('member.added', { principal: 'bot', group: 'ai' }),
          event('access.blocked', { group: 'ai', resource: 'a' }),
        ],
      ],
    ])('are kept out of a subtree, for everyone, by a block on %s', async (_, events) => {
      const { engine, key, question, reason, causeOf } = await withEvents(...events);
      const asked = [
        {},
        { principal: 'bo' },
        { delegation: { actor: 'sub', priorActors: ['bot'] } },
        { delegation: { actor: 'other' } },
      ];
      expect(await Promise.all(asked.map((more) => reason('read', 'a1', more)))).toEqual([
        'blocked',
        'blocked',
        'blocked',
        'granted',
      ]);
      expect((await engine.lists.resourcePage(key, question('read'))).items).toEqual(['b', 'org']);
      expect((await causeOf('read', 'a1')).message).toMatch(/keeps out the agent "bot"/);
    });
  });
}

/** A store in memory goes by the clock that it is given. */
export function describeLapsing() {
  it.each([
    ['pending', 24, false],
    ['approved', 1, true],
  ])('an approval that is %s lapses after %i h', async (_, hours, isApproved) => {
    let ahead = 0;
    const { engine, check, settle } = await saysoOn(
      new MemoryStore({ now: () => Date.now() + ahead }),
      ...WORLD,
    );
    const { id } = (await check('wipe', 'a')).approval;
    if (isApproved) await settle(id);
    ahead = hours * HOUR;
    expect(await check('wipe', 'a')).toMatchObject({
      allowed: false,
      approval: { id: expect.not.stringContaining(id) },
    });
    expect((await engine.approvals.describe(id)).state).toBe('lapsed');
    if (!isApproved) await expect(settle(id)).rejects.toMatchObject({ code: 'approval_lapsed' });
  });
}
