// Random policies and histories that use the whole model.
import fc from 'fast-check';
import { textOf } from './relations-model.js';

export const NOW = Date.UTC(2030, 0, 1);
const time = (offset: number) => new Date(NOW + offset).toISOString();

export const PRINCIPALS = ['ann', 'bo', 'cy'];
export const GROUPS = ['staff', 'team'];
const TYPES = { acme: 'org', globex: 'org', dir: 'folder', prj: 'folder', a: 'doc', b: 'doc', c: 'doc' };
export const RESOURCES = Object.keys(TYPES);
const ROLES = {
  viewer: { verbs: ['read'] },
  editor: { includes: ['viewer'], verbs: ['write'] },
  member: {},
  banned: {},
};
const DERIVED = ['approve', 'manage'];
export const VERBS = [...DERIVED, 'read', 'write'];
const LINKS = ['owner', 'related'];

export function scenarioOf(seed: number) {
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
    [
      3,
      (workspace = child()) => [
        'workspace.migrated',
        { workspace, to: parentOf(workspace), ...(chance(30) && { directGrants: 'revoke-subtree' }) },
      ],
    ],
    [1, () => upsert(pick(RESOURCES))],
    [
      2,
      () =>
        pick([
          ['access.blocked', { ...subject(), resource: child() }],
          ['access.revoked', { principal: pick(PRINCIPALS), resource: pick(RESOURCES) }],
          ['resource.deleted', { resource: child() }],
          ['grants.revoked', { resource: pick(RESOURCES), subtree: chance(50) }],
          ['principal.deleted', { principal: pick(PRINCIPALS) }],
        ]),
    ],
  ].flatMap(([weight, make]) => Array(weight).fill(make));
  while (bodies.length < 50) bodies.push(pick(makers)());

  const events = bodies.map(([type, data], index) => ({ type, time: time(-1e7 + index * 1000), data }));
  const [history, proposed] = [events.slice(0, -2), events.slice(-2)];
  // A subtree ending goes by the tree as it stands, so nothing may overtake one.
  const shuffled = [[]];
  for (const event of history) {
    const stretch = shuffled.at(-1);
    if (event.type === 'access.revoked' || event.data.subtree || event.data.directGrants)
      shuffled.push([event], []);
    else stretch.splice(below(stretch.length + 1), 0, ...(chance(10) ? [event, event] : [event]));
  }
  const circumstances = {
    ...(chance(70) && { context: { amount: 5 } }),
    ...(chance(20) && { excludeEveryone: true }),
  };
  const policy = { roles: ROLES, rules, requires, verbs: VERBS, everyResource: ['*', ...PRINCIPALS] };
  return { policy, history, shuffled: shuffled.flat(), proposed, circumstances };
}

export function documentOf({ roles, rules, requires }) {
  const written = (trees) =>
    Object.fromEntries(Object.entries(trees).map(([key, tree]) => [key, textOf(tree)]));
  const conditions = { small: 'context.amount <= params.limit' };
  return { roles, links: LINKS, conditions, rules: written(rules), requires: requires && written(requires) };
}
