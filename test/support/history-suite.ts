// The past, authors, replays and flips, on the engine in process with a clock that the tests set.
import { afterEach, describe, expect, it } from '@jest/globals';
import { createEngine } from '#embedded';
import { fixtures, type Place } from '../../libs/store/test/helpers.js';
import { documentOf, NOW, PRINCIPALS, RESOURCES, scenarioOf, VERBS } from './relations-scenario.js';

export const POLICY = {
  roles: {
    viewer: { verbs: ['read'] },
    payer: { verbs: [{ verb: 'pay', when: 'context.amount < 100 && context["user"].ssn != "0"' }] },
    early: { verbs: [{ verb: 'peek', when: 'now < timestamp("2030-01-01T00:00:30Z")' }] },
    owner: { verbs: ['remove', 'wipe', { verb: 'edit', when: 'resource.properties.owner == principal.id' }] },
  },
  links: ['author', 'manager'],
  rules: { sign: 'author', approve: 'manager of author' },
  approvals: [{ verbs: ['wipe'] }],
  budgets: [{ verbs: ['remove'], max: 1, per: '1h' }],
};
const DAY = 86_400_000;

export const iso = (offset: number) => new Date(NOW + offset).toISOString();
export const event = (type: string, data: object, envelope = {}) => ({ type, data, ...envelope });
export const place = (resource: string, parent?: string, more = {}) =>
  event('resource.upserted', { resource, type: 'folder', parent, ...more });
export const grant = (principal: string, resource = 'org', more = {}) =>
  event('role.granted', { principal, role: 'viewer', resource, ...more });
export const agent = (more = {}) => ({
  actor: 'bot',
  scopes: ['read', 'pay', 'remove', 'wipe', 'edit'],
  issuedAt: iso(0),
  ...more,
});
const TREE = [place('org'), place('ws', 'org'), place('doc', 'ws'), place('other')];
const ANN_READS = { principal: 'ann', verb: 'read', resource: 'doc' };

/** Gives a function that makes an engine. Each write first moves its clock on by a second. */
export function enginesOn(emptyPlace: () => Promise<Place>) {
  const engines = [];
  afterEach(() => Promise.all(engines.splice(0).map((engine) => engine.close())));
  const { open, newPlace } = fixtures(emptyPlace);
  return async ({ policy = POLICY as object, events = TREE, settings = {}, start = NOW } = {}) => {
    const clock = { time: start, now: () => clock.time };
    const where = await newPlace();
    const store = await open(where, clock);
    const engine = createEngine(clock, store, settings);
    engines.push(engine);
    const key = engine.access.adminKey;
    const apply = (document: object, sender = key) =>
      engine.policies.replace(sender, JSON.stringify(document), undefined);
    await apply(policy);
    await engine.writer.send(key, events);
    const everyPage = async (next) => {
      const items = [];
      for (let cursor; ;) {
        const page = await next(cursor);
        items.push(...page.items);
        if (!(cursor = page.cursor)) return items;
      }
    };
    return {
      ...{ engine, store, where, key, clock, apply },
      send: (...all: object[]) => ((clock.time += 1000), engine.writer.send(key, all)),
      check: (question: object) => engine.checks.one(key, question),
      list: (page: string, query: object) =>
        everyPage((cursor) => engine.lists[page](key, { ...query, limit: 3, cursor })),
      history: (query = {}) =>
        everyPage((cursor) => engine.history.page(key, { limit: 2, ...query, cursor })),
      audit: async (query = {}) => (await engine.audit.page({ limit: 1000, ...query })).items,
      flips: (query: object) => engine.flips.between(key, query),
    };
  };
}

const CHECKS = PRINCIPALS.flatMap((principal) =>
  VERBS.flatMap((verb) => RESOURCES.map((resource) => ({ principal, verb, resource }))),
);

