// Lists, explanations and previews against the naive model. Each history gets a store of its own, in this process,
// since these answers are about a whole store.
import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { OBSTACLES, stampOf } from '#api';
import { FactCache } from '#cache';
import {
  compilePolicy,
  explain,
  listPrincipals,
  listResources,
  listVerbs,
  ownUpdate,
  parseEvents,
  preview,
} from '#core';
import { openStore } from '../../libs/store/test/helpers.js';
import { Write } from '../../libs/engine/src/write/write.js';
import { viewOf } from '../../libs/engine/src/read/view.js';
import { CUSTOMERS_ROLE, histories, POLICIES, PRINCIPALS, RESOURCES, VERBS } from './histories.js';
import { Model } from './model.js';

// For a longer search: SAYSO_TEST_SEED=7 SAYSO_TEST_HISTORIES=2000
const seed = Number(process.env.SAYSO_TEST_SEED ?? 1);

const DOCUMENTS = ['doc', 'doc 2', '\u{1f4c4}', '\uff44oc', 'zz'];
const DELEGATION = { actor: PRINCIPALS[1], scopes: ['read', 'write'], run: 'run' };

/** These histories have no relations and no tasks, which have suites of their own. */
const ELSEWHERE = [
  ...['rule_unmet', 'requirement_unmet', 'not_a_holder', 'membership_not_started', 'grant_not_started'],
  ...['link_ended', 'link_expired', 'link_not_started', 'approval_required'],
  ...['delegation_revoked', 'run_expired', 'run_mismatch', 'run_required', 'outside_task'],
];
const POSSIBLE = OBSTACLES.filter((kind) => !ELSEWHERE.includes(kind));

const anyOf = (...values) => fc.noBias(fc.constantFrom(...values));
const history = (maxLength) =>
  histories({ maxLength, definable: [CUSTOMERS_ROLE, CUSTOMERS_ROLE, 'auditor', 'viewer'] });

/** Leaves, which the histories hardly have, and which a preview counts rather than checks. */
const documents = fc.tuple(
  ...DOCUMENTS.map((resource) =>
    fc
      .tuple(
        anyOf(...RESOURCES, null),
        anyOf('file', 'drive'),
        anyOf({}, { tier: 1 }, { tier: 2 }),
        fc.nat(8),
        fc.nat(3),
      )
      .map(([parent, type, properties, die, tick]) => [
        { type: 'resource.upserted', tick, data: { resource, parent, type, properties, inherit: die !== 3 } },
        ...(die < 2
          ? [{ type: 'role.granted', tick, data: { group: 'staff', role: 'editor', resource } }]
          : []),
        ...(die === 4 ? [{ type: 'access.blocked', tick, data: { principal: 'ann', resource } }] : []),
      ]),
  ),
);

const worlds = fc.record({
  policy: anyOf(...POLICIES),
  events: fc.tuple(documents, history(40)).map((parts) => parts.flat(2)),
});

function timed(events, { source, from = 0 }) {
  return events.map(({ type, data, tick }, index) => {
    const time = `2020-01-01T00:00:00.${String(from + tick + 1).padStart(6, '0')}Z`;
    return JSON.parse(JSON.stringify({ type, data, time, source, id: String(index) }));
  });
}

function modelOf(policy, events, nextPolicy = policy, nextEvents = []) {
  const model = new Model(policy);
  for (const event of events) model.apply(event);
  model.setPolicy(nextPolicy);
  for (const event of nextEvents) model.apply(event);
  return model;
}

async function everyItem(list) {
  const items = [];
  for (let after, page; !page || after !== undefined; after = page.after) {
    page = await list({ limit: 3, after });
    items.push(...page.items);
  }
  return items;
}

