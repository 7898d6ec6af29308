import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { LIMITS } from '#api';
import { pagesOf } from '#client';
import { apiOf } from '../support/api.js';
import { startNode } from '../support/node.js';
import { allowedPairs, otherPairs, type Pair, rolesOf } from './role-mining.js';

const TIMEOUT_MS = 900_000;
/** All 27,000 lists take five minutes. */
const LIST_EVERY = process.env.SAYSO_TEST_ALL_LISTS ? 1 : 10;

const roles = rolesOf('americas_large');
const allowed = allowedPairs('americas_large');
const others = otherPairs(allowed, 200_000);

const MAPPINGS = [
  {
    mapping: 'a permission is a verb on one resource',
    policy: {
      roles: Object.fromEntries(roles.map(({ name, permissions }) => [name, { verbs: permissions }])),
    },
    eventsOf: ({ name, users }) =>
      users.map((principal) => ({
        type: 'role.granted',
        data: { principal, role: name, resource: 'company' },
      })),
    checkOf: ([principal, verb]: Pair) => ({ principal, verb, resource: 'company' }),
    listOf: (principal) => ['POST /v1/list/verbs', { principal, resource: 'company' }],
  },
  {
    mapping: 'a permission is a resource and a role is a group',
    policy: { roles: { user: { verbs: ['use'] } } },
    eventsOf: ({ name: group, users, permissions }) => [
      ...users.map((principal) => ({ type: 'member.added', data: { group, principal } })),
      ...permissions.map((resource) => ({
        type: 'resource.upserted',
        data: { resource, type: 'permission' },
      })),
      ...permissions.map((resource) => ({ type: 'role.granted', data: { group, role: 'user', resource } })),
    ],
    checkOf: ([principal, resource]: Pair) => ({ principal, verb: 'use', resource }),
    listOf: (principal) => ['POST /v1/list/resources', { principal, verb: 'use' }],
  },
];

function* slices<Item>(items: readonly Item[], size: number) {
  for (let start = 0; start < items.length; start += size) yield items.slice(start, start + size);
}

describe.each(MAPPINGS)('americas_large, where $mapping', ({ policy, eventsOf, checkOf, listOf }) => {
  let node, api;

  beforeAll(async () => {
    node = await startNode();
    api = apiOf(node);
    await api.applyPolicy(policy);
    for (const events of slices(roles.flatMap(eventsOf), LIMITS.eventsPerRequest)) await api.send(...events);
  }, TIMEOUT_MS);

  afterAll(() => node?.stop());

  /** How many of the pairs get each answer. */
  async function tally(pairs: readonly Pair[]) {
    const counts = {};
    for (const batch of slices(pairs, LIMITS.checksPerBatch)) {
      const { results } = await api.ok('POST /v1/check/batch', { checks: batch.map(checkOf) });
      for (const { allowed, reason } of results) {
        const answer = `${allowed ? 'allowed' : 'denied'}: ${reason}`;
        counts[answer] = (counts[answer] ?? 0) + 1;
      }
    }
    return counts;
  }

  it(
    'allows all 185,294 allowed pairs',
    async () => expect(await tally(allowed)).toEqual({ 'allowed: granted': 185_294 }),
    TIMEOUT_MS,
  );

  /** For each pair's `side`, the list of the other side has to be the published one, in order. */
  async function expectLists(side: 0 | 1, requestOf) {
    const published = new Map(allowed.map((pair) => [pair[side], [] as string[]]));
    for (const pair of allowed) published.get(pair[side])?.push(pair[1 - side]);
    for (const [id, expected] of [...published].filter((_, index) => index % LIST_EVERY === 0)) {
      const [line, question] = requestOf(id);
      const items = [];
      for await (const page of pagesOf((cursor) => api.ok(line, { ...question, limit: 500, cursor })))
        items.push(...page.items);
      expect([id, items.join()]).toEqual([id, expected.sort().join()]);
    }
    return published.size;
  }

  it(
    "lists users' permissions as they are published",
    async () => expect(await expectLists(0, listOf)).toBe(3485),
    TIMEOUT_MS,
  );

  it(
    "lists permissions' users as they are published",
    async () => {
      const requestOf = (permission) => ['POST /v1/list/principals', checkOf([undefined, permission])];
      expect(await expectLists(1, requestOf)).toBe(10_127);
    },
    TIMEOUT_MS,
  );

  it(
    'denies 200,000 other pairs',
    async () => expect(await tally(others)).toEqual({ 'denied: originator_not_entitled': 200_000 }),
    TIMEOUT_MS,
  );
});
