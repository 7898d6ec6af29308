import { afterAll, beforeAll, beforeEach, describe, expect, it } from '@jest/globals';
import { apiOf } from '../support/api.js';
import { grant } from '../support/grants.js';
import { startNode } from '../support/node.js';
import { membersOf, newDirectory, pathOf, saysoIdOf, scimOf } from '../support/scim.js';
import { describeScimRecords } from '../support/scim-suite.js';

const ENTERPRISE = 'urn:ietf:params:scim:schemas:extension:enterprise:2.0:User';

let node, api, scim;

beforeAll(async () => {
  node = await startNode();
  api = apiOf(node);
  await api.applyPolicy();
});
beforeEach(async () => {
  scim = await newDirectory(node);
});
afterAll(() => node.stop());

const reasonFor = async (user) => (await api.check(saysoIdOf(user), 'documents:read', 'ws')).reason;
const setActive = (user, value) => scim.patch(user, { op: 'replace', path: 'active', value });

async function viewer(attributes = {}) {
  const user = await scim.user(attributes);
  await api.send(grant(saysoIdOf(user)));
  return user;
}

async function groupOfViewers(...members) {
  const group = await scim.group({ members: membersOf(...members) });
  await api.send({ type: 'role.granted', data: { group: saysoIdOf(group), role: 'viewer', resource: 'ws' } });
  return group;
}

describe('records', () => describeScimRecords(() => [node, node]));