export function compareQuestionsWithModel(emptyStore, histories: number) {
  const numRuns = Number(process.env.SAYSO_TEST_HISTORIES ?? histories);
  const timeoutMs = 120_000 + numRuns * 1000;

  async function inWorld({ policy, events }, work) {
    const { location, remove } = await emptyStore();
    const store = await openStore(location);
    const parsed = (some) => parseEvents(some, stampOf(Date.now()));
    try {
      await store.write(async (write) =>
        write.overwrite(ownUpdate('policy', 'document', JSON.stringify(policy))),
      );
      const half = Math.floor(events.length / 2);
      for (const some of [events.slice(0, half), events.slice(half)]) {
        await store.write((write) => new Write(write, compilePolicy(policy)).applyRequest(parsed(some)));
      }
      const cache = new FactCache(store, { maxBytes: 1e6 });
      await store
        .scan(async (session, rehearsal) => {
          await work(
            viewOf(session, cache, () => undefined),
            async (inForce, some) => {
              await new Write(rehearsal, inForce).applyRequest(parsed(some));
              return rehearsal.draft.changed;
            },
          );
        })
        .catch((error) => Promise.reject(error.cause ?? error));
    } finally {
      await store.close();
      await remove();
    }
  }

  it(
    'lists what the model allows, page by page',
    async () => {
      const reached = new Set();
      const extras = fc.record({
        delegation: anyOf(undefined, undefined, DELEGATION),
        context: anyOf({}, { open: true }),
      });
      const filters = fc.record({
        type: anyOf(undefined, 'drive', 'file'),
        under: anyOf(undefined, '*', ...RESOURCES),
      });
      const property = fc.asyncProperty(worlds, extras, filters, ({ policy, events: raw }, extra, filter) => {
        const events = timed(raw, { source: 'history' });
        const model = modelOf(policy, events);
        const allows = (principal, verb, resource) =>
          model.check({ principal, verb, resource, ...extra }).allowed;
        const now = Date.now();
        return inWorld({ policy, events }, async (view) => {
          for (const verb of VERBS) {
            for (const principal of [...PRINCIPALS, 'stranger']) {
              const allowed = model.resources.filter(({ id }) => allows(principal, verb, id));
              const filtered = allowed.filter(
                ({ id, type }) =>
                  (filter.type ?? type) === type && model.lineOf(id).includes(filter.under ?? '*'),
              );
              for (const [more, expected] of [
                [{}, allowed],
                [filter, filtered],
              ]) {
                const query = { principal, verb, ...extra, ...more };
                const items = await everyItem((paging) => listResources(view, query, paging, now));
                expect({ query, items }).toEqual({ query, items: expected.map(({ id }) => id) });
              }
              if (allowed.length > 3) reached.add('a second page');
              if (filtered.length > 0 && filtered.length < allowed.length) reached.add('a filter');
            }
            for (const resource of [...RESOURCES, DOCUMENTS[0], '*']) {
              const query = { verb, resource, ...extra };
              const items = model.principals.filter(
                (id) => model.isNamedByLiveFact(id) && allows(id, verb, resource),
              );
              const everyone = allows(undefined, verb, resource);
              expect({ query, ...(await listPrincipals(view, query, { limit: 9 }, now)) }).toEqual({
                query,
                items,
                everyone,
              });
              reached.add(items.length > 0 && 'a principal').add(everyone && 'everyone');
            }
          }
          for (const [principal, resource] of PRINCIPALS.flatMap((id) => RESOURCES.map((at) => [id, at]))) {
            const query = { principal, resource, ...extra };
            const { items } = await view.read((world) => listVerbs(world, query, { limit: 9 }, now));
            expect(items).toEqual(VERBS.filter((verb) => allows(principal, verb, resource)).sort());
          }
        });
      });
      await fc.assert(property, { seed, numRuns });
      expect([...reached]).toEqual(
        expect.arrayContaining(['a second page', 'a filter', 'a principal', 'everyone']),
      );
    },
    timeoutMs,
  );

  it(
    'explains with facts that the model holds, and the events that made them',
    async () => {
      const reached = new Set();
      const property = fc.asyncProperty(
        worlds,
        anyOf(...VERBS),
        anyOf(undefined, DELEGATION),
        (world, verb, delegation) => {
          const events = timed(world.events, { source: 'history' });
          const model = modelOf(world.policy, events);
          return inWorld({ policy: world.policy, events }, async (view) => {
            for (const principal of PRINCIPALS) {
              for (const resource of [...RESOURCES, DOCUMENTS[0]]) {
                const question = { principal, verb, resource, delegation };
                const explanation = await explain(view, question, Date.now());
                expectTrueOf(model, events, question, explanation);
                for (const { kind } of [explanation.cause ?? { kind: 'granted' }, ...explanation.nearMisses])
                  reached.add(kind);
              }
            }
          });
        },
      );
      await fc.assert(property, { seed, numRuns });
      // Some kinds are rare here. `explain.test.ts` has a case of each.
      expect(POSSIBLE.filter((kind) => reached.has(kind)).length).toBeGreaterThan(POSSIBLE.length / 2);
      expect(reached).toContain('granted');
    },
    timeoutMs,
  );

  it(
    'previews the difference that applying a change makes',
    async () => {
      const reached = new Set();
      const proposals = fc.record({
        events: history(4),
        policy: anyOf(undefined, undefined, ...POLICIES),
        from: anyOf(0, 9, 9),
      });
      const property = fc.asyncProperty(worlds, proposals, (world, proposal) => {
        const events = timed(world.events, { source: 'history' });
        const proposed = timed(proposal.events, { source: 'proposal', from: proposal.from });
        const [before, after] = [
          modelOf(world.policy, events),
          modelOf(world.policy, events, proposal.policy, proposed),
        ];
        return inWorld({ policy: world.policy, events }, async (view, rehearse) => {
          const policy = proposal.policy && compilePolicy(proposal.policy);
          const changed = await rehearse(policy ?? compilePolicy(world.policy), proposed);
          const { gained, lost } = await preview(view, { changed, policy, sampleSize: 1000 }, Date.now());
          expectTallyOf(onlyIn(after, before), gained, after);
          expectTallyOf(onlyIn(before, after), lost, before);
          for (const { everyone, count } of [...gained.sample, ...lost.sample])
            reached.add(everyone && 'everyone').add(count > 1 && 'a region');
          reached.add(gained.total > 0 && 'a gain').add(lost.total > 0 && 'a loss');
        });
      });
      await fc.assert(property, { seed, numRuns: 2 * numRuns });
      expect([...reached]).toEqual(expect.arrayContaining(['a gain', 'a loss', 'a region', 'everyone']));
    },
    timeoutMs,
  );
}

