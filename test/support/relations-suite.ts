// Random policies and histories, on the engine in process: every answer must be that of the naive model.
import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { createEngine } from '#embedded';
import { MemoryStore } from '#store/memory';
import { fixtures, type Place } from '../../libs/store/test/helpers.js';
import { RelationsModel, textOf } from './relations-model.js';

const NOW = Date.UTC(2030, 0, 1);
const time = (offset: number) => new Date(NOW + offset).toISOString();

const PRINCIPALS = ['ann', 'bo', 'cy'];
const GROUPS = ['staff', 'team'];
const TYPES = { acme: 'org', globex: 'org', dir: 'folder', prj: 'folder', a: 'doc', b: 'doc', c: 'doc' };
const RESOURCES = Object.keys(TYPES);
const ROLES = {
  viewer: { verbs: ['read'] },
  editor: { includes: ['viewer'], verbs: ['write'] },
  member: {},
  banned: {},
};
const DERIVED = ['approve', 'manage'];
const VERBS = [...DERIVED, 'read', 'write'];
const LINKS = ['owner', 'related'];

function scenarioOf(seed: number) {
  const draws = fc.sample(fc.noBias(fc.nat()), { seed, numRuns: 3000 });
  const below = (limit: number) => draws.pop() % limit;
  const chance = (percent: number) => below(100) < percent;
  const pick = (items) => items[below(items.length)];
  const role = () => pick(Object.keys(ROLES));

  const rule = (depth: number) => {
    if (depth > 0 && chance(10)) return ['but not', rule(depth - 1), ['role', 'banned']];
    if (depth > 0 && chance(30)) return ['of', rule(depth - 1), pick([...LINKS, 'parent'])];
    if (depth > 0 && chance(70))
      return [pick(['or', 'or', 'and', 'but not']), rule(depth - 1), rule(depth - 1)];
    return pick([
      ['role', role()],
      ['role', pick(['viewer', 'editor', 'member'])],
      ['verb', pick(VERBS)],
      ['verb', pick(VERBS)],
      ['link', 'owner'],
    ]);
  };
  const rules = Object.fromEntries(DERIVED.map((verb) => [verb, rule(2)]));
  for (const verb of ['read', 'write'].filter(() => chance(40)))
    rules[verb] = [pick(['or', 'and', 'but not']), ['granted', verb], rule(1)];
  const requires = chance(30) ? { org: chance(70) ? ['role', 'member'] : rule(1) } : undefined;

  const period = () => ({
    ...(chance(10) && { startsAt: time(pick([-1000, 0, 1])) }),
    ...(chance(10) && { expiresAt: time(pick([1000, 0, 1])) }),
  });
  const validity = () => ({
    ...period(),
    ...(chance(15) && {
      condition: { name: 'small', ...(chance(80) && { params: { limit: pick([1, 9]) } }) },
    }),
  });
  const subject = () =>
    chance(65) ? { principal: pick(PRINCIPALS) } : { group: pick([...GROUPS, ...GROUPS, '*']) };
  const holders = () => ({
    resource: pick(RESOURCES),
    ...(chance(60) ? { role: role() } : { verb: pick(VERBS) }),
  });
  const grant = () => ({
    ...(chance(25) ? { holders: holders() } : subject()),
    role: role(),
    resource: chance(4) ? '*' : pick(RESOURCES),
    ...(chance(20) && { label: pick(['hour', 'day']) }),
  });
  // Mostly upwards, since a cycle denies everyone.
  const parentOf = (id: string) =>
    pick(chance(4) ? RESOURCES : RESOURCES.slice(0, Math.max(RESOURCES.indexOf(id), 1)));
  const child = () => pick(RESOURCES.slice(2));
  const link = (resource = child()) =>
    pick([
      { resource, link: 'parent', to: parentOf(resource) },
      { resource, link: 'owner', to: pick([...PRINCIPALS, ...RESOURCES.slice(0, 3)]) },
      { resource: pick(RESOURCES), link: 'related', to: pick(RESOURCES) },
    ]);
  const upsert = (resource: string) => [
    'resource.upserted',
    {
      resource,
      type: TYPES[resource],
      ...(TYPES[resource] !== 'org' && chance(80) && { parent: parentOf(resource) }),
      ...(chance(6) && { inherit: false }),
    },
  ];
  const membership = () => ({
    group: pick(GROUPS),
    ...(chance(75) ? { principal: pick(PRINCIPALS) } : { subgroup: pick(GROUPS) }),
  });

  const bodies = RESOURCES.map(upsert);
  const undo = (type: string, keys: string[], fallback: () => object) => {
    const made = bodies.filter(([each]) => each === type);
    const data = made.length > 0 ? pick(made)[1] : fallback();
    return Object.fromEntries(keys.filter((key) => key in data).map((key) => [key, data[key]]));
  };
  const GRANT = ['principal', 'group', 'holders', 'role', 'resource'];
  const makers = [
    [12, () => ['role.granted', { ...grant(), ...validity() }]],
    [1, () => ['role.granted', undo('role.revoked', [...GRANT, 'label'], grant)]],
    [1, () => ['role.granted', { ...undo('role.granted', GRANT, grant), label: 'hour' }]],
    [2, () => ['role.revoked', undo('role.granted', chance(50) ? GRANT : [...GRANT, 'label'], grant)]],
    [1, () => ['role.changed', { ...undo('role.granted', GRANT, grant), role: role() }]],
    [8, (data = link()) => ['link.added', { ...data, ...(data.link !== 'parent' && validity()) }]],
    [2, () => ['link.removed', undo('link.added', ['resource', 'link', 'to'], link)]],
    [
      1,
      (resource = child()) => [
        'link.removed',
        { resource, link: 'parent', to: parentOf(resource), keepBlocks: chance(50) },
      ],
    ],
    [3, () => ['member.added', { ...membership(), ...period() }]],
    [1, () => ['member.removed', undo('member.added', ['group', 'principal', 'subgroup'], membership)]],
    [1, (workspace = child()) => ['workspace.migrated', { workspace, to: parentOf(workspace) }]],
    [1, () => upsert(pick(RESOURCES))],
    [
      2,
      () =>
        pick([
          ['access.blocked', { ...subject(), resource: child() }],
          ['access.revoked', { principal: pick(PRINCIPALS), resource: pick(RESOURCES) }],
          ['resource.deleted', { resource: child() }],
          ['grants.revoked', { resource: pick(RESOURCES) }],
          ['principal.deleted', { principal: pick(PRINCIPALS) }],
        ]),
    ],
  ].flatMap(([weight, make]) => Array(weight).fill(make));
  while (bodies.length < 50) bodies.push(pick(makers)());

  const events = bodies.map(([type, data], index) => ({ type, time: time(-1e7 + index * 1000), data }));
  const [history, proposed] = [events.slice(0, -2), events.slice(-2)];
  // A subtree revocation goes by the tree as it stands, so nothing may overtake one.
  const shuffled = [[]];
  for (const event of history) {
    const stretch = shuffled.at(-1);
    if (event.type === 'access.revoked') shuffled.push([event], []);
    else stretch.splice(below(stretch.length + 1), 0, ...(chance(10) ? [event, event] : [event]));
  }
  const circumstances = {
    ...(chance(70) && { context: { amount: 5 } }),
    ...(chance(20) && { excludeEveryone: true }),
  };
  const policy = { roles: ROLES, rules, requires, verbs: VERBS, everyResource: ['*', ...PRINCIPALS] };
  return { policy, history, shuffled: shuffled.flat(), proposed, circumstances };
}