describe('nothing undoes what was taken away', () => {
  const deactivation = { op: 'Replace', path: 'active', value: 'False' };
  const removal = (...members) => ({ op: 'remove', path: 'members', value: membersOf(...members) });

  it("though a POST of an inactive user's externalId reactivates it, without its older sessions", async () => {
    const user = await viewer({ externalId: 'e1', userName: 'ines' });
    const delegation = {
      actor: 'agent',
      scopes: ['documents:read'],
      issuedAt: Math.floor(Date.now() / 1000),
    };
    await setActive(user, false);
    expect(await scim.user({ externalId: 'e1', userName: 'ines' })).toMatchObject({
      id: user.id,
      active: true,
    });
    expect(await reasonFor(user)).toBe('granted');
    expect((await api.check(saysoIdOf(user), 'documents:read', 'ws', { delegation })).reason).toBe(
      'session_revoked',
    );
  });

  it.each([
    [
      'an unknown attribute',
      200,
      (user) => scim.patch(user, { op: 'add', path: 'shoeSize', value: '9' }, deactivation),
    ],
    [
      'an unknown key',
      200,
      (user) => scim.patch(user, { op: 'replace', value: { shoeSize: 9, active: 'False' } }),
    ],
    ['a bad value', 400, (user) => scim.patch(user, { op: 'replace', value: { title: 9, active: false } })],
    ['a bad operation', 400, (user) => scim.patch(user, deactivation, { op: 'move' })],
    [
      'a name that is taken',
      409,
      async (user) => scim.put(user, { userName: (await scim.user()).userName, active: false }),
    ],
  ])('by a deactivation beside %s', async (_, status, send) => {
    const user = await viewer();
    const answer = await send(user);
    expect([answer.status, await reasonFor(user), (await scim.read(user)).active]).toEqual([
      status,
      'principal_suspended',
      false,
    ]);
    if (status !== 200) expect(answer.body.detail).toMatch('only what the request takes away was applied');
  });

  it.each([
    ['a deleted member', 204, { op: 'add', path: 'members', value: [{ value: 'gone' }] }, 'granted'],
    ['a bad name', 400, { op: 'replace', path: 'displayName', value: 7 }, 'originator_not_entitled'],
  ])('by a removal beside %s', async (_, status, fault, joinersFate) => {
    const [leaver, joiner] = [await scim.user(), await scim.user()];
    const group = await groupOfViewers(leaver);
    const answer = await scim.patch(group, fault, removal(leaver), { ...removal(joiner), op: 'add' });
    expect([answer.status, await reasonFor(leaver), await reasonFor(joiner)]).toEqual([
      status,
      'originator_not_entitled',
      joinersFate,
    ]);
  });

  it('by deleting a blocked group or user, and pushing it again', async () => {
    const [member, loner] = [await viewer(), await viewer({ externalId: 'e1' })];
    const group = await scim.group({ members: membersOf(member) });
    const subjects = [{ group: saysoIdOf(group) }, { principal: saysoIdOf(loner) }];
    await api.send(
      ...subjects.map((subject) => ({ type: 'access.blocked', data: { ...subject, resource: 'ws' } })),
    );
    await Promise.all([scim.delete(group), scim.delete(loner)]);
    await scim.group({ displayName: group.displayName, members: membersOf(member) });
    await viewer({ externalId: 'e1' });
    expect([await reasonFor(member), await reasonFor(loner)]).toEqual(['blocked', 'blocked']);
    await api.send({ type: 'group.deleted', data: subjects[0] });
    await api.send({ type: 'member.added', data: { ...subjects[0], principal: saysoIdOf(member) } });
    expect(await reasonFor(member)).toBe('granted');
  });

  it("by a new externalId, which gets the old one's blocks and holds, and only its groups in force", async () => {
    const user = await scim.user({ externalId: 'jsmith' });
    const [kept, left] = [await groupOfViewers(user), await groupOfViewers(user)];
    const [principal, group] = [saysoIdOf(user), `${scim.prefix}temps`];
    await api.send(
      { type: 'member.removed', data: { principal, group: saysoIdOf(left) } },
      { type: 'member.added', data: { principal, group } },
      { type: 'access.blocked', data: { group, resource: 'vault' } },
      { type: 'access.blocked', data: { principal, resource: 'ws' } },
      { type: 'principal.suspended', data: { principal } },
    );
    await scim.patch(user, { op: 'replace', path: 'externalId', value: 'jjones' });
    expect(await api.ok('POST /v1/snapshot', { principal: `${scim.prefix}jjones` })).toMatchObject({
      suspended: true,
      groups: [saysoIdOf(kept)],
      blocks: [{ resource: 'vault' }, { resource: 'ws' }],
    });
  });

  it('by a first externalId, which keeps the principal, and is suspended along with it', async () => {
    const [user, alias] = [await viewer({ userName: 'ines' }), { saysoId: `${scim.prefix}e1` }];
    await api.send(grant(alias.saysoId));
    const reasons = async () => [await reasonFor(user), await reasonFor(alias)];
    await scim.patch(user, { op: 'add', path: 'externalId', value: 'e1' });
    expect(await reasons()).toEqual(['granted', 'granted']);
    await setActive(user, false);
    expect(await reasons()).toEqual(['principal_suspended', 'principal_suspended']);
    await setActive(user, true);
    expect(await reasons()).toEqual(['granted', 'granted']);
  });

  it("by a group that is named like another directory's", async () => {
    const [member, other] = [await scim.user(), scimOf(node, node.adminKey)];
    const group = await groupOfViewers(member);
    const pushed = await other.group({ displayName: saysoIdOf(group) });
    expect(saysoIdOf(pushed)).toBe(`${saysoIdOf(group)}@directory`);
    await other.delete(pushed);
    expect(await reasonFor(member)).toBe('granted');
  });

  it("by a group that is named like somebody else's, which it gets only by adoption", async () => {
    const group = `${scim.prefix}admins`;
    await api.send(
      { type: 'role.granted', data: { group, role: 'viewer', resource: 'ws' } },
      { type: 'member.added', data: { group, principal: `${scim.prefix}founder` } },
    );
    const user = await scim.user();
    const pushed = await scim.group({ displayName: 'admins', members: membersOf(user) });
    expect([saysoIdOf(pushed), await reasonFor(user)]).toEqual([
      `${group}@directory`,
      'originator_not_entitled',
    ]);
    await api.send({ type: 'member.added', data: { group, subgroup: saysoIdOf(pushed) } });
    expect(await reasonFor(user)).toBe('granted');
    await scim.delete(pushed);
    expect([await reasonFor(user), await reasonFor({ saysoId: `${scim.prefix}founder` })]).toEqual([
      'originator_not_entitled',
      'granted',
    ]);
  });
});

it.each(['/scim/v2/Users/', '/scim/v2//Users', '//scim/v2//Users//'])(
  'takes %s for the route of users',
  async (path) => {
    const { id } = await scim.user({ userName: 'a//b/' });
    const { Resources } = await apiOf(node, scim.key).ok(`GET ${path}?filter=userName%20eq%20"a//b/"`);
    expect(Resources).toMatchObject([{ id }]);
  },
);

