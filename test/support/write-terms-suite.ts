import { afterEach, beforeAll, describe, expect, it, jest } from '@jest/globals';
import { readerOver } from '#cache';
import { Draft } from '#core';
import { SYSTEM_CLOCK, WriteRequests } from '#engine';
import { createEngine } from '../../libs/embedded/src/engine.js';
import { LargeWrite } from '../../libs/engine/src/store/large-write.js';
import { eventually } from './api.js';
import { grant, revoke } from './grants.js';
import { event } from './tasks-world.js';

const OWN = { verb: 'delete', when: 'resource.properties.owner == principal.id' };
const TYPES = ['role.granted', 'role.changed', 'role.revoked', 'role.defined', 'role.deleted'];
const POLICY = {
  roles: {
    ...{ viewer: { verbs: ['read'] }, author: { verbs: [OWN] }, janitor: { verbs: ['delete'] } },
    ...{ admin: { includes: ['viewer', 'author'], verbs: ['manage'] }, owner: { verbs: ['bill'] } },
    ...{ manager: {}, banned: {} },
  },
  rules: { sign: 'manager', read: 'granted but not banned' },
  administration: Object.fromEntries(TYPES.map((type) => [type, 'manage'])),
};
const [SOON, LATER] = ['2998-01-01T00:00:00Z', '2999-01-01T00:00:00Z'];

const place = (resource, parent, properties?) =>
  event('resource.upserted', { resource, type: 'place', parent, properties });
const define = (role, under, verbs) => event('role.defined', { role, under, verbs });
const until = (expiresAt, { type, data }) => ({ type, data: { ...data, expiresAt } });