function documentOf({ roles, rules, requires }) {
  const written = (trees) =>
    Object.fromEntries(Object.entries(trees).map(([key, tree]) => [key, textOf(tree)]));
  const conditions = { small: 'context.amount <= params.limit' };
  return { roles, links: LINKS, conditions, rules: written(rules), requires: requires && written(requires) };
}

async function engineWith(store, document: object, events: object[]) {
  const engine = createEngine({ now: () => NOW }, store);
  const key = engine.access.adminKey;
  await engine.policies.replace(key, JSON.stringify(document), undefined);
  await engine.writer.send(key, events);
  const list = async (page: string, query: object) => {
    const items = [];
    for (let cursor; ;) {
      const answer = await engine.lists[page](key, { ...query, limit: 4, cursor });
      items.push(...answer.items);
      if (!(cursor = answer.cursor)) return items;
    }
  };
  const exported = async () => {
    const lines = [];
    await store.export(async (all) => {
      for await (const line of all) lines.push(JSON.parse(JSON.stringify(line)));
    });
    return lines.slice(1);
  };
  return { engine, key, list, exported };
}

const EVERY_CHECK = [...PRINCIPALS, 'stranger'].flatMap((principal) =>
  VERBS.flatMap((verb) => RESOURCES.map((resource) => ({ principal, verb, resource }))),
);

const allowedBy = async ({ engine, key }, circumstances) => {
  const { results } = await engine.checks.batch(key, {
    checks: EVERY_CHECK.map((check) => ({ ...check, ...circumstances })),
  });
  return EVERY_CHECK.filter((_, index) => results[index].allowed);
};