describe('a user', () => {
  it('is created as Okta sends it, without its password', async () => {
    const kept = {
      userName: 'Ines@Acme.example',
      externalId: '00u1',
      name: { givenName: 'Inês' },
      emails: [{ primary: true, value: 'Ines@Acme.example', type: 'work' }],
      active: true,
    };
    const { status, headers, body } = await scim.request('POST /Users', {
      ...kept,
      groups: [],
      password: 'hunter2',
    });
    expect([status, headers.get('location')]).toEqual([201, `${node.url}/scim/v2/Users/${body.id}`]);
    expect(headers.get('content-type')).toMatch(/^application\/scim\+json/);
    expect(body).toMatchObject(kept);
    expect(saysoIdOf(body)).toBe(`${scim.prefix}00u1`);
    expect((await scim.patch(body, { op: 'replace', value: { password: 'hunter2' } })).status).toBe(200);
    expect(JSON.stringify([await scim.read(body), node.log])).not.toContain('hunter2');
  });

  it.each<[string, (user, active: boolean) => Promise<{ body }>]>([
    [
      "Entra's string",
      (user, on) => scim.patch(user, { op: 'Replace', path: 'active', value: on ? 'True' : 'False' }),
    ],
    ["Entra's boolean", (user, value) => scim.patch(user, { op: 'Replace', path: 'active', value })],
    [
      'Entra with its flag',
      (user, value) =>
        scim.request(`PATCH ${pathOf(user)}?aadOptscim062020`, {
          Operations: [{ op: 'replace', path: 'active', value }],
        }),
    ],
    ["Okta's PATCH", (user, active) => scim.patch(user, { op: 'replace', value: { active } })],
    ["Okta's PUT", (user, active) => scim.put(user, { active })],
    [
      'a path with its URN',
      (user, value) =>
        scim.patch(user, { op: 'add', path: 'urn:ietf:params:scim:schemas:core:2.0:User:Active', value }),
    ],
  ])('is suspended and reinstated by %s', async (_, set) => {
    const user = await viewer();
    expect(await set(user, false)).toMatchObject({ status: 200, body: { active: false } });
    expect(await reasonFor(user)).toBe('principal_suspended');
    expect((await scim.ok('GET /Users')).Resources).toMatchObject([{ id: user.id, active: false }]);
    await set(user, true);
    expect(await reasonFor(user)).toBe('granted');
  });

  it('stays suspended through a PUT that is silent on `active`', async () => {
    const user = await viewer({ active: false });
    await scim.put(user, { active: undefined });
    expect(await reasonFor(user)).toBe('principal_suspended');
  });

  it("is not freed of an operator's suspension, and is suspended again by any write while inactive", async () => {
    const user = await viewer({ active: false });
    const data = { principal: saysoIdOf(user) };
    await api.send({ type: 'principal.reinstated', data });
    await scim.patch(user, { op: 'add', path: 'title', value: 'former' });
    expect(await reasonFor(user)).toBe('principal_suspended');
    await api.send({ type: 'principal.suspended', data });
    await setActive(user, true);
    expect(await reasonFor(user)).toBe('principal_suspended');
  });

  it('is not reinstated by a write that finds it active already', async () => {
    const user = await viewer();
    await api.send({
      type: 'principal.suspended',
      data: { principal: saysoIdOf(user), hold: `${scim.prefix}scim` },
    });
    await setActive(user, true);
    expect(await reasonFor(user)).toBe('principal_suspended');
  });

  it("takes Entra's other edits, one to a path or as dotted keys", async () => {
    const user = await scim.user({
      name: { givenName: 'A', familyName: 'B' },
      emails: [{ type: 'home', value: 'h' }],
      title: 't',
    });
    const { body } = await scim.patch(
      user,
      { op: 'Replace', path: 'emails[type eq "work"].value', value: 'first' },
      { op: 'Replace', path: 'emails[type eq "Work"].value', value: 'a]"b' },
      { op: 'Add', path: 'roles[primary eq "True"].value', value: 'r' },
      { op: 'Add', path: `${ENTERPRISE}:manager`, value: 'm1' },
      { op: 'Add', path: 'urn:ietf:params:scim:schemas:extension:Custom:2.0:User:tag', value: 'x' },
      { op: 'Remove', path: 'title' },
      { op: 'Remove', path: 'emails[type eq "home"]' },
      { op: 'replace', value: { 'name.givenName': 'C', [`${ENTERPRISE}:department`]: 'd' } },
    );
    expect(body).toMatchObject({
      name: { givenName: 'C', familyName: 'B' },
      emails: [{ type: 'work', value: 'a]"b' }],
      roles: [{ primary: true, value: 'r' }],
      [ENTERPRISE]: { manager: { value: 'm1' }, department: 'd' },
    });
    expect(body).not.toHaveProperty('title');
    expect(await scim.read(user)).toEqual(body);
  });
});

