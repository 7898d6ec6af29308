// The random worlds of relations, with rows that are not registered, conditions on columns, customers' roles and tasks.
import fc from 'fast-check';
import { documentOf, GROUPS, NOW, PRINCIPALS, RESOURCES, scenarioOf } from './relations-scenario.js';

const time = (offset: number) => new Date(NOW + offset).toISOString();

const CONDITIONS = [
  'resource.properties.owner == principal.id',
  'principal.id != resource.properties.owner',
  'resource.properties.level <= principal.properties.clearance',
  '1.5 < resource.properties["level"]',
  'resource.properties.level in [1, 2.5, null]',
  '!resource.properties.locked',
  '!resource.properties.?locked.orValue(false)',
  'resource.properties.?owner.orValue("bo") in principal.properties.friends',
  'has(resource.properties.owner)',
  'resource.properties.owner != null',
  'timestamp(resource.properties.due) <= now',
  'timestamp(resource.properties.due) > now - duration("1s")',
  'resource.id in ["a", "u1", "plain"]',
  'resource.type == "doc" && context.amount < 9 - (5 - 2)',
  'context.missing',
];

export const VALUES = {
  owner: [null, 'ann', 'bo', "o'; --"],
  level: [null, 1, 2, 3],
  locked: [null, true, false],
  due: [null, time(-1000), time(0), time(1)],
};

/** None of these is ever registered. */
export const UNREGISTERED = ['u1', 'u2', 'u3'];

export function filterScenarioOf(seed: number) {
  const draws = fc.sample(fc.noBias(fc.nat()), { seed: -seed, numRuns: 3000 });
  let drawn = 0;
  const below = (limit: number) => draws[drawn++ % draws.length] % limit;
  const chance = (percent: number) => below(100) < percent;
  const pick = (items) => items[below(items.length)];
  const condition = (depth = 2) => {
    if (depth === 0 || chance(50)) return pick(CONDITIONS);
    const [one, other] = [condition(depth - 1), condition(depth - 1)];
    return pick([
      `(${one}) && (${other})`,
      `(${one}) || (${other})`,
      `!(${one})`,
      `(${one}) ? (${other}) : (${pick(CONDITIONS)})`,
    ]);
  };
  const properties = () =>
    Object.fromEntries(Object.entries(VALUES).map(([name, values]) => [name, pick(values)]));
  const stated = () => Object.fromEntries(Object.entries(properties()).filter(([, value]) => value !== null));

  const { policy, history, circumstances } = scenarioOf(seed);
  const document = documentOf(policy);
  const isPlain = seed % 3 === 0;
  if (isPlain) document.rules = { approve: 'editor', manage: 'viewer but not banned' };
  document.roles = {
    ...document.roles,
    author: { verbs: ['read', 'write'].map((verb) => ({ verb, when: condition() })) },
  };
  document.conditions = {
    ...document.conditions,
    mine: condition(),
    low: 'resource.properties.level < params.limit',
  };
  if (chance(20)) document.approvals = [{ verbs: ['read'], when: condition(0) }];
  if (chance(10)) document.requires = { ...document.requires, doc: 'viewer' };

  const anywhere = () => pick([...RESOURCES, ...RESOURCES.slice(0, 4), ...UNREGISTERED, 'loose']);
  const subject = () => (chance(75) ? { principal: pick(PRINCIPALS) } : { group: pick([...GROUPS, '*']) });
  const grant = () => ({
    ...subject(),
    role: pick(['author', 'author', 'viewer', 'editor', 'member', 'banned', 'custom']),
    resource: chance(5) ? '*' : anywhere(),
    ...(chance(25) && {
      condition: pick([{ name: 'mine' }, { name: 'low', params: { limit: pick([2, 2.5]) } }]),
    }),
  });
  const more = [
    [10, () => ['role.granted', grant()]],
    [2, () => ['access.blocked', { principal: pick([...PRINCIPALS, 'agent']), resource: anywhere() }]],
    [2, () => ['role.defined', { role: 'custom', verbs: [pick(['read', 'write'])], under: anywhere() }]],
    [1, () => ['role.deleted', { role: 'custom', under: anywhere() }]],
    [2, () => ['resource.upserted', { resource: pick(['a', 'b', 'c']), type: 'doc', properties: stated() }]],
    [
      2,
      () => [
        'resource.upserted',
        { resource: pick(['empty', 'void']), type: 'folder', parent: pick(['acme', 'dir']) },
      ],
    ],
    [
      1,
      () => [
        pick(['resource.deleted', 'inheritance.revoked']),
        { resource: pick(['u3', 'loose', 'void', 'c']) },
      ],
    ],
    [1, () => ['access.revoked', { principal: pick(PRINCIPALS), resource: anywhere() }]],
    [
      isPlain ? 0 : 2,
      () => [
        'link.added',
        {
          resource: pick(UNREGISTERED),
          link: pick(['owner', 'related', 'parent']),
          to: pick([...PRINCIPALS, 'dir', 'globex']),
        },
      ],
    ],
    [
      isPlain ? 0 : 1,
      () => [
        'role.granted',
        {
          holders: { resource: 'dir', role: 'viewer' },
          role: pick(['viewer', 'custom']),
          resource: pick(UNREGISTERED),
        },
      ],
    ],
  ].flatMap(([weight, make]) => Array(weight).fill(make));
  const isRelation = ({ type, data }) => type.startsWith('link.') || data.holders;
  const events = [
    ...history.filter((event) => !isPlain || !isRelation(event)),
    ...Array.from({ length: pick([5, 25]) }, () => pick(more)()).map(([type, data], index) => ({
      type,
      data,
      time: time(-1e6 + index * 1000),
    })),
    {
      type: 'principal.upserted',
      data: { principal: 'ann', properties: { clearance: 2, friends: ['bo', 'cy'] } },
    },
    ...PRINCIPALS.map((principal) => ({
      type: 'run.started',
      data: {
        ...{ run: `run_${principal}`, principal, actor: 'agent', expiresAt: time(60_000) },
        limits: [anywhere(), anywhere()].map((resource) => ({ verbs: policy.verbs, resource })),
      },
    })),
  ];

  const question = () => {
    const [principal, verb] = [pick(PRINCIPALS), pick([...policy.verbs, 'read', 'read'])];
    const delegation = {
      actor: 'agent',
      scopes: [verb],
      counted: true,
      ...(chance(50) && { run: `run_${principal}` }),
    };
    return {
      ...{ principal, verb, type: 'doc', ...circumstances },
      ...(chance(30) && { delegation }),
      ...(chance(15) && { properties: { principal: { clearance: 3 } } }),
      ...(chance(15) && {
        facts: [
          {
            type: 'role.granted',
            data: { principal, role: pick(['viewer', 'author']), resource: anywhere() },
          },
        ],
      }),
    };
  };
  const narrowing = () => ({
    ...(chance(25) && { under: pick(RESOURCES.slice(0, 4)) }),
    ...(chance(50) && { parentTypes: pick([['folder'], ['folder', 'org', 'doc']]) }),
    ...(chance(25) && { assumeRowsAgree: true }),
  });
  return {
    document,
    events,
    properties,
    questions: Array.from({ length: 6 }, () => [question(), narrowing()]),
  };
}
