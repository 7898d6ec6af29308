// What rests on the store's SQL, and so has to hold on each engine.
import { beforeEach, expect, it } from '@jest/globals';
import { apiOf } from './api.js';
import { membersOf, newDirectory, pathOf, saysoIdOf, scimOf } from './scim.js';

/** The two nodes share a store, and may be the same one. */
export function describeScimRecords(nodes) {
  let here, there;
  beforeEach(async () => {
    here = await newDirectory(nodes()[0]);
    there = scimOf(nodes()[1], here.key);
  });
  const snapshotOf = (user) => apiOf(nodes()[1]).ok('POST /v1/snapshot', { principal: saysoIdOf(user) });
  const add = (...members) => ({ op: 'add', path: 'members', value: membersOf(...members) });

  it('follows a user who joins, leaves, is deleted and returns', async () => {
    const user = await here.user({ externalId: 'e1' });
    const [kept, left] = [await here.group(), await here.group({ members: membersOf(user) })];
    await there.patch(kept, add(user), add(user));
    await here.patch(kept, add(user));
    await here.patch(left, { op: 'remove', path: `members[value eq "${user.id}"]` });
    expect(await snapshotOf(user)).toMatchObject({ suspended: false, groups: [saysoIdOf(kept)] });
    expect(await there.find('Groups', `members.value eq "${user.id}"`)).toEqual([kept.id]);

    await here.delete(user);
    expect(await snapshotOf(user)).toMatchObject({ suspended: true, groups: [] });
    expect((await there.read(kept)).members).toEqual([]);
    expect(saysoIdOf(await there.user({ externalId: 'e1' }))).toBe(saysoIdOf(user));
    expect(await snapshotOf(user)).toMatchObject({ suspended: false, groups: [] });
  });

  it('follows a new externalId, and leaves the old principal suspended', async () => {
    const before = await here.user({ externalId: 'old' });
    const group = await here.group({ members: membersOf(before) });
    await here.put(before, { active: false });
    const { body: after } = await there.put(before, { externalId: 'new' });
    expect([after.id, saysoIdOf(after)]).toEqual([before.id, `${here.prefix}new`]);
    expect(await snapshotOf(before)).toMatchObject({ suspended: true, groups: [] });
    expect(await snapshotOf(after)).toMatchObject({ suspended: false, groups: [saysoIdOf(group)] });
    await here.put(after, { active: false });
    expect(await snapshotOf(after)).toMatchObject({ suspended: true });
  });

  it('creates a name once, however many ask at the same time', async () => {
    for (const userName of ['a', 'b', 'c', 'd', 'e']) {
      const answers = await Promise.all(
        [here, there, here, there].map((scim) => scim.request('POST /Users', { userName })),
      );
      expect(answers.map(({ status }) => status).sort()).toEqual([201, 409, 409, 409]);
    }
    expect(await there.ok('GET /Users?count=0')).toMatchObject({ totalResults: 5, Resources: [] });
  });

  it('loses none of the edits that are made to one user at the same time', async () => {
    const user = await here.user();
    const values = Array.from({ length: 10 }, (_, index) => `${index}@acme.example`);
    await Promise.all(
      values.map((value, index) =>
        (index % 2 ? here : there).patch(user, { op: 'add', path: 'emails', value: [{ value }] }),
      ),
    );
    expect((await here.read(user)).emails.map(({ value }) => value).sort()).toEqual(values);
  });

  it('takes back all of a refused request, and nothing of those that share its transaction', async () => {
    const user = await here.user();
    const answers = await Promise.all(
      ['0', '1', '2', '3', '4', '5'].map((displayName, index) =>
        here.request('POST /Groups', {
          displayName,
          members: membersOf(user, index % 2 ? { id: 'no\0one' } : user),
        }),
      ),
    );
    expect(answers.map(({ status }) => status)).toEqual([201, 400, 201, 400, 201, 400]);
    const { Resources } = await there.ok('GET /Groups');
    expect(Resources.map(({ displayName }) => displayName).sort()).toEqual(['0', '2', '4']);
    expect((await snapshotOf(user)).groups.sort()).toEqual(Resources.map(saysoIdOf).sort());
  });

  it('keeps directories apart', async () => {
    const other = await newDirectory(nodes()[1]);
    const [user, namesake] = [await here.user({ userName: 'ines' }), await other.user({ userName: 'ines' })];
    await here.group({ members: membersOf(user) });
    expect([user, namesake].map(saysoIdOf)).toEqual([`${here.prefix}ines`, `${other.prefix}ines`]);

    for (const method of ['GET', 'DELETE']) {
      expect((await other.request(`${method} ${pathOf(user)}`)).status).toBe(404);
    }
    expect((await other.put(user, { active: false })).status).toBe(404);
    expect((await other.patch(await other.group(), add(user))).status).toBe(400);
    expect(await other.find('Users', 'userName eq "ines"')).toEqual([namesake.id]);
    expect(await other.find('Users', `id eq "${user.id}"`)).toEqual([]);
    expect(await other.find('Groups', `members eq "${user.id}"`)).toEqual([]);
    expect((await other.ok('GET /Users')).totalResults).toBe(1);
    expect((await snapshotOf(user)).suspended).toBe(false);
  });

  it('pages in order of creation', async () => {
    const users = [await here.user(), await here.user(), await here.user()];
    expect(await there.ok('GET /Users?startIndex=2&count=1')).toEqual({
      schemas: ['urn:ietf:params:scim:api:messages:2.0:ListResponse'],
      totalResults: 3,
      startIndex: 2,
      itemsPerPage: 1,
      Resources: [{ ...users[1], meta: expect.anything() }],
    });
  });

  it('takes text that a database would not', async () => {
    const user = await here.user({ displayName: 'a\0b' });
    expect(await there.find('Users', String.raw`displayName eq "a\u0000b"`)).toEqual([user.id]);
    expect((await here.request('DELETE /Users/a%00b')).status).toBe(404);
  });
}
