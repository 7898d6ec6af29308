import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { apiOf, eventually } from '../support/api.js';
import { grant } from '../support/grants.js';
import { startNode } from '../support/node.js';
import { scimOf } from '../support/scim.js';

const LONG_AGO = '2020-01-01T00:00:00Z';
const [JOIN, LEAVE] = ['group.user_membership.add', 'group.user_membership.remove'];
const DELETE_GROUP = 'group.lifecycle.delete';

let node, api, okta;
let clock = Date.now() - 3_600_000;

const hookWith = async (more = {}) =>
  apiOf(node, (await api.ok('POST /v1/keys', { name: 'okta', scopes: ['write'], ...more })).key);

beforeAll(async () => {
  node = await startNode({ env: { SAYSO_EVENT_ID_RETENTION: '1ms' } });
  api = apiOf(node);
  await api.applyPolicy();
  okta = await hookWith();
});
afterAll(() => node.stop());

async function newUser(principal: string = randomUUID()): Promise<string> {
  await api.send({ ...grant(principal), time: LONG_AGO });
  return principal;
}

const userTarget = (id) => ({ type: 'User', id, alternateId: 'login@acme.example' });
const newGroup = (displayName: string = randomUUID()) => ({
  type: 'UserGroup',
  id: randomUUID(),
  displayName,
});

/** Each is published a second after the last. */
const itemOf = (eventType, ...target) => ({
  uuid: randomUUID(),
  published: new Date((clock += 1000)).toISOString(),
  eventType,
  outcome: { result: 'SUCCESS' },
  actor: userTarget('administrator'),
  target,
});
const lifecycle = (change, user) => itemOf(`user.lifecycle.${change}`, userTarget(user));
const membership = (type, user, group) => itemOf(type, group, userTarget(user));

async function deliver(events: unknown[], hook = okta) {
  const delivery = { eventType: 'com.okta.event_hook', cloudEventsVersion: '0.1', data: { events } };
  expect(await hook.request('POST /okta/events', delivery)).toMatchObject({ status: 200, body: '' });
}

const snapshotOf = (principal) => api.ok('POST /v1/snapshot', { principal });
const isSuspended = async (user) => (await snapshotOf(user)).suspended;
const groupsOf = async (user) => (await snapshotOf(user)).groups;

async function riseIn(series: string, work: () => Promise<unknown>): Promise<number> {
  const before = await api.metric(series);
  await work();
  return (await api.metric(series)) - before;
}
const outcome = (name) => `sayso_signals_total{via="okta",outcome="${name}"}`;
const UNMATCHED = 'sayso_okta_unmatched_removals_total';

describe('the route', () => {
  it('answers the verification challenge', async () => {
    const headers = { 'x-okta-verification-challenge': 'k9z' };
    expect(await okta.ok('GET /okta/events', undefined, headers)).toEqual({ verification: 'k9z' });
  });

  it.each([
    ['GET /okta/events', undefined, 'x-okta-verification-challenge is required'],
    ['POST /okta/events', { data: {} }, 'data.events: is required'],
  ])('says what %s lacks', async (line, request, complaint) => {
    const { status, body } = await okta.request(line, request);
    expect([status, body.detail]).toEqual([400, expect.stringContaining(complaint)]);
  });
});

