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
  link,
  move,
  NOW,
  place,
  quit,
  remove,
  revoke,
  SECOND,
  share,
  suspend,
  TREE,
  unlink,
} from './ledger.js';

const POLICY = compilePolicy({
  roles: {
    guest: {},
    viewer: { verbs: ['read'] },
    editor: { includes: ['viewer'] },
    owner: { includes: ['guest', 'author'] },
    author: { verbs: [{ verb: 'read', when: 'context.mine' }] },
    signer: { verbs: ['sign'] },
  },
  requireRun: ['strict'],
  links: ['firm'],
  rules: { sign: 'granted and guest of firm' },
  requires: { vault: 'guest' },
  conditions: { small: 'context.amount < params.limit' },
});
const PAST = { expiresAt: '2001-01-01T00:00:00.000Z' };
const FUTURE = { startsAt: '2099-01-01T00:00:00.000Z' };
const delegation = { actor: 'bot', priorActors: ['boss'], scopes: ['read'], run: 'r', issuedAt: 0 };

const started = (more) => event('run.started', { run: 'r', principal: 'ann', actor: 'bot', ...more });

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
  [
    'delegation_revoked',
    [event('delegation.revoked', { principal: 'ann', actor: 'boss' })],
    { delegation },
    1,
  ],
  ['run_expired', [started(PAST)], { delegation }, 1],
  ['run_mismatch', [started({ principal: 'bo' })], { delegation }, 1],
  ['run_required', [], { delegation: { ...delegation, actor: 'strict' } }],
  ['outside_task', [started({ limits: [{ verbs: ['read'], resource: 'globex' }] })], { delegation }, 1],
  ['principal_suspended', [suspend('ann')], {}, 1],
  [
    'blocked',
    [block('@gone', 'doc'), join('ann', 'gone', PAST), join('ann', 'team'), block('@team', 'acme')],
    {},
    4,
  ],
  ['resource_deleted', [remove('doc')], {}, 1],
  ['parent_deleted', [remove('acme'), place('acme')], {}, 1],
  [
    'too_deep',
    [move('acme', 'r0'), ...Array.from({ length: 100 }, (_, n) => place(`r${n}`, `r${n + 1}`))],
    {},
  ],
  ['cycle', [move('acme', 'ws')], {}, 1],
  ['no_grant', [], {}],
  ['rule_unmet', [grant('ann', 'signer', 'doc')], { verb: 'sign' }],
  [
    'requirement_unmet',
    [grant('ann', 'viewer', 'doc'), place('safe', null, { type: 'vault' }), move('ws', 'safe')],
    {},
  ],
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
  ['condition_unmet', [grant('ann', 'viewer', 'ws', { condition: { name: 'small' } })], /"small" failed/],
  ['grant_not_started', [grant('ann', 'viewer', 'ws', FUTURE)], /starts at 2099/],
  ['membership_not_started', [staff, join('ann', 'staff', FUTURE)], /"staff" starts at 2099/],
  [
    'grant_ended',
    [grant('ann', 'viewer', 'ws', { label: 'hour' }), revoke('ann', 'viewer', 'ws')],
    /revoked/,
    2,
  ],
  [
    'moved',
    [grant('ann', 'viewer', 'globex'), link('doc', 'parent', 'globex'), unlink('doc', 'parent', 'globex')],
    /out of resource "globex"/,
    3,
  ],
  [
    'not_a_holder',
    [share('guest', 'globex', 'viewer', 'ws')],
    /not among the holders of "guest" on "globex"/,
  ],
  ['overridden', [viewer, block('ann', 'doc')], /would allow/],
];

const LAPSED_LINKS = [
  ['link_ended', [link('doc', 'firm', 'acme'), unlink('doc', 'firm', 'acme')], 3],
  ['link_ended', [link('doc', 'firm', 'globex'), remove('globex')], 3],
  ['link_expired', [link('doc', 'firm', 'acme', PAST)]],
  ['link_not_started', [link('doc', 'firm', 'acme', FUTURE)]],
];

it.each(LAPSED_LINKS)(
  'names the obstacle %s in the step that it fails',
  async (...[kind, events, culprit]) => {
    const { steps } = await explained([grant('ann', 'signer', 'doc'), ...events], { verb: 'sign' });
    const { rule, outcome, obstacle } = steps.at(-1);
    expect([rule, outcome, obstacle.kind, obstacle.event]).toEqual([
      'guest of firm',
      'unmet',
      kind,
      culprit && witness(culprit),
    ]);
  },
);

it('gives the steps of a rule, with the link and grant behind each', async () => {
  const events = [
    share('guest', 'globex', 'signer', 'ws'),
    grant('ann', 'guest', '*'),
    link('doc', 'firm', 'acme'),
  ];
  const guest = { memberships: [], grant: { role: 'guest', resource: '*', event: witness(2) } };
  const signer = {
    role: 'signer',
    resource: 'ws',
    holders: { resource: 'globex', role: 'guest' },
    event: witness(1),
  };
  const met = (depth, rule, resource, more = {}) => ({ depth, rule, resource, outcome: 'met', ...more });
  expect((await explained(events, { verb: 'sign' })).steps).toEqual([
    met(0, 'granted and guest of firm', 'doc'),
    met(1, 'granted', 'doc', { memberships: [], grant: signer }),
    met(2, 'guest', 'globex', guest),
    met(1, 'guest of firm', 'doc'),
    met(2, 'guest', 'acme', { link: { name: 'firm', event: witness(3) }, ...guest }),
  ]);
});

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
  expect(new Set([...CAUSES, ...NEAR_MISSES, ...LAPSED_LINKS].map(([kind]) => kind))).toEqual(
    new Set(byFacts),
  );
});

it('leaves out a grant that two things keep from allowing', async () => {
  expect(
    (await explained([grant('@staff', 'viewer', 'ws', PAST), join('ann', 'staff', PAST)])).nearMisses,
  ).toEqual([]);
});