/** `open` gives an empty store. */
export function testWriteTerms(open: () => unknown): void {
  let store, engine;
  const send = (events, terms = {}) =>
    engine.writeRequests.send(engine.access.adminKey, { events, ...terms });
  const outcomeOf = (sending): Promise<string> =>
    sending.then(
      () => 'applied',
      ({ code, message }) => `${code}: ${message}`,
    );
  const grantsOn = async (resource) =>
    (await engine.grantLists.grantPage(engine.access.adminKey, { resource })).items;

  beforeAll(async () => {
    store = await open();
    engine = createEngine(SYSTEM_CLOCK, store);
    await engine.policies.replace(engine.access.adminKey, JSON.stringify(POLICY), undefined);
    await send([
      ...[place('org', null), place('ws', 'org', { owner: 'ann' }), place('other', null)],
      ...[define('clerk', 'org', ['read']), define('payer', 'org', ['bill'])],
      event('member.added', { group: 'admins', principal: 'ann' }),
      event('role.granted', { group: 'admins', role: 'admin', resource: 'org' }),
      ...['wes', 'outcast', 'away'].map((principal) => grant(principal, 'ws', 'admin')),
      ...[until(SOON, grant('temp', 'org', 'admin')), grant('vic', 'org'), grant('outcast', 'ws', 'banned')],
      event('principal.suspended', { principal: 'away' }),
      ...[place('firm', null), place('vault', 'firm'), place('lobby', 'firm')],
      event('resource.upserted', { resource: 'sealed', type: 'place', parent: 'firm', inherit: false }),
      ...['fenced', 'shunned', 'free'].map((principal) => grant(principal, 'firm', 'admin')),
      event('member.added', { group: 'contractors', principal: 'fenced' }),
      event('access.blocked', { group: 'contractors', resource: 'vault' }),
      ...[
        grant('shunned', 'vault', 'banned'),
        event('access.blocked', { principal: 'free', resource: 'sealed' }),
      ],
    ]);
  });
  afterEach(() => void jest.restoreAllMocks());

  it.each([
    ['ann', grant('x'), /^applied/],
    ['ann', grant('x', 'ws', 'clerk'), /^applied/],
    ['ann', grant('x', 'ws', 'author'), /^applied/],
    ['ann', [grant('x', 'ws', 'banned'), revoke('x', 'ws', 'banned')], /^applied/],
    ['wes', [define('reader', 'ws', ['read']), grant('x', 'ws', 'reader')], /^applied/],
    ['temp', until(SOON, grant('x')), /^applied/],
    ['vic', grant('x'), /^forbidden: .*"vic" lacks "manage" on "ws"/],
    ['away', grant('x'), /lacks "manage"/],
    ['fenced', grant('x', 'firm'), /hands out "read" on a part of "firm" that "fenced" is kept from/],
    ['shunned', grant('x', 'firm'), /hands out "read" on a part of "firm"/],
    ['fenced', grant('x', 'lobby'), /^applied/],
    ['fenced', revoke('x', 'firm'), /^applied/],
    ['free', grant('x', 'firm'), /^applied/],
    ['ann', grant('x', 'other'), /lacks "manage" on "other"/],
    ['ann', define('global', null, ['read']), /lacks "manage" on "\*"/],
    ['ann', grant('ann', 'ws', 'owner'), /hands out "bill"/],
    ['ann', grant('ann', 'ws', 'payer'), /hands out "bill"/],
    ['ann', { ...grant('x', 'ws', 'owner'), type: 'role.changed' }, /hands out "bill"/],
    ['ann', define('clerk', 'org', ['bill']), /hands out "bill"/],
    ['ann', grant('x', 'ws', 'janitor'), /hands out "delete"/],
    ['ann', grant('x', 'ws', 'manager'), /hands out the role "manager"/],
    ['ann', grant('x', 'ws', 'future'), /no role "future" is defined/],
    ['ann', define('early', 'org', ['future']), /the policy has no "future"/],
    ['wes', define('clerk', 'ws', ['read']), /defined further up/],
    ['temp', grant('temp', 'org', 'admin'), /for good, which is longer/],
    ['temp', until(LATER, grant('x')), /until 2999.*, which is longer/],
    ['outcast', revoke('outcast', 'ws', 'banned'), /lift an exclusion from "read"/],
    ['outcast', until(SOON, grant('outcast', 'ws', 'banned')), /lift an exclusion/],
    ['ann', event('member.added', { group: 'admins', principal: 'x' }), /names no verb for member.added/],
    ['ann', { ...grant('x'), time: '2025-01-01T00:00:00Z' }, /takes no event with a time/],
    [null, grant('x'), /^invalid_request: onBehalfOf/],
    ['ann', { ...revoke('x'), onBehalfOf: 'vic' }, /goes beside "events"/],
  ])('on behalf of %s, %j', async (onBehalfOf, events, expected) => {
    expect(await outcomeOf(send(events, { onBehalfOf }))).toMatch(expected);
  });

  it('applies nothing of a request that is refused in part', async () => {
    const events = [grant('partly', 'org'), grant('partly', 'other')];
    expect(await outcomeOf(send(events, { onBehalfOf: 'ann' }))).toMatch(/^forbidden: events\[1\]/);
    expect(await grantsOn('org')).not.toContainEqual(events[0]!.data);
  });

  it.each([
    [{ check: { principal: 'vic', verb: 'read', resource: 'ws' } }, /^applied/],
    [
      { check: { principal: 'vic', verb: 'read', resource: 'ws', allowed: false } },
      /^precondition_failed: preconditions\[0\]/,
    ],
    [{ check: { principal: 'vic', verb: 'raed', resource: 'ws', allowed: false } }, /has no "raed"/],
    [{ grants: { resource: 'org', role: 'admin', atLeast: 2, atMost: 2 } }, /^applied/],
    [
      { grants: { resource: 'org', role: 'admin', principal: 'temp', atMost: 0 } },
      /come to 1, and must be at most 0/,
    ],
    [{ grants: { resource: 'org', role: 'admni', atMost: 0 } }, /^unknown_role/],
    [{ grants: { resource: 'org', role: 'admin' } }, /needs "atLeast" or "atMost"/],
  ])('with the precondition %j', async (precondition, expected) => {
    expect(await outcomeOf(send(grant('y'), { preconditions: [precondition] }))).toMatch(expected);
  });

  /** The writes join the line in this order, while another holds the lock. */
  async function queued(...writes: (() => Promise<unknown>)[]): Promise<string[]> {
    let release;
    const gate = new Promise((resolve) => (release = resolve));
    await new Promise((entered) => void store.write(() => (entered(true), gate)));
    const submitted = jest.spyOn(store, 'write');
    const outcomes = [];
    for (const write of writes) {
      outcomes.push(outcomeOf(write()));
      await eventually(() => expect(submitted).toHaveBeenCalledTimes(outcomes.length));
    }
    // A commit that has run for long takes on no more writes, so time stands still for this one.
    const timer = jest.spyOn(performance, 'now').mockReturnValue(performance.now());
    release();
    return Promise.all(outcomes).finally(() => timer.mockRestore());
  }

  it('keeps a last admin by what a request would leave, also within one commit', async () => {
    const preconditions = [{ grants: { resource: 'pair', role: 'admin', atLeast: 1 }, after: true }];
    const leaving = (who) => () => send(revoke(who, 'pair', 'admin'), { preconditions });
    await send([grant('one', 'pair', 'admin'), grant('two', 'pair', 'admin')]);
    expect(await queued(leaving('one'), leaving('two'))).toEqual([
      'applied',
      expect.stringMatching(/come to 0/),
    ]);
    expect(await grantsOn('pair')).toMatchObject([{ principal: 'two' }]);
  });

  /** Each gives the outcome of the write that has to lose. */
  const RACES: Record<string, (org: string) => Promise<string | undefined>> = {
    async 'two admins remove each other in one commit'(org) {
      const removal = (who, whom) => () => send(revoke(whom, org, 'admin'), { onBehalfOf: who });
      return (await queued(removal('one', 'two'), removal('two', 'one')))[1];
    },
    async 'the last two admins leave in one commit'(org) {
      const leaving = (who, other) => () =>
        send(revoke(who, org, 'admin'), {
          preconditions: [{ grants: { resource: org, role: 'admin', principal: other, atLeast: 1 } }],
        });
      return (await queued(leaving('one', 'two'), leaving('two', 'one')))[1];
    },
    async "an admin's removal overtakes their grant"(org) {
      const granting = () => send(grant('friend', org), { onBehalfOf: 'one' });
      return (await queued(granting, () => send(revoke('one', org, 'admin'))))[0];
    },
    'an admin is removed while their large write runs on a snapshot'(org) {
      const prototype = LargeWrite.prototype as unknown as { confirm: () => Promise<unknown> };
      const { confirm } = prototype;
      jest.spyOn(prototype, 'confirm').mockImplementationOnce(async function (this: unknown) {
        await send(revoke('one', org, 'admin'));
        return confirm.call(this);
      });
      return outcomeOf(send(Array(1001).fill(grant('friend', org)), { onBehalfOf: 'one' }));
    },
  };

  describe.each(Object.keys(RACES))('when %s', (name) => {
    async function race(org: string) {
      await send([grant('one', org, 'admin'), grant('two', org, 'admin')]);
      return RACES[name]!(org);
    }

    it('the later write is refused', async () => {
      expect(await race(`${name}, guarded`)).toMatch(/^(forbidden|precondition_failed)/);
    });

    it('it would be applied, were its terms judged on the store rather than the draft', async () => {
      jest
        .spyOn(WriteRequests.prototype as unknown as { readerOf: (write) => Promise<unknown> }, 'readerOf')
        .mockImplementation(async ({ transaction }) => readerOver(transaction.session.load));
      jest.spyOn(Draft.prototype, 'tiesOf').mockResolvedValue([]);
      jest.spyOn(Draft.prototype, 'related').mockResolvedValue([]);
      expect(await race(`${name}, unguarded`)).toBe('applied');
    });
  });
}