describe('a user', () => {
  it.each([
    ['suspend', true],
    ['suspend unsuspend', false],
    ['deactivate', true],
    ['deactivate activate', false],
    ['deactivate reactivate', false],
    ['suspend deactivate', true],
    ['suspend deactivate activate', false],
    ['deactivate unsuspend', true],
    ['suspend reactivate', true],
    ['suspend unsuspend suspend', true],
  ])('after "%s" is suspended (%s), in either order of delivery', async (changes, suspended) => {
    for (const isReversed of [false, true]) {
      const user = randomUUID();
      const items = changes.split(' ').map((change) => lifecycle(change, user));
      for (const item of isReversed ? items.toReversed() : items) await deliver([item]);
      expect(await isSuspended(user)).toBe(suspended);
    }
  });

  it('who is deleted loses their grants, and is suspended', async () => {
    const user = await newUser();
    await deliver([lifecycle('delete.initiated', user)]);
    expect(await snapshotOf(user)).toMatchObject({ suspended: true, grants: [] });
  });

  it.each(['deactivate activate', 'suspend unsuspend'])(
    'keeps no older delegation through %s',
    async (changes) => {
      const user = await newUser();
      await deliver(changes.split(' ').map((change) => lifecycle(change, user)));
      const reasonAt = async (issuedAt) =>
        (
          await api.check(user, 'documents:read', 'ws', {
            delegation: { actor: 'agent', scopes: ['documents:read'], issuedAt },
          })
        ).reason;
      expect([await reasonAt(LONG_AGO), await reasonAt(new Date().toISOString())]).toEqual([
        'session_revoked',
        'granted',
      ]);
    },
  );

  it('stays suspended by another source', async () => {
    const user = randomUUID();
    await api.send({ type: 'principal.suspended', time: LONG_AGO, data: { principal: user } });
    await deliver([lifecycle('unsuspend', user), lifecycle('activate', user)]);
    expect(await isSuspended(user)).toBe(true);
  });

  it.each<[string, (user: string) => { published: string }]>([
    ['an administrator', (user) => itemOf('user.session.clear', userTarget(user))],
    ['themselves', (user) => ({ ...itemOf('user.session.end'), actor: userTarget(user), target: null })],
  ])('is signed out by %s', async (_, itemFor) => {
    const user = await newUser();
    const item = itemFor(user);
    await deliver([item]);
    const reasonAt = async (issuedAt) => {
      const delegation = { actor: 'assistant', scopes: ['documents:read'], issuedAt };
      return (await api.check(user, 'documents:read', 'ws', { delegation })).reason;
    };
    expect(await reasonAt(item.published)).toBe('session_revoked');
    expect(await reasonAt(new Date().toISOString())).toBe('granted');
  });

  it('is not touched by a replay, also once its id has been pruned', async () => {
    const user = randomUUID();
    const suspension = lifecycle('suspend', user);
    await deliver([suspension, lifecycle('unsuspend', user)]);
    const superseded = 'sayso_events_total{via="request",outcome="superseded"}';
    await eventually(async () => expect(await riseIn(superseded, () => deliver([suspension]))).toBe(1));
    expect(await isSuspended(user)).toBe(false);
  });

  it('is deactivated by a clock far ahead, and not activated', async () => {
    const user = randomUUID();
    const published = new Date(Date.now() + 3_600_000).toISOString();
    for (const change of ['deactivate', 'activate'])
      await deliver([{ ...lifecycle(change, user), published }]);
    expect(await isSuspended(user)).toBe(true);
  });
});

describe('a group', () => {
  it('is joined and left under its name', async () => {
    const [user, group] = [randomUUID(), newGroup()];
    const joining = membership(JOIN, user, group);
    await deliver([joining]);
    expect(await groupsOf(user)).toEqual([group.displayName]);
    expect(await riseIn(UNMATCHED, () => deliver([membership(LEAVE, user, group)]))).toBe(0);
    await deliver([{ ...joining, uuid: randomUUID() }]);
    expect(await groupsOf(user)).toEqual([]);
  });

  it("neither joins nor deletes somebody else's group of its name, but shares one with SCIM", async () => {
    const [founder, user, theirs, pushed] = [await newUser(), await newUser(), newGroup(), newGroup()];
    await scimOf(node).group({ displayName: pushed.displayName });
    await api.send(
      ...[theirs, pushed].map(({ displayName }) => ({
        type: 'member.added',
        data: { group: displayName, principal: founder },
      })),
    );
    await deliver([membership(JOIN, user, theirs), membership(JOIN, user, pushed)]);
    expect(await groupsOf(user)).toEqual([`${theirs.displayName}@directory`, pushed.displayName].sort());
    clock = Date.now();
    await deliver([itemOf(DELETE_GROUP, theirs), itemOf(DELETE_GROUP, newGroup(theirs.displayName))]);
    clock -= 1_800_000;
    expect([await groupsOf(user), (await groupsOf(founder)).length]).toEqual([[pushed.displayName], 2]);
  });

  it('keeps its id through a rename', async () => {
    const [first, second, group] = [randomUUID(), randomUUID(), newGroup()];
    const renamed = { ...group, displayName: randomUUID() };
    const items = [
      membership(JOIN, first, group),
      membership(JOIN, second, renamed),
      membership(LEAVE, first, renamed),
    ];
    await deliver(items.toReversed());
    expect([await groupsOf(first), await groupsOf(second)]).toEqual([[], [group.displayName]]);
    await deliver([itemOf(DELETE_GROUP, renamed)]);
    expect(await groupsOf(second)).toEqual([]);
  });

  it("cannot take another's name, until that is deleted", async () => {
    const [first, second, third, group] = [randomUUID(), randomUUID(), randomUUID(), newGroup()];
    const namesake = newGroup(group.displayName);
    await deliver([membership(JOIN, first, group), membership(JOIN, second, namesake)]);
    expect(await groupsOf(second)).toEqual([namesake.id]);
    await deliver([membership(LEAVE, first, namesake), itemOf(DELETE_GROUP, namesake)]);
    expect(await groupsOf(first)).toEqual([group.displayName]);
    await deliver([itemOf(DELETE_GROUP, group), membership(JOIN, third, newGroup(group.displayName))]);
    expect([await groupsOf(first), await groupsOf(third)]).toEqual([[], [group.displayName]]);
  });

  it('reports a removal that misses, as after a rename that the hook never saw', async () => {
    const [user, group] = [randomUUID(), newGroup()];
    await api.send({ type: 'member.added', time: LONG_AGO, data: { group: 'former name', principal: user } });
    const removals = [membership(LEAVE, user, group), itemOf(DELETE_GROUP, group)];
    expect(await riseIn(UNMATCHED, () => deliver(removals))).toBe(2);
    await eventually(() =>
      expect(node.log).toContainEqual(expect.objectContaining({ level: 'warn', group: group.displayName })),
    );
  });

  it('does not report one that another source made first', async () => {
    const [user, group] = [randomUUID(), newGroup()];
    await api.send({ type: 'member.removed', data: { group: group.displayName, principal: user } });
    expect(await riseIn(UNMATCHED, () => deliver([membership(LEAVE, user, group)]))).toBe(0);
  });

  it('named * is not the group of everyone', async () => {
    const [user, group] = [randomUUID(), newGroup('*')];
    await api.send({
      type: 'role.granted',
      time: LONG_AGO,
      data: { group: '*', role: 'viewer', resource: 'lobby' },
    });
    await deliver([membership(JOIN, user, group)]);
    expect(await groupsOf(user)).toEqual([group.id]);
    await deliver([itemOf(DELETE_GROUP, group), itemOf(DELETE_GROUP, { ...group, id: '*' })]);
    expect((await api.check(user, 'documents:read', 'lobby')).allowed).toBe(true);
  });
});