describe('an id', () => {
  it('survives a rename, and does not pass to a newcomer with the old name', async () => {
    const user = await viewer({ userName: 'ines' });
    const renamed = (await scim.put(user, { userName: 'ines.k' })).body;
    const newcomer = await scim.user({ userName: 'ines' });
    expect([renamed, newcomer].map(saysoIdOf)).toEqual([`${scim.prefix}ines`, scim.prefix + newcomer.id]);
    expect([await reasonFor(renamed), await reasonFor(newcomer)]).toEqual([
      'granted',
      'originator_not_entitled',
    ]);
  });

  it.each([
    ['the same name', { userName: 'ines' }, { userName: 'ines' }],
    [
      'the same name and an empty externalId',
      { userName: 'ines', externalId: '' },
      { userName: 'ines', externalId: '' },
    ],
    ['a name that was its externalId', { externalId: 'ines' }, { userName: 'ines' }],
  ])('of a deleted user stays suspended, and is not given to one with %s', async (_, first, second) => {
    const user = await viewer(first);
    await scim.delete(user);
    const newcomer = await viewer(second);
    expect(saysoIdOf(newcomer)).toBe(scim.prefix + newcomer.id);
    expect([await reasonFor(user), await reasonFor(newcomer)]).toEqual(['principal_suspended', 'granted']);
  });

  it('returns to the same person, without its grants', async () => {
    const user = await viewer({ externalId: 'e1' });
    await scim.delete(user);
    await scim.user({ externalId: 'e1' });
    expect(await reasonFor(user)).toBe('originator_not_entitled');
  });

  it('is not shared by two records of one person', async () => {
    await scim.user({ externalId: 'e1' });
    expect((await scim.request('POST /Users', { userName: 'again', externalId: 'e1' })).status).toBe(409);
  });

  it("is not freed of its directory's suspension by another directory", async () => {
    const [user, other] = [await viewer({ active: false }), scimOf(node)];
    await other.put(await other.user({ externalId: saysoIdOf(user), active: false }), { active: true });
    expect(await reasonFor(user)).toBe('principal_suspended');
  });

  it('leaves a group by a full list that still names a deleted user', async () => {
    const [deleted, leaver] = [await scim.user(), await scim.user()];
    const group = await scim.group({ members: membersOf(deleted, leaver) });
    await scim.delete(deleted);
    await scim.put(group, { members: membersOf(deleted) });
    expect((await api.ok('POST /v1/snapshot', { principal: saysoIdOf(leaver) })).groups).toEqual([]);
  });

  it('is never the group that holds everyone', async () => {
    const group = await scimOf(node).group({ displayName: '*' });
    expect(saysoIdOf(group)).toBe(group.id);
  });
});