/** Some of every kind of answer, without what marks one as past. */
async function answersOf({ engine, key, list }, step: number, circumstances: object, moment = {}) {
  const [principal, verb, resource] = [PRINCIPALS[step % 3], VERBS[step % 4], RESOURCES[step % 7]];
  const more = { ...circumstances, ...moment };
  const { results } = await engine.checks.batch(key, {
    checks: CHECKS.map((check) => ({ ...check, ...circumstances })),
    ...moment,
  });
  const bare = (answer) => ({ ...answer, allowed: undefined, past: undefined, at: undefined });
  return {
    reasons: results.map(({ reason }) => reason),
    resources: await list('resourcePage', { principal, verb: 'read', ...more }),
    documents: await list('resourcePage', { principal, verb, type: 'doc', ...more }),
    principals: await list('principalPage', { verb: 'read', resource, ...more }),
    groups: await list('groupPage', { verb, resource, ...more }),
    verbs: await list('verbPage', { principal, resource, ...more }),
    snapshot: bare(await engine.explanations.snapshot(key, { principal, ...moment })),
    explanation: bare(await engine.explanations.explain(key, { principal, verb, resource, ...more })),
  };
}

export function describeHistory(emptyPlace: () => Promise<Place>, seeds: number) {
  describe('history', () => {
    const saysoWith = enginesOn(emptyPlace);

    it.each(Array.from({ length: seeds }, (_, index) => 500 + index))(
      'gives every answer of a random history again, and every flip (seed %i)',
      async (seed) => {
        const { policy, shuffled, circumstances } = scenarioOf(seed);
        const sayso = await saysoWith({ policy: documentOf(policy), events: [], start: NOW - 1200 });
        const told = [];
        for (let step = 0; shuffled.length > 0; step++) {
          // Through the times at which the scenario's grants start and expire.
          sayso.clock.time += 100;
          if (step === 12) await sayso.apply(documentOf(scenarioOf(seed + 1000).policy));
          const { revision } = await sayso.engine.writer.send(sayso.key, shuffled.splice(0, 1 + (step % 3)));
          const answers = await answersOf(sayso, step, circumstances);
          told.push({
            revision,
            isNew: revision !== told.at(-1)?.revision,
            at: iso(sayso.clock.time - NOW),
            answers,
          });
        }

        for (const [step, { revision, isNew, at, answers }] of told.entries()) {
          const moment = isNew && step % 4 > 0 ? { atRevision: revision } : { at };
          expect([step, await answersOf(sayso, step, circumstances, moment)]).toEqual([step, answers]);
        }

        const reasonsOf = (index: number) => told.map(({ answers }) => answers.reasons[index]);
        const changing = [...CHECKS.keys()].filter((index) => new Set(reasonsOf(index)).size > 1);
        expect(changing).not.toEqual([]);
        for (const index of changing.filter((_, place) => place % 5 === 0)) {
          const { flips, until } = await sayso.flips({
            ...CHECKS[index],
            ...circumstances,
            since: told[0].at,
          });
          const reasonAt = (at: string) => flips.findLast((flip) => flip.at > at)?.before ?? until.reason;
          expect(told.map(({ at }) => reasonAt(at))).toEqual(reasonsOf(index));
          expect(flips.filter(({ change, fact }) => !change && !fact)).toEqual([]);
        }
      },
    );

    describe('a past answer', () => {
      it('has the reason of then, allows nothing, spends nothing and is not audited', async () => {
        const sayso = await saysoWith();
        const { revision } = await sayso.send(grant('ann', 'org', { role: 'owner' }));
        const removal = { ...ANN_READS, verb: 'remove', delegation: agent({ spend: 'one' }) };
        await sayso.send(grant('bo'));
        const past = { allowed: false, reason: 'granted', past: true, revision, at: iso(1000) };
        expect(await sayso.check({ ...removal, atRevision: revision })).toEqual(past);
        expect(await sayso.audit()).toEqual([]);
        expect(await sayso.check({ ...removal, delegation: agent({ spend: 'two' }) })).toMatchObject({
          allowed: true,
        });
      });

      it('needs the scope audit, which is of no use for the present', async () => {
        const { engine, key } = await saysoWith();
        const askers = [
          (caller, moment) => engine.checks.one(caller, { ...ANN_READS, ...moment }),
          (caller, moment) => engine.checks.batch(caller, { checks: [ANN_READS], ...moment }),
          (caller, moment) =>
            engine.checks.delegation(caller, {
              principal: 'ann',
              verb: 'read',
              delegation: agent(),
              ...moment,
            }),
          (caller, moment) => engine.explanations.explain(caller, { ...ANN_READS, ...moment }),
          (caller, moment) => engine.explanations.snapshot(caller, { principal: 'ann', ...moment }),
          (caller, moment) =>
            engine.lists.resourcePage(caller, { principal: 'ann', verb: 'read', ...moment }),
          (caller, moment) =>
            engine.lists.principalPage(caller, { verb: 'read', resource: 'doc', ...moment }),
          (caller, moment) => engine.lists.groupPage(caller, { verb: 'read', resource: 'doc', ...moment }),
          (caller, moment) => engine.lists.verbPage(caller, { principal: 'ann', resource: 'doc', ...moment }),
        ];
        for (const ask of askers) {
          const outcome = async (scope, moment) =>
            await (async () => ask({ ...key, scopes: [scope] }, moment))().catch((error) => error);
          expect(await outcome('audit', { atRevision: '1' })).toMatchObject({ past: true, revision: '1' });
          expect(await outcome('check', { atRevision: '1' })).toMatchObject({ code: 'forbidden' });
          expect(await outcome('audit', {})).toMatchObject({ code: 'forbidden' });
        }
      });

      it.each([
        [{ atRevision: '99' }, 'atRevision: the latest revision is 2'],
        [{ at: iso(DAY) }, 'ahead of'],
        [{ at: iso(0), atRevision: '1' }, 'at: cannot go with atRevision'],
      ])('is refused for %j', async (moment, problem) => {
        await expect((await saysoWith()).check({ ...ANN_READS, ...moment })).rejects.toThrow(problem);
      });

      it("holds for customers' roles, and for runs that have been stopped or swept since", async () => {
        const sayso = await saysoWith();
        const run = (id: string) => ({ run: id, principal: 'ann', actor: 'bot', expiresAt: iso(60_000) });
        const checks = ['stopped', 'swept'].map((id) => ({ ...ANN_READS, delegation: agent({ run: id }) }));
        const reasons = async (moment = {}) =>
          (await sayso.engine.checks.batch(sayso.key, { checks, ...moment })).results.map(
            ({ reason }) => reason,
          );
        const told = [];
        for (const events of [
          [
            event('role.defined', { role: 'reader', verbs: ['read'], under: 'org' }),
            grant('ann', 'ws', { role: 'reader' }),
          ],
          [event('run.started', { ...run('stopped'), limits: [] }), event('run.started', run('swept'))],
          [event('run.stopped', { run: 'stopped' })],
          [event('role.defined', { role: 'reader', verbs: ['remove'], under: 'org' })],
          [event('role.deleted', { role: 'reader', under: 'org' }), grant('ann')],
        ])
          told.push([(await sayso.send(...events)).revision, await reasons()]);
        sayso.clock.time += DAY;
        await sayso.engine.runs.sweep();

        for (const [atRevision, then] of told) expect(await reasons({ atRevision })).toEqual(then);
        const flipsOf = async (check) =>
          (await sayso.flips({ ...check, sinceRevision: told[0][0] })).flips.map(
            ({ after, cause, change }) => [after, change?.type ?? cause],
          );
        expect(await flipsOf(checks[0])).toEqual([
          ['run_stopped', 'run.stopped'],
          ['outside_task', 'run.started'],
        ]);
        expect(await flipsOf(checks[1])).toEqual([
          ['run_expired', 'expiry'],
          ['granted', 'role.granted'],
          ['originator_not_entitled', 'role.defined'],
        ]);
      });

      it('goes back as far as the retention, before and after pruning', async () => {
        const sayso = await saysoWith();
        await sayso.send(grant('ann'));
        const { revision } = await sayso.send(
          event('workspace.migrated', { workspace: 'ws', to: 'other' }),
          grant('ann', 'ws'),
        );
        sayso.clock.time += 50 * DAY;
        await sayso.send(event('access.revoked', { principal: 'ann', resource: 'other' }));
        sayso.clock.time = NOW + 100 * DAY;
        for (const isPruned of [false, true]) {
          while (isPruned && (await sayso.store.prune({ changes: 0, eventIds: 0, history: NOW + 10 * DAY })));
          const gone = {
            code: 'revision_gone',
            message: expect.stringContaining(`only to ${iso(10 * DAY)}, at revision ${revision}`),
          };
          await expect(sayso.check({ ...ANN_READS, at: iso(9 * DAY) })).rejects.toMatchObject(gone);
          await expect(sayso.check({ ...ANN_READS, atRevision: '3' })).rejects.toMatchObject(gone);
          expect(
            await sayso.list('resourcePage', { principal: 'ann', verb: 'read', at: iso(10 * DAY) }),
          ).toEqual(['doc', 'org', 'ws']);
          expect((await sayso.history()).map(({ type }) => type)).toEqual(['access.revoked']);
        }
        const kept = await sayso.store.scan(({ past }) =>
          past.versions(0, 99).related('owner', ['resource:ws']),
        );
        expect(kept.filter(({ kind }) => kind === 'parent').map(({ value }) => value)).toEqual([
          'resource:other',
        ]);
      });
    });

    describe('a change', () => {
      it("records its key, and its event's or its request's by and reason", async () => {
        const { engine, key, history, apply } = await saysoWith();
        const sender = { ...key, by: 'cy', reason: 'onboarding' };
        await engine.writer.send(sender, [grant('ann'), { ...grant('bo'), by: 'di', reason: { ticket: 7 } }]);
        const { id } = await engine.keys.create(sender, { name: 'svc', scopes: ['check'] });
        await engine.keys.revoke(sender, id);
        await engine.overrides.bypass(sender, 1000);
        await engine.overrides.endBypass(sender);
        await engine.approvals.approve(sender, { principal: 'ann', actor: 'bot', verb: 'remove', count: 1 });
        await apply({ roles: POLICY.roles }, sender);

        const mine = await history({ by: 'cy' });
        expect(mine.map(({ type }) => type)).toEqual([
          ...['policy.applied', 'budget.approved', 'bypass.ended', 'bypass.started'],
          ...['key.revoked', 'key.created', 'role.granted'],
        ]);
        expect(mine).toMatchObject(mine.map(() => ({ key: 'admin', by: 'cy', reason: 'onboarding' })));
        expect(JSON.stringify(mine)).not.toContain('hash');
        expect(await history({ by: 'di' })).toMatchObject([
          { key: 'admin', reason: '{"ticket":7}', data: { principal: 'bo' } },
        ]);

        const witnessFor = async (scopes) =>
          (await engine.explanations.explain({ ...key, scopes }, ANN_READS)).grant.event;
        expect(await witnessFor(['check', 'audit'])).toMatchObject({
          key: 'admin',
          by: 'cy',
          reason: 'onboarding',
        });
        expect(Object.keys(await witnessFor(['check']))).toEqual(['time']);
      });

      it('records the settling of a call once, however often it is sent', async () => {
        const { engine, key, send, check, history } = await saysoWith();
        await send(grant('ann', 'org', { role: 'owner' }));
        const { approval } = await check({ ...ANN_READS, verb: 'wipe', delegation: agent() });
        for (const by of ['ann', 'bo'])
          await engine.approvals.settle(key, approval.id, { decision: 'approve', by });
        for (const filter of [{ principal: 'ann' }, { principal: 'bot' }, { under: 'ws' }])
          expect(await history({ ...filter, type: 'call.approved' })).toMatchObject([
            { by: 'ann', data: { approval: approval.id } },
          ]);
      });

      it('is listed for its principal, its group, and each subtree that its resource has been in', async () => {
        const { send, history } = await saysoWith();
        await send(
          grant('ann', 'doc'),
          event('role.revoked', { principal: 'ann', role: 'viewer', resource: 'doc' }),
        );
        await send(event('member.added', { principal: 'ann', group: 'staff' }), grant('bo', 'other'));
        await send(event('access.revoked', { group: 'staff', resource: 'ws' }));
        await send(event('workspace.migrated', { workspace: 'doc', to: 'other' }));
        await send(event('link.added', { resource: 'other', link: 'author', to: 'ann' }));
        await send(
          event('run.started', { run: 'r', principal: 'ann', actor: 'bot' }),
          event('run.stopped', { run: 'r' }),
        );
        const typesOf = async (query) => (await history({ since: iso(1), ...query })).map(({ type }) => type);
        expect(await typesOf({ principal: 'ann' })).toEqual([
          'run.started',
          'link.added',
          'member.added',
          'role.revoked',
          'role.granted',
        ]);
        expect(await typesOf({ group: 'staff' })).toEqual(['access.revoked', 'member.added']);
        expect(await typesOf({ under: 'org' })).toEqual([
          'workspace.migrated',
          'access.revoked',
          'role.revoked',
          'role.granted',
        ]);
        expect(await typesOf({ under: 'other', principal: 'bo' })).toEqual(['role.granted']);
        expect(await typesOf({ since: iso(2000), until: iso(3000) })).toEqual([
          'role.granted',
          'member.added',
        ]);
      });

      it('is listed once, in order, from a commit of many parts', async () => {
        const { send, history } = await saysoWith();
        const people = Array.from({ length: 250 }, (_, index) => `u${index}`);
        await send(...people.map((each) => grant(each)));
        expect((await history({ since: iso(1), limit: 70 })).map(({ data }) => data.principal)).toEqual(
          people.toReversed(),
        );
      });
    });

    describe('an audit entry', () => {
      const payment = (amount: number, ssn = '1') => ({
        ...{ principal: 'ann', verb: 'pay', resource: 'new', parent: 'ws', delegation: agent() },
        context: { amount, user: { ssn, name: 'Ann' }, note: 'unread' },
      });

      async function replayed({ engine, key, audit }) {
        const replays = [];
        for (const { id } of (await audit()).reverse())
          replays.push(await engine.explanations.replay(key, id));
        expect(replays).toMatchObject(
          replays.map(({ entry }) => ({
            allowed: false,
            past: true,
            reproduced: true,
            reason: entry.reason,
          })),
        );
        return replays;
      }

      it('is replayed to its own decision, whatever has changed since', async () => {
        const sayso = await saysoWith();
        const { send, check, engine, key, clock } = sayso;
        await send(
          grant('ann', 'org', { role: 'payer', expiresAt: iso(5000) }),
          grant('ann', 'org', { role: 'owner' }),
          event('role.granted', { group: 'staff', role: 'viewer', resource: 'ws' }),
        );
        const facts = [{ ...event('member.added', { principal: 'ann', group: 'staff' }), time: iso(0) }];
        const removal = (spend: string) => ({ ...ANN_READS, verb: 'remove', delegation: agent({ spend }) });
        const wipe = { ...ANN_READS, verb: 'wipe', delegation: agent() };
        await engine.checks.batch(key, {
          checks: [payment(5), payment(500), { ...ANN_READS, facts, delegation: agent() }],
        });
        for (const each of [removal('a'), removal('b')]) await check(each);
        await engine.approvals.settle(key, (await check(wipe)).approval.id, { decision: 'approve' });
        await check(wipe);
        await engine.checks.delegation(key, {
          principal: 'ann',
          verb: 'read',
          delegation: agent({ scopes: [] }),
        });
        await sayso.list('resourcePage', { principal: 'ann', verb: 'pay', delegation: agent() });
        clock.time = NOW + 5000;
        await check(payment(5));
        await send(event('sessions.revoked', { principal: 'ann' }));
        await check(payment(5));
        await send(event('resource.deleted', { resource: 'ws' }));
        await sayso.apply({ roles: {} });

        const replays = await replayed(sayso);
        expect(replays.map(({ reason }) => reason)).toEqual([
          ...[
            'granted',
            'originator_not_entitled',
            'granted',
            'granted',
            'approval_required',
            'approval_required',
            'granted',
          ],
          ...['scope_missing', 'granted', 'originator_not_entitled', 'session_revoked'],
        ]);
        expect(replays[0].grant).toMatchObject({ role: 'payer', resource: 'org' });
        expect(replays[9].nearMisses).toContainEqual(expect.objectContaining({ kind: 'grant_expired' }));
        expect(replays[0].entry.basis).toEqual({
          ...{ parent: 'ws', issuedAt: '2030-01-01T00:00:00.000000Z', scopes: agent().scopes },
          context: { amount: 5, user: { ssn: '1' } },
        });
      });

      it('leaves out sensitive values, and is replayed all the same', async () => {
        const sayso = await saysoWith({ settings: { auditOmit: ['context.user.ssn'] } });
        await sayso.send(grant('ann', 'org', { role: 'payer' }));
        for (const ssn of ['078-05-1120', '0']) await sayso.check(payment(5, ssn));
        const replays = await replayed(sayso);
        expect(replays.map(({ reason }) => reason)).toEqual(['granted', 'originator_not_entitled']);
        expect(replays[0].entry.basis).toMatchObject({
          context: { amount: 5, user: {} },
          omitted: ['context.user.ssn'],
        });
        expect(JSON.stringify(await sayso.store.searchAudit({ limit: 9 }))).not.toContain('078-05');
      });
    });

    describe('a flip', () => {
      const unrelated = [
        grant('bo'),
        event('role.revoked', { principal: 'ann', role: 'payer', resource: 'doc' }),
      ];
      const chain = { delegation: agent({ priorActors: ['planner'] }) };

      it.each([
        ['a deleted group', event('group.deleted', { group: 'staff' }), {}],
        ['a deleted workspace', event('resource.deleted', { resource: 'ws' }), {}],
        [
          'a move above an unregistered document',
          event('workspace.migrated', { workspace: 'ws', to: 'other' }),
          { resource: 'new', parent: 'ws' },
        ],
        ['a suspended agent in the chain', event('principal.suspended', { principal: 'planner' }), chain],
      ])('is put down to %s, among other events of its commit', async (_, culprit, more) => {
        const { send, flips } = await saysoWith();
        const { revision: sinceRevision } = await send(
          event('member.added', { principal: 'ann', group: 'staff' }),
          event('role.granted', { group: 'staff', role: 'viewer', resource: 'org' }),
        );
        const many = Array.from({ length: 120 }, (_, index) => grant(`u${index}`));
        const { revision } = await send(
          ...many,
          ...unrelated,
          { ...culprit, by: 'cy' },
          grant('ann', 'other', { role: 'payer' }),
        );
        await send(...unrelated);
        expect((await flips({ ...ANN_READS, ...more, sinceRevision })).flips).toMatchObject([
          { revision, before: 'granted', cause: 'event', change: { ...culprit, by: 'cy' } },
        ]);
      });

      it('is found for a start, an expiry, a policy and the clock, also when it was undone', async () => {
        const { send, flips, apply, clock } = await saysoWith();
        await send(
          grant('ann', 'org', { role: 'payer', expiresAt: iso(20_000) }),
          grant('ann', 'org', { startsAt: iso(10_000), expiresAt: iso(20_000) }),
          grant('ann', 'org', { role: 'early' }),
        );
        clock.time = NOW + 40_000;
        await apply({ roles: { ...POLICY.roles, early: { verbs: ['read', 'peek'] } } });
        expect(await flips({ ...ANN_READS, since: iso(1000) })).toMatchObject({
          ...{ since: { reason: 'originator_not_entitled' }, until: { reason: 'granted' }, complete: true },
          flips: [
            { at: iso(40_000), cause: 'policy', after: 'granted', change: { type: 'policy.applied' } },
            { at: iso(20_000), cause: 'expiry', before: 'granted', fact: { data: { role: 'viewer' } } },
            { at: iso(10_000), cause: 'start', after: 'granted', fact: { data: { role: 'viewer' } } },
          ],
        });
        expect(
          (await flips({ ...ANN_READS, verb: 'peek', since: iso(1000), until: iso(39_000) })).flips,
        ).toMatchObject([{ at: iso(30_000), cause: 'clock', before: 'granted' }]);
      });
    });
  });
}