describe('a delivery', () => {
  it.each<[string, string, unknown]>([
    ['refused', 'no object', null],
    ['refused', 'no target', itemOf('user.lifecycle.suspend')],
    ['refused', 'two users', itemOf('user.lifecycle.suspend', userTarget('bystander'), userTarget('b'))],
    ['refused', 'an id too long', lifecycle('suspend', 'x'.repeat(513))],
    ['refused', 'a bad time', { ...lifecycle('suspend', 'bystander'), published: 'today' }],
    ['refused', 'a nameless group', membership(JOIN, 'bystander', { type: 'UserGroup', id: 'g' })],
    ['ignored', 'a failure', { ...lifecycle('suspend', 'bystander'), outcome: { result: 'FAILURE' } }],
    ['ignored', 'another type', lifecycle('create', 'bystander')],
  ])('keeps the revocation beside an item that is %s: %s', async (counted, _, item) => {
    const user = randomUUID();
    expect(await riseIn(outcome(counted), () => deliver([item, lifecycle('suspend', user)]))).toBe(1);
    expect(await Promise.all([user, 'bystander', 'administrator'].map(isSuspended))).toEqual([
      true,
      false,
      false,
    ]);
  });
});

describe('a key', () => {
  it('sends only its event types', async () => {
    const [user, hook] = [randomUUID(), await hookWith({ eventTypes: ['principal.suspended'] })];
    await deliver([lifecycle('deactivate', user)], hook);
    expect(await riseIn(outcome('refused'), () => deliver([lifecycle('activate', user)], hook))).toBe(1);
    expect(await isSuspended(user)).toBe(true);
  });

  it("with a prefix keeps its ids, holds and event ids apart from others'", async () => {
    const [acme, kiln] = [await hookWith({ idPrefix: 'acme/' }), await hookWith({ idPrefix: 'kiln/' })];
    const items = [lifecycle('suspend', 'u'), membership(JOIN, 'u', newGroup('Staff'))];
    for (const hook of [acme, kiln]) await deliver(items, hook);
    await deliver([lifecycle('unsuspend', 'acme/u')]);
    expect(await Promise.all(['acme/u', 'kiln/u', 'u'].map(snapshotOf))).toMatchObject([
      { suspended: true, groups: ['acme/Staff'] },
      { suspended: true, groups: ['kiln/Staff'] },
      { suspended: false, groups: [] },
    ]);
  });
});

it('counts a deactivation whose principal nothing else has named', async () => {
  const riseFor = (user) =>
    riseIn('sayso_unmatched_deactivations_total{via="okta"}', () => deliver([lifecycle('deactivate', user)]));
  expect([await riseFor(await newUser()), await riseFor(randomUUID())]).toEqual([0, 1]);
});