export function compareRelationsWithModel(emptyPlace: () => Promise<Place>, count: number, firstSeed = 0) {
  const { open } = fixtures(emptyPlace);
  it.each(Array.from({ length: count }, (_, index) => firstSeed + index))(
    'checks, lists, explanations, previews and exports agree with a naive model (seed %i)',
    async (seed) => {
      const { policy, history, shuffled, proposed, circumstances } = scenarioOf(seed);
      const model = new RelationsModel(policy, history, NOW);
      const allows = (check: object) => model.allows({ ...check, ...circumstances });
      const document = documentOf(policy);
      const sayso = await engineWith(await open(), document, shuffled);
      const { engine, key, list } = sayso;

      const allowed = EVERY_CHECK.filter(allows);
      expect(await allowedBy(sayso, circumstances)).toEqual(allowed);

      const [verb, resource, principal] = [VERBS[seed % 4], RESOURCES[seed % 7], PRINCIPALS[seed % 3]];
      for (const each of VERBS) {
        const query = { principal, verb: each, ...circumstances };
        const resources = model.resources.filter((id) => allows({ ...query, resource: id }));
        expect([each, await list('resourcePage', query)]).toEqual([each, resources]);
        expect(await list('resourcePage', { ...query, type: 'doc' })).toEqual(
          resources.filter((id) => model.typeOf(id) === 'doc'),
        );
      }
      for (const each of RESOURCES) {
        const query = { verb, resource: each, ...circumstances };
        const [listed, expected] = [
          await list('principalPage', query),
          PRINCIPALS.filter((id) => allows({ ...query, principal: id })),
        ];
        // Where anyone is allowed, the list has only those whom a live fact names.
        const people = listed.filter((id) => PRINCIPALS.includes(id));
        const isPublic = allows({ ...query, principal: 'stranger' });
        if (isPublic) expect(expected).toEqual(expect.arrayContaining(people));
        else expect([each, people]).toEqual([each, expected]);
        const groups = GROUPS.filter((group) =>
          model.allows({ ...query, group, ...(isPublic && { excludeEveryone: true }) }),
        );
        expect([each, await list('groupPage', query)]).toEqual([each, groups]);
        const verbs = VERBS.filter((id) => allows({ principal, verb: id, resource: each }));
        expect(await list('verbPage', { principal, resource: each, ...circumstances })).toEqual(verbs);
      }

      for (const check of EVERY_CHECK.filter(
        (each) => each.resource === resource && each.principal !== 'stranger',
      )) {
        const {
          allowed: isAllowed,
          grant,
          cause,
          steps = [],
        } = await engine.checks.explain(key, { ...check, ...circumstances });
        const top = steps.filter(({ depth }) => depth === 0);
        expect([isAllowed, cause === undefined]).toEqual([allows(check), allows(check)]);
        if (isAllowed) expect(grant ?? steps[0]).toBeDefined();
        if (top.length > 0) expect(top.every(({ outcome }) => outcome === 'met')).toBe(isAllowed);
      }

      const { grants } = await engine.checks.snapshot(key, { principal });
      expect(
        new Set(grants.flatMap(({ holders }) => (holders ? Object.values(holders).join() : []))),
      ).toEqual(model.holdersAmong(principal));

      const later = new RelationsModel(policy, [...history, ...proposed], NOW);
      const { gained, lost } = await engine.previews.preview(key, { events: proposed, limit: 1000 });
      for (const [tally, from, to] of [
        [gained, model, later],
        [lost, later, model],
      ]) {
        const totalOf = (id: string) =>
          tally.sample
            .filter((shift) => shift.principal === id && shift.resource !== '*')
            .reduce((sum, { verbs, count }) => sum + verbs.length * count, 0);
        const changed = (id: string) =>
          EVERY_CHECK.filter((check) => check.principal === id && to.allows(check) && !from.allows(check));
        // Those whom no event has named are told together, as everyone.
        const named = PRINCIPALS.filter((id) => history.some(({ data }) => data.principal === id));
        expect(named.map(totalOf)).toEqual(named.map((id) => changed(id).length));
      }

      const lines = await sayso.exported();
      const restored = await engineWith(new MemoryStore({ now: () => NOW }), document, lines);
      expect(await allowedBy(restored, circumstances)).toEqual(allowed);
      // A restore may fold two links to one parent, where no subtree revocation can tell them apart.
      const isNoMove = ({ data }) => !(data.parent ?? data.workspace) && data.link !== 'parent';
      expect((await restored.exported()).filter(isNoMove)).toEqual(lines.filter(isNoMove));
    },
  );
}
