import { afterAll, beforeAll, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { EVENT_TYPES, REASONS } from '#api';
import { apiOf } from './api.js';
import { EXPIRED, histories, POLICIES, redeliver } from './histories.js';
import { Model } from './model.js';
import { startNode } from './node.js';
import { Scope } from './scope.js';

// For a longer search: SAYSO_TEST_SEED=7 SAYSO_TEST_HISTORIES=2000
const seed = Number(process.env.SAYSO_TEST_SEED ?? 1);
const numRuns = Number(process.env.SAYSO_TEST_HISTORIES ?? 25);
const TIMEOUT_MS = 60_000 + numRuns * 1000;

/** Room for about three records, where one check needs up to nine. */
const TINY_CACHE = { SAYSO_CACHE_MB: '0.002' };

const policies = fc.constantFrom(...POLICIES);
const requestSizes = fc.integer({ min: 3, max: 15 });

/** Chance seldom changes the tree after a departure and then sends a late grant to just that place. */
const PAST_TREES = [
  [
    { type: 'workspace.migrated', tick: 1, data: { workspace: 'team', to: 'space' } },
    {
      type: 'workspace.migrated',
      tick: 2,
      data: { workspace: 'space', to: 'org', directGrants: 'revoke-subtree' },
    },
    { type: 'workspace.migrated', tick: 3, data: { workspace: 'team', to: 'org' } },
  ],
  [
    { type: 'workspace.migrated', tick: 1, data: { workspace: 'team', to: 'org' } },
    { type: 'access.revoked', tick: 2, data: { principal: 'ann', resource: 'org' } },
    { type: 'workspace.migrated', tick: 3, data: { workspace: 'team', to: 'space' } },
  ],
  [
    { type: 'workspace.migrated', tick: 1, data: { workspace: 'team', to: 'org' } },
    { type: 'resource.deleted', tick: 2, data: { resource: 'org' } },
    { type: 'access.revoked', tick: 3, data: { principal: 'ann', resource: 'org' } },
    { type: 'resource.deleted', tick: 4, data: { resource: 'org' } },
  ],
];
const LATE_GRANT = {
  type: 'role.granted',
  tick: 0,
  data: { principal: 'ann', role: 'editor', resource: 'team' },
};

function inRequests(events, size) {
  return Array.from({ length: Math.ceil(events.length / size) }, (_, n) =>
    events.slice(n * size, (n + 1) * size),
  );
}

function modelOf(policy, events) {
  const model = new Model(policy);
  for (const event of events) model.apply(event);
  return model;
}

function comparable(scope, decisions, snapshots) {
  const sorted = (held) => held.map((item) => JSON.stringify(Object.entries(item).sort())).sort();
  return {
    decisions: scope.checks.map((check, index) => ({ ...check, ...decisions[index] })),
    snapshots: snapshots.map(({ suspended, groups, grants, blocks }) => ({
      suspended,
      groups,
      grants: sorted(grants),
      blocks: sorted(blocks),
    })),
  };
}

async function answersOf(api, scope) {
  const [{ results }, ...snapshots] = await Promise.all([
    api.ok('POST /v1/check/batch', { checks: scope.checks }),
    ...scope.principals.map((principal) => api.ok('POST /v1/snapshot', { principal })),
  ]);
  return comparable(
    scope,
    results.map(({ allowed, reason }) => ({ allowed, reason })),
    snapshots,
  );
}

function predictionsOf(model, scope) {
  const snapshots = scope.principals.map((principal) => model.snapshot(principal));
  const decisions = scope.checks.map((check) => model.check(check));
  return comparable(scope, decisions, snapshots);
}

/** `emptyStore` gives the settings that name a new store, and a way to remove it. */
export function compareWithModel(emptyStore) {
  const cleanups: (() => unknown)[] = [];
  let roomy, tiny, copy;

  beforeAll(async () => {
    const [original, other] = [await emptyStore(), await emptyStore()];
    cleanups.push(original.remove, other.remove);
    [roomy, tiny, copy] = await Promise.all(
      [original.env, { ...original.env, ...TINY_CACHE }, other.env].map(async (env) => {
        const node = await startNode({ env: { ...env, SAYSO_AUDIT: 'none' } });
        cleanups.push(node.release);
        return apiOf(node);
      }),
    );
  });

  afterAll(async () => {
    for (const cleanup of cleanups.toReversed()) await cleanup();
  });

  async function expectAgreement(model, scope) {
    const answers = await Promise.all([answersOf(roomy, scope), answersOf(tiny, scope)]);
    const predicted = predictionsOf(model, scope);
    for (const answer of answers) expect(answer).toEqual(predicted);
    return predicted;
  }

  async function openScope() {
    const scope = new Scope();
    await roomy.send(...scope.opening);
    return scope;
  }

  it(
    'answers as the model does after every request and change of policy, from warm caches',
    async () => {
      const reached = new Set();
      const property = fc.asyncProperty(histories(), requestSizes, policies, async (history, size, next) => {
        await roomy.applyPolicy(POLICIES[0]);
        const scope = await openScope();
        const model = new Model(POLICIES[0]);
        let before: { allowed: boolean }[] = [];
        for (const request of inRequests(scope.events(history), size)) {
          const { results } = await tiny.send(...request);
          for (const event of request) model.apply(event);
          const { decisions } = await expectAgreement(model, scope);

          for (const { type, data } of request) reached.add(type).add(data.expiresAt);
          for (const { outcome, warning } of results) reached.add(outcome).add(warning?.match(/cycle/)?.[0]);
          for (const { reason } of decisions) reached.add(reason);
          if (before.some(({ allowed }, at) => allowed && !decisions[at].allowed)) reached.add('access lost');
          before = decisions;
        }
        await tiny.applyPolicy(next);
        model.setPolicy(next);
        await expectAgreement(model, scope);
      });
      await fc.assert(property, { seed, numRuns });

      // Budgets, links, tasks and erasure have suites of their own.
      const elsewhere = /^(approval|link|delegation|outside)|^run.(?!stopped)|erased/;
      const reasons = REASONS.filter((reason) => !elsewhere.test(reason));
      // Sayso ties grants to their places itself, so only the exports here have that event.
      const types = EVENT_TYPES.filter((type) => type !== 'role.confined' && !elsewhere.test(type));
      const wanted = [...types, ...reasons, EXPIRED, 'superseded', 'cycle', 'access lost'];
      expect(wanted.filter((situation) => !reached.has(situation))).toEqual([]);
    },
    TIMEOUT_MS,
  );

  it(
    'reaches the same state when the events are shuffled and repeated, from cold caches',
    async () => {
      await roomy.applyPolicy(POLICIES[0]);
      const property = fc.asyncProperty(histories(), requestSizes, fc.nat(), async (history, size, order) => {
        const scope = await openScope();
        for (const request of inRequests(scope.events(redeliver(history, order)), size * 2)) {
          await roomy.send(...request);
        }
        await expectAgreement(modelOf(POLICIES[0], scope.events(history)), scope);
      });
      await fc.assert(property, { seed, numRuns });
    },
    TIMEOUT_MS,
  );

  it(
    'exports a state that an empty store takes on, so that late events fare the same in both',
    async () => {
      await roomy.applyPolicy(POLICIES[1]);
      await openScope();
      // These scopes are open side by side, so only one of them may speak of `*`.
      const ordinary = histories({ star: 'star' });
      const pairs = [
        ...PAST_TREES.map((early) => [early, [LATE_GRANT]]),
        ...fc.sample(fc.tuple(ordinary, ordinary), { seed, numRuns }),
        ...fc.sample(fc.tuple(histories(), histories()), { seed, numRuns: 1 }),
      ];
      const cases = pairs.map(([early, late]) => ({ early, late, scope: new Scope() }));
      for (const { scope, early } of cases) await roomy.send(...scope.events(early));

      const linesOf = async (api) => (await api.ok('GET /v1/export')).trimEnd().split('\n');
      const lines = await linesOf(roomy);
      const [policy, ...events] = lines.map((line) => JSON.parse(line));
      await copy.applyPolicy(policy.data);
      for (const request of inRequests(events, 1000)) await copy.send(...request);
      const facts = (exported) => new Set(exported.filter((line) => /"(role|member|access)\./.test(line)));
      expect(facts(await linesOf(copy))).toEqual(facts(lines));

      for (const { scope, late } of cases) {
        expect(await answersOf(copy, scope)).toEqual(await answersOf(roomy, scope));
        await Promise.all([roomy, copy].map((api) => api.send(...scope.events(late))));
        expect(await answersOf(copy, scope)).toEqual(await answersOf(roomy, scope));
      }
    },
    TIMEOUT_MS,
  );

  it(
    'applies untimed events as they come, even after facts from a fast clock, or refuses the request whole',
    async () => {
      await roomy.applyPolicy(POLICIES[0]);
      await openScope();
      const statuses = new Set();
      const ordinary = histories({ star: 'star', maxLength: 20 });
      const property = fc.asyncProperty(ordinary, ordinary, async (timed, untimed) => {
        const scope = new Scope(Date.now() + 30_000);
        const model = modelOf(POLICIES[0], scope.events(timed));
        await roomy.send(...scope.events(timed));
        for (const request of inRequests(
          scope.events(untimed.map(({ type, data }) => ({ type, data }))),
          3,
        )) {
          const { status } = await roomy.request('POST /v1/events', request);
          statuses.add(status);
          if (status === 200) for (const event of request) model.apply(event);
        }
        await expectAgreement(model, scope);
      });
      await fc.assert(property, { seed, numRuns });
      expect(statuses).toEqual(new Set([200, 400]));
    },
    TIMEOUT_MS,
  );
}