describe('a group', () => {
  const [IN, OUT] = ['granted', 'originator_not_entitled'];

  it.each<[string, string[], (first: string, third: string) => object]>([
    [
      "Entra's add",
      [IN, IN, IN],
      (_, value) => ({ op: 'Add', path: 'members', value: [{ $ref: null, value }] }),
    ],
    [
      "Okta's add",
      [IN, IN, IN],
      (_, value) => ({ op: 'add', path: 'members', value: [{ value, display: 'ines' }] }),
    ],
    [
      'a repeated add',
      [IN, IN, OUT],
      (value) => ({ op: 'add', path: 'members', value: [{ value, display: 'x' }] }),
    ],
    [
      "Entra's remove",
      [OUT, IN, OUT],
      (value) => ({ op: 'Remove', path: 'members', value: [{ $ref: null, value }] }),
    ],
    [
      'a remove without $ref',
      [OUT, IN, OUT],
      (value) => ({ op: 'Remove', path: 'members', value: [{ value }] }),
    ],
    [
      'a remove by filter',
      [OUT, IN, OUT],
      (value) => ({ op: 'remove', path: `members[value eq "${value}"]` }),
    ],
    ['a remove of a stranger', [IN, IN, OUT], () => ({ op: 'remove', path: 'members[value eq "nobody"]' })],
    ['a remove of an empty list', [IN, IN, OUT], () => ({ op: 'remove', path: 'members', value: [] })],
    ['a remove without a value', [OUT, OUT, OUT], () => ({ op: 'remove', path: 'members' })],
    [
      'a full list',
      [IN, OUT, IN],
      (...ids) => ({ op: 'replace', path: 'members', value: ids.map((value) => ({ value })) }),
    ],
  ])('follows %s', async (_, reasons, operationOn) => {
    const users = [await scim.user(), await scim.user(), await scim.user()];
    const group = await groupOfViewers(users[0], users[1]);
    expect(await scim.patch(group, operationOn(users[0].id, users[2].id))).toMatchObject({
      status: 204,
      body: '',
    });
    expect(await Promise.all(users.map(reasonFor))).toEqual(reasons);
    expect((await scim.read(group)).members).toMatchObject(
      membersOf(...users.filter((_, at) => reasons[at] === IN)),
    );
  });

  it('takes operations in order, and a full list by PUT', async () => {
    const users = [await scim.user(), await scim.user()];
    const group = await groupOfViewers();
    const add = { op: 'add', path: 'members', value: membersOf(...users) };
    await scim.patch(group, { op: 'remove', path: 'members' }, add, {
      ...add,
      op: 'remove',
      value: membersOf(users[1]),
    });
    expect(await Promise.all(users.map(reasonFor))).toEqual([IN, OUT]);
    await scim.put(group, { members: membersOf(users[1]) });
    expect(await Promise.all(users.map(reasonFor))).toEqual([OUT, IN]);
  });

  it("keeps its grants through Okta's rename, and a newcomer to its name gets none", async () => {
    const [user, other] = [await scim.user(), await scim.user()];
    const group = await groupOfViewers(user);
    const Operations = [{ op: 'replace', value: { id: group.id, displayName: 'renamed' } }];
    const { status, body } = await scim.request(`PATCH ${pathOf(group)}?attributes=displayName`, {
      Operations,
    });
    expect([status, body]).toEqual([
      200,
      { schemas: [group.schemas[0]], id: group.id, displayName: 'renamed' },
    ]);
    await scim.group({ displayName: group.displayName, members: membersOf(other) });
    expect([await reasonFor(user), await reasonFor(other)]).toEqual([IN, OUT]);
  });

  it('may hold groups, and takes its grants along when it is deleted', async () => {
    const user = await scim.user();
    const group = await groupOfViewers(await scim.group({ members: membersOf(user) }));
    expect(await reasonFor(user)).toBe(IN);
    expect((await scim.request(`DELETE ${pathOf(group)}`)).status).toBe(204);
    const again = await scim.group({ displayName: group.displayName, members: membersOf(user) });
    expect([saysoIdOf(again), await reasonFor(user)]).toEqual([saysoIdOf(group), OUT]);
  });

  it("is created with Microsoft's schema, is unique by name, and can be read without members", async () => {
    const schemas = ['http://schemas.microsoft.com/2006/11/ResourceManagement/ADSCIM/2.0/Group'];
    const user = await scim.user();
    const { members, ...group } = await scim.group({ schemas, displayName: 'Ops', members: membersOf(user) });
    expect(members).toEqual([{ value: user.id, $ref: user.meta.location, type: 'User' }]);
    expect((await scim.request('POST /Groups', { displayName: 'ops' })).body).toMatchObject({
      status: '409',
      scimType: 'uniqueness',
    });
    const search = {
      filter: `displayName eq "OPS" and members[value eq "${user.id}"]`,
      excludedAttributes: ['members'],
    };
    expect((await scim.ok('POST /Groups/.search', search)).Resources).toEqual([group]);
    expect(await scim.ok(`GET ${pathOf(group)}?excludedAttributes=members`)).toEqual(group);
  });
});

