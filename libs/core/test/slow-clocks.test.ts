import { describe, expect, it } from '@jest/globals';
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
  reinstate,
  remove,
  revoke,
  SECOND,
  stamped,
  suspend,
  TREE,
  unblock,
} from './ledger.js';

const viewDoc = grant('ann', 'viewer', 'doc');
const ago = (seconds, removal) => stamped(NOW - seconds * SECOND, removal);
const longAgo = (...events) => events.map((each) => ago(600, each));
const mayRead = (ledger) => ledger.reason('ann', 'read', 'doc') === 'granted';

const ofTeam = longAgo(grant('@team', 'viewer', 'doc'));
const expired = { expiresAt: '2020-01-01T00:00:00Z' };
const defineOwn = event('role.defined', { role: 'own', verbs: ['read'] });

describe.each([
  ['role.revoked', [], viewDoc, revoke('ann', 'viewer', 'doc')],
  ['role.changed', [], viewDoc, change('ann', 'editor', 'doc', { revokeOnly: true })],
  ['role.deleted', [], [defineOwn, grant('ann', 'own', 'doc')], event('role.deleted', { role: 'own' })],
  ['grants.revoked', [], viewDoc, event('grants.revoked', { resource: 'doc' })],
  ['access.revoked', [], viewDoc, leave('ann', 'acme')],
  ['revoke-subtree', [], viewDoc, move('ws', 'globex', 'revoke-subtree')],
  ['resource.deleted', longAgo(grant('ann', 'viewer', 'acme')), place('doc', 'ws'), remove('doc')],
  ['principal.deleted', [], viewDoc, event('principal.deleted', { principal: 'ann' })],
  ['member.removed', ofTeam, join('ann', 'team'), quit('ann', 'team')],
  [
    'group.deleted',
    [],
    [join('ann', 'team'), grant('@team', 'viewer', 'doc')],
    event('group.deleted', { group: 'team' }),
  ],
  ['workspace.migrated', longAgo(grant('ann', 'viewer', 'acme')), place('ws', 'acme'), move('ws', 'globex')],
  ['an earlier expiry', [], viewDoc, grant('ann', 'viewer', 'doc', expired)],
  ['a change to an earlier expiry', [], viewDoc, change('ann', 'viewer', 'doc', expired)],
  ['an earlier end of a membership', ofTeam, join('ann', 'team'), join('ann', 'team', expired)],
  [
    'fewer verbs',
    longAgo(grant('ann', 'own', 'doc')),
    defineOwn,
    event('role.defined', { role: 'own', verbs: [] }),
  ],
  [
    'inherit: false',
    longAgo(grant('ann', 'viewer', 'acme')),
    place('doc', 'ws', { inherit: true }),
    place('doc', 'ws', { inherit: false }),
  ],
  ['access.blocked', longAgo(viewDoc), unblock('ann', 'doc'), block('ann', 'doc')],
  ['principal.suspended', longAgo(viewDoc), reinstate('ann'), suspend('ann')],
  [
    'a hold',
    longAgo(viewDoc),
    reinstate('ann'),
    event('principal.suspended', { principal: 'ann', hold: 'hr' }),
  ],
])('%s from a slow clock', (_, before, gives, removal) => {
  const giving = [gives].flat();
  const given = () => Ledger.after(...TREE, ...before, ...giving);

  it('wins against what Sayso stamped up to 60 s later', async () => {
    const ledger = await given();
    expect(mayRead(ledger)).toBe(true);
    expect(await ledger.send(ago(60, removal))).toMatchObject([{ outcome: 'applied', accessStands: false }]);
    expect(mayRead(ledger)).toBe(false);
  });

  it('says that access stands if it is older, or loses to a time that a sender gave', async () => {
    const timed = await Ledger.after(...TREE, ...before, ...giving.map((each) => ago(1, each)));
    for (const [ledger, age] of [
      [await given(), 61],
      [timed, 2],
    ] as const) {
      expect(await ledger.send(ago(age, removal))).toMatchObject([
        { accessStands: true, warnings: [expect.stringMatching(/^access stands/)] },
      ]);
      expect(mayRead(ledger)).toBe(true);
    }
  });

  it('wins only once, so that its repeat undoes no later decision', async () => {
    const raised = await given();
    const plain = await Ledger.after(...TREE, ...before);
    for (const ledger of [raised, plain]) {
      await ledger.send(ago(3, removal), ...giving, ago(2, removal), ...giving);
      await ledger.send(ago(3, removal), ago(2, removal));
      expect(mayRead(ledger)).toBe(true);
    }
  });
});

describe('role.changed from a slow clock', () => {
  const rolesAfter = async (...events) =>
    (await Ledger.after(...events)).holdings('ann').grants.map(({ role }) => role);

  it('demotes', async () => {
    expect(await rolesAfter(change('ann', 'editor', 'doc'), ago(2, change('ann', 'viewer', 'doc')))).toEqual([
      'viewer',
    ]);
  });

  it('undoes neither a demotion nor a revocation', async () => {
    const promotion = ago(2, change('ann', 'editor', 'doc'));
    expect(await rolesAfter(change('ann', 'viewer', 'doc'), promotion)).toEqual([]);
    expect(await rolesAfter(revoke('ann', 'editor', 'doc'), viewDoc, promotion)).toEqual([]);
  });
});

describe('what narrows from a slow clock', () => {
  it('takes nothing else of its event along, which is said to have lost', async () => {
    const ledger = await Ledger.after(...TREE, place('ws', 'globex', { inherit: true }));
    const late = ago(2, place('ws', 'acme', { inherit: false }));
    expect(await ledger.send(late)).toMatchObject([{ accessStands: true }]);
    expect(ledger.world('resource:ws')).toMatchObject({ parent: 'resource:globex', inherit: false });
  });

  it('does not carry a grant past a revocation', async () => {
    const shorter = ago(3, grant('ann', 'viewer', 'doc', { expiresAt: '2040-01-01T00:00:00Z' }));
    for (const rest of [
      [shorter, ago(2, revoke('ann', 'viewer', 'doc'))],
      [event('grants.revoked', { resource: 'doc' }), shorter],
    ])
      expect(mayRead(await Ledger.after(viewDoc, ...rest))).toBe(false);
  });

  it("wins by a record's timestamp too", async () => {
    const ledger = await Ledger.after(viewDoc);
    await ledger.consume(grant('ann', 'viewer', 'doc', expired), NOW - 2 * SECOND);
    expect(mayRead(ledger)).toBe(false);
  });
});

it('an export keeps its place in time', async () => {
  const ledger = await Ledger.after(viewDoc);
  const restored = { ...ago(2, revoke('ann', 'viewer', 'doc')), restored: true };
  expect(await ledger.send(restored)).toMatchObject([{ outcome: 'superseded', warnings: [] }]);
  expect(mayRead(ledger)).toBe(true);
});
