import { beforeAll, expect, it } from '@jest/globals';
import { type GrantPage, pagesOf, type RolePage, type Sayso } from '#client';
import { grant, revoke } from './grants.js';
import { event } from './tasks-world.js';

const place = (resource, parent, more = {}) =>
  event('resource.upserted', { resource, type: 'place', parent, ...more });
const define = (role, under, verbs, includes?) => event('role.defined', { role, under, verbs, includes });
const MANY = Array.from({ length: 230 }, (_, index) => `many_${String(index).padStart(3, '0')}`);
const DETAILED = {
  ...{ group: 'staff', role: 'viewer', resource: 'a_doc', label: 'trial' },
  ...{ startsAt: '2998-01-01T00:00:00.000Z', expiresAt: '2999-01-01T00:00:00.000Z' },
};

/** The store has the usual policy, and nothing on the resources that are named here. */
export function testGrantLists(client: () => Sayso): void {
  async function all(method: 'listGrants' | 'listRoles', query: object, limit = 2) {
    const items = [];
    for await (const page of pagesOf<GrantPage | RolePage>((cursor) =>
      client()[method]({ ...query, limit, cursor }),
    )) {
      expect(page.items.length).toBeLessThanOrEqual(limit);
      items.push(...page.items);
    }
    return items;
  }
  const grants = async (query: object, limit?: number) =>
    (await all('listGrants', query, limit)).map(
      ({ resource, principal, group, role }) => `${resource} ${principal ?? group ?? 'holders'} ${role}`,
    );
  const roles = async (query: object) =>
    (await all('listRoles', query)).map(({ role, under }) => (under ? `${role}@${under}` : role));

  beforeAll(async () => {
    await client().send([
      ...[
        place('a', null),
        place('a_ws', 'a'),
        place('a_doc', 'a_ws'),
        place('a_safe', 'a', { inherit: false }),
      ],
      ...[place('b', null), place('b_doc', 'b'), place('b_both', 'b'), place('c', null)],
      event('link.added', { resource: 'b_both', link: 'parent', to: 'a_ws' }),
      ...[define('clerk', 'a', ['members:invite'], ['viewer']), define('clerk', 'b', ['documents:read'])],
      ...[define('scribe', 'a_ws', []), define('gone', 'a', []), define('anywhere', null, [])],
      event('role.deleted', { role: 'gone', under: 'a' }),
      ...[
        grant('ann', 'a', 'admin'),
        grant('ann', 'b_doc'),
        grant('bo', 'a_ws', 'clerk'),
        grant('bo', 'a_ws'),
      ],
      ...[grant('cy', 'b', 'clerk'), grant('cy', 'b_both'), event('role.granted', DETAILED)],
      event('role.granted', { holders: { resource: 'a', role: 'admin' }, role: 'editor', resource: 'b_doc' }),
      ...['revoked', 'deleted', 'left'].map((principal) => grant(principal, 'a_doc')),
      event('role.granted', { ...grant('expired', 'a_doc').data, expiresAt: '2020-01-01T00:00:00Z' }),
      ...[revoke('revoked', 'a_doc'), event('principal.deleted', { principal: 'deleted' })],
      event('access.revoked', { principal: 'left', resource: 'a' }),
      ...MANY.flatMap((id) => [place(id, 'c'), grant(id, 'c', 'scribe'), grant('wide', id, 'editor')]),
    ] as never);
  });

  it.each([
    [
      { under: 'a' },
      ['a ann admin', 'a_doc staff viewer', 'a_ws bo clerk', 'a_ws bo viewer', 'b_both cy viewer'],
    ],
    [{ under: 'a', role: 'viewer' }, ['a_doc staff viewer', 'a_ws bo viewer', 'b_both cy viewer']],
    [{ under: 'a', principal: 'ann' }, ['a ann admin']],
    [{ resource: 'a_ws' }, ['a_ws bo clerk', 'a_ws bo viewer']],
    [{ resource: 'a_ws', principal: 'bo', role: 'clerk' }, ['a_ws bo clerk']],
    [{ resource: 'a_ws', inherited: true }, ['a ann admin', 'a_ws bo clerk', 'a_ws bo viewer']],
    [{ resource: 'a_safe', inherited: true }, []],
    [{ principal: 'ann' }, ['a ann admin', 'b_doc ann viewer']],
    [{ holders: { resource: 'a', role: 'admin' } }, ['b_doc holders editor']],
    [{ role: 'clerk' }, ['a_ws bo clerk', 'b cy clerk']],
    [{ under: 'unknown' }, []],
  ])('lists the grants of %j', async (query, expected) => {
    expect(await grants(query, 1)).toEqual(expected);
  });

  it('gives a grant as the data of its event', async () => {
    expect(await all('listGrants', { group: 'staff' })).toEqual([DETAILED]);
  });

  it('pages through many subjects and many resources, each once', async () => {
    const [onTop, below] = [MANY.map((id) => `c ${id} scribe`), MANY.map((id) => `${id} wide editor`)];
    expect(await grants({ under: 'c' }, 150)).toEqual([...onTop, ...below]);
    expect((await grants({ role: 'scribe' }, 150)).sort()).toEqual(onTop);
    expect(await grants({}, 150)).toEqual(expect.arrayContaining([...onTop, ...below]));
  });

  it.each([
    [{ resource: 'a_doc' }, ['admin', 'editor', 'viewer', 'anywhere', 'clerk@a', 'scribe@a_ws']],
    [{ under: 'a' }, ['clerk@a', 'scribe@a_ws']],
    [{ under: 'b', role: 'clerk' }, ['clerk@b']],
    [{ role: 'clerk' }, ['clerk@a', 'clerk@b']],
    [{}, ['admin', 'editor', 'viewer', 'anywhere', 'clerk@a', 'scribe@a_ws', 'clerk@b']],
  ])('lists the roles of %j', async (query, expected) => {
    expect(await roles(query)).toEqual(expected);
  });

  it('tells how a role is defined, and what it gives', async () => {
    expect(await all('listRoles', { resource: 'a', role: 'clerk' })).toEqual([
      {
        ...{
          role: 'clerk',
          definedBy: 'customer',
          under: 'a',
          verbs: ['members:invite'],
          includes: ['viewer'],
        },
        gives: ['documents:read', 'members:invite'],
      },
    ]);
  });

  it("refuses filters that contradict each other, and another list's cursor", async () => {
    const { cursor } = await client().listGrants({ under: 'a', limit: 1 });
    await expect(client().listGrants({ under: 'b', cursor })).rejects.toThrow(/cursor: is not from/);
    await expect(client().listGrants({ under: 'a', resource: 'a' })).rejects.toThrow(/at most one of/);
    await expect(client().listGrants({ inherited: true })).rejects.toThrow(/needs "resource"/);
  });
}