describe('a filter', () => {
  it.each([
    ['userName eq "INES and \\"co\\""', true],
    ['USERNAME EQ "ines"', false],
    ['externalId eq "E1"', true],
    ['externalId eq "e1"', false],
    ['emails[type eq "work"].value eq "W@acme.example"', true],
    ['emails[type eq "home"].value eq "w@acme.example"', false],
    ['emails[type eq "work" and value eq "w@acme.example"]', true],
    ['emails.value eq "w@acme.example" and active eq true', true],
    ['externalId eq "E1" and active eq false', false],
  ])('%s finds the user: %s', async (filter, found) => {
    await scim.user({ active: false });
    const user = await scim.user({
      userName: 'ines and "co"',
      externalId: 'E1',
      emails: [{ type: 'work', value: 'w@acme.example' }],
    });
    expect(await scim.find('Users', filter)).toEqual(found ? [user.id] : []);
  });

  it.each([
    '',
    'userName',
    'userName co "a"',
    'userName eq "a" or userName eq "b"',
    'userName eq "a" and',
    'title eq "a"',
    'emails.type eq "work"',
    'userName eq "\\x"',
  ])('%j is refused, not ignored', async (filter) => {
    const { body } = await scim.request(`GET /Users?filter=${encodeURIComponent(filter)}`);
    expect(body).toMatchObject({ status: '400', scimType: 'invalidFilter' });
  });
});

describe('a refusal', () => {
  it.each<[string, RegExp, object]>([
    ['invalidValue', /active: must be true or false/, { op: 'replace', path: 'active', value: 'no' }],
    ['invalidPath', /Operations\[1\].*"activ"/, { op: 'replace', value: { activ: false } }],
    ['invalidPath', /__proto__/, { op: 'add', path: '__proto__.active', value: true }],
    ['invalidSyntax', /op: must be/, { op: 'move', path: 'title', value: 'x' }],
    ['noTarget', /path: is required/, { op: 'remove' }],
    ['mutability', /read-only/, { op: 'replace', path: 'id', value: 'x' }],
    ['invalidValue', /userName: must be given/, { op: 'remove', path: 'userName' }],
    ['invalidValue', /externalId: must be 1 to 512/, { op: 'add', path: 'externalId', value: 'a\nb' }],
    ['invalidValue', /at most 100/, { op: 'add', path: 'emails', value: Array(101).fill({ value: 'x' }) }],
  ])('is %s, says %s, and changes nothing', async (scimType, detail, operation) => {
    const user = await scim.user();
    const { status, body } = await scim.patch(user, { op: 'add', path: 'title', value: 'new' }, operation);
    expect([status, body]).toEqual([
      400,
      {
        schemas: ['urn:ietf:params:scim:api:messages:2.0:Error'],
        status: '400',
        scimType,
        detail: expect.stringMatching(detail),
      },
    ]);
    expect(await scim.read(user)).toEqual(user);
  });

  it('of an event that the key may not send leaves the record as it was', async () => {
    scim = await newDirectory(node, { eventTypes: ['principal.suspended'] });
    const user = await viewer({ active: false });
    expect((await setActive(user, true)).body).toMatchObject({
      status: '403',
      detail: expect.stringContaining('principal.reinstated'),
    });
    expect([await scim.read(user), await reasonFor(user)]).toEqual([user, 'principal_suspended']);
  });

  it.each<[string, number, unknown]>([
    ['POST /Users', 400, '{"userName": '],
    ['POST /Users', 400, { userName: 'x'.repeat(512) }],
    ['POST /Users', 413, { userName: 'x', title: 'x'.repeat(70_000) }],
    ['POST /Groups', 400, { displayName: 'g', members: [{ display: 'ines' }] }],
    ['GET /Users?count=many', 400, undefined],
    ['GET /Nothing', 404, undefined],
    ['PUT /Schemas', 405, {}],
    ['POST /Bulk', 501, {}],
  ])("of %s has the status %i, in SCIM's form (%#)", async (line, status, body) => {
    expect(await scim.request(line, body)).toMatchObject({ status, body: { status: String(status) } });
  });

  it('meets a key that may only check', async () => {
    const { key } = await api.ok('POST /v1/keys', { name: 'a reader', scopes: ['check'] });
    expect((await scimOf(node, key).request('GET /Users')).body.status).toBe('403');
  });
});

it('counts a deactivation or deletion whose principal nothing else has named', async () => {
  const unmatched = () => api.metric('sayso_unmatched_deactivations_total{via="scim"}');
  const before = await unmatched();
  await setActive(await viewer(), false);
  await scim.delete(await viewer());
  expect(await unmatched()).toBe(before);
  await api.send(grant(`${scim.prefix}the-id-in-tokens`));
  await setActive(await scim.user({ externalId: 'nickname' }), false);
  await scim.delete(await scim.user());
  expect(await unmatched()).toBe(before + 2);
});
