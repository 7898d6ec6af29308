import { expect, it } from '@jest/globals';
import { formatStamp, OBSTACLES } from '#api';
import { compilePolicy, explain } from '#core';
import {
  block,
  change,
  event,
  grant,
  join,
  leave,
  Ledger,
  move,
  NOW,
  place,
  quit,
  remove,
  revoke,
  SECOND,
  suspend,
  TREE,
} from './ledger.js';

const POLICY = compilePolicy({
  roles: {
    guest: {},
    viewer: { verbs: ['read'] },
    editor: { includes: ['viewer'] },
    owner: { includes: ['guest', 'author'] },
    author: { verbs: [{ verb: 'read', when: 'context.mine' }] },
  },
});
const PAST = { expiresAt: '2001-01-01T00:00:00.000Z' };
const delegation = { actor: 'bot', priorActors: ['boss'], scopes: ['read'], run: 'r', issuedAt: 0 };

/** The n-th event has the id n. */
const witness = (n: number) => ({ time: formatStamp(NOW - 3600 * SECOND + n), source: 'hr', id: String(n) });

async function explained(events: object[], more = {}) {
  const ledger = new Ledger(POLICY);
  await ledger.send(...TREE, ...events.map((each, index) => ({ ...each, ...witness(index + 1) })));
  return explain(ledger, { principal: 'ann', verb: 'read', resource: 'doc', ...more }, NOW / 1000);
}

it('gives the whole path of an allow, with the event behind each step', async () => {
  const until = { expiresAt: '2099-01-01T00:00:00.000Z' };
  const events = [
    join('ann', 'team', until),
    join('@team', 'staff'),
    move('ws', 'globex'),
    grant('@staff', 'own', 'globex'),
  ];
  const definition = event('role.defined', { role: 'own', verbs: [], includes: ['owner'] });
  expect(await explained([...events, definition], { context: { mine: true } })).toEqual({
    allowed: true,
    reason: 'granted',
    memberships: [
      { group: 'team', ...until, event: witness(1) },
      { group: 'staff', event: witness(2) },
    ],
    ancestors: [
      { resource: 'doc', inherit: true, event: { time: witness(0).time } },
      { resource: 'ws', inherit: true, event: witness(3) },
      { resource: 'globex', inherit: true },
      { resource: '*', inherit: true },
    ],
    grant: { group: 'staff', role: 'own', resource: 'globex', event: witness(4) },
    roles: [{ role: 'own', event: witness(5) }, { role: 'owner' }, { role: 'author' }],
    condition: 'context.mine',
    nearMisses: [],
  });
});

// In both tables, the number is that of the event to blame.
const CAUSES = [
  ['unknown_verb', [], { verb: 'fly' }],
  ['scope_missing', [], { delegation: { ...delegation, scopes: [] } }],
  [
    'actor_suspended',
    [event('principal.reinstated', { principal: 'bot' }), suspend('boss')],
    { delegation },
    2,
  ],
  ['run_stopped', [event('run.stopped', { run: 'r' })], { delegation }, 1],
  ['session_revoked', [event('sessions.revoked', { principal: 'ann' })], { delegation }, 1],
  ['principal_suspended', [suspend('ann')], {}, 1],
  [
    'blocked',
    [block('@gone', 'doc'), join('ann', 'gone', PAST), join('ann', 'team'), block('@team', 'acme')],
    {},
    4,
  ],
  ['resource_deleted', [remove('doc')], {}, 1],
  ['parent_deleted', [remove('acme'), place('acme')], {}, 1],
  ['cycle', [move('acme', 'ws')], {}, 1],
  ['no_grant', [], {}],
];

const viewer = grant('ann', 'viewer', 'ws');
const staff = grant('@staff', 'viewer', 'ws');
const NEAR_MISSES = [
  ['grant_expired', [grant('ann', 'viewer', 'ws', PAST)], /expired at 2001/],
  ['grant_ended', [viewer, revoke('ann', 'viewer', 'ws')], /was revoked/, 2],
  ['grant_ended', [viewer, leave('ann', 'acme')], /was revoked/, 2],
  ['grant_ended', [viewer, change('ann', 'guest', 'ws')], /changed to "guest"/, 2],
  ['grant_ended', [viewer, move('ws', 'globex', 'revoke')], /all grants on resource "ws"/, 2],
  [
    'grant_ended',
    [grant('ann', 'own', 'ws'), event('role.deleted', { role: 'own' })],
    /role "own" was deleted/,
    2,
  ],
  ['membership_expired', [staff, join('ann', 'staff', PAST)], /group "staff" expired/],
  [
    'membership_ended',
    [staff, join('@team', 'staff'), join('ann', 'team'), quit('ann', 'team')],
    /"team" was revoked/,
    4,
  ],
  [
    'moved',
    [grant('ann', 'viewer', 'acme'), move('ws', 'globex'), place('ws', 'globex')],
    /"ws" was moved out of resource "acme"/,
    2,
  ],
  ['not_inherited', [viewer, place('doc', 'ws', { inherit: false })], /"doc" does not inherit/, 2],
  ['everyone_excluded', [grant('@*', 'viewer', 'ws')], /leaves out/, undefined, { excludeEveryone: true }],
  ['role_undefined', [grant('ann', 'own', 'ws')], /nothing defines/],
  ['role_lacks_verb', [grant('ann', 'guest', 'ws')], /does not have "read"/],
  [
    'role_confined',
    [grant('ann', 'own', 'ws'), event('role.defined', { role: 'own', verbs: ['read'], under: 'globex' })],
    /"globex"/,
    2,
  ],
  ['condition_unmet', [grant('ann', 'owner', 'ws')], /"context.mine" failed/],
  ['overridden', [viewer, block('ann', 'doc')], /would allow/],
];

it.each(CAUSES)('names the cause %s', async (...[kind, events, more, culprit]) => {
  const { allowed, cause } = await explained(events, more);
  expect([allowed, cause?.kind, cause?.event]).toEqual([false, kind, culprit && witness(culprit)]);
});

it.each(NEAR_MISSES)('names the near miss %s', async (...[kind, events, message, culprit, more]) => {
  const [first] = (await explained(events, more)).nearMisses;
  expect([first?.kind, first?.message, first?.event]).toEqual([
    kind,
    expect.stringMatching(message),
    culprit && witness(culprit),
  ]);
});

it('has a case here of every kind of obstacle that the facts can make', () => {
  const byFacts = OBSTACLES.filter((kind) => kind !== 'approval_required');
  expect(new Set([...CAUSES, ...NEAR_MISSES].map(([kind]) => kind))).toEqual(new Set(byFacts));
});

it('leaves out a grant that two things keep from allowing', async () => {
  expect(
    (await explained([grant('@staff', 'viewer', 'ws', PAST), join('ann', 'staff', PAST)])).nearMisses,
  ).toEqual([]);
});