function expectTrueOf(model, events, question, explanation) {
  const { allowed, reason, ancestors, memberships, grant, block, roles, cause, nearMisses } = explanation;
  const held = model.snapshot(question.principal);
  const line = model.lineOf(question.resource);
  const holds = (list, { role, resource, group }) =>
    list.some((each) => each.role === role && each.resource === resource && each.group === group);
  const cited = ({ event }) => {
    expect(events[event.id]).toMatchObject(event);
    return events[event.id];
  };

  expect({ allowed, reason }).toEqual(model.check(question));
  expect(ancestors.map(({ resource }) => resource)).toEqual(line);
  for (const [index, step] of ancestors.slice(0, -2).entries()) {
    const { data } = cited(step);
    expect([data.resource ?? data.workspace, data.parent ?? data.to]).toEqual(line.slice(index, index + 2));
  }
  for (const [index, step] of memberships.entries()) {
    if (step.group === '*' && index === 0) continue;
    const member =
      index === 0 ? { principal: question.principal } : { subgroup: memberships[index - 1].group };
    expect(cited(step)).toMatchObject({ type: 'member.added', data: { group: step.group, ...member } });
    expect([...held.groups, '*']).toContain(step.group);
  }
  expect([!!grant, !!cause, !!block]).toEqual([allowed, !allowed, reason === 'blocked']);
  for (const [step, list] of [
    [grant, held.grants],
    [block, held.blocks],
  ].filter(([step]) => step)) {
    expect([holds(list, step), line.includes(step.resource), step.group]).toEqual([
      true,
      true,
      memberships.at(-1)?.group,
    ]);
    expect(cited(step).data).toMatchObject({
      resource: step.resource,
      ...(step.role && { role: step.role }),
    });
  }
  expect(roles[0]?.role).toBe(grant?.role);
  for (const miss of nearMisses) {
    const isLapsed = /^(grant|membership)_/.test(miss.kind);
    expect([miss.kind, holds(held.grants, miss.grant), line.includes(miss.grant.resource)]).toEqual([
      miss.kind,
      !isLapsed,
      miss.kind !== 'moved',
    ]);
    if (miss.kind.endsWith('_ended'))
      expect(cited(miss).type).toMatch(/revoked|removed|deleted|changed|migrated|released/);
  }
  // A grant that would allow is a near miss only where something else denies.
  if (cause?.kind === 'no_grant') expect(nearMisses.map(({ kind }) => kind)).not.toContain('overridden');
}

/** What `one` allows and `other` does not. A principal of `undefined` is anyone whom no event names. */
function onlyIn(one, other) {
  const both = (partsOf) => [...new Set([one, other].flatMap(partsOf))];
  return [undefined, ...both((model) => model.principals)].flatMap((principal) => {
    const resources = both((model) => [
      '*',
      ...model.resources.map(({ id }) => id),
      ...model.snapshot(principal).grants.map(({ resource }) => resource),
    ]);
    return resources
      .flatMap((resource) => VERBS.map((verb) => ({ principal, verb, resource })))
      .filter((check) => one.check(check).allowed && !other.check(check).allowed);
  });
}

function expectTallyOf(triples, { total, principals, verbs, sample, complete }, model) {
  const sums = (entries) =>
    entries.reduce((all, [key, count]) => ({ ...all, [key]: (all[key] ?? 0) + count }), {});
  const shifts = sample.flatMap((shift) => shift.verbs.map((verb) => ({ ...shift, verb })));
  expect(sums(shifts.map(({ principal, verb, count }) => [`${principal} ${verb}`, count]))).toEqual(
    sums(triples.map(({ principal, verb }) => [`${principal} ${verb}`, 1])),
  );
  expect(sums(verbs.map((each) => [each.verb, each.total]))).toEqual(
    sums(triples.map(({ verb }) => [verb, 1])),
  );
  expect([total, principals, complete]).toEqual([
    triples.length,
    new Set(triples.map((each) => each.principal)).size,
    true,
  ]);
  const isShown = ({ principal, verb, resource }) =>
    shifts.some(
      (shift) =>
        shift.principal === principal &&
        shift.verb === verb &&
        model.lineOf(resource).includes(shift.resource),
    );
  expect(triples.filter((triple) => !isShown(triple))).toEqual([]);
}
