import { describe, expect, it } from '@jest/globals';
import {
  at,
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
  TREE,
  unblock,
} from './ledger.js';

const viewDoc = grant('ann', 'viewer', 'doc');
const ofAcme = [grant('ann', 'viewer', 'acme')];
const ofTeam = [grant('@team', 'viewer', 'doc')];
const define = (...verbs) => event('role.defined', { role: 'own', verbs });
const mayRead = (ledger) => ledger.reason('ann', 'read', 'doc') === 'granted';

let imports = 0;
function importing(ledger, ...rows) {
  const importid = String(++imports);
  return ledger.send(...rows.map((row) => ({ ...row, importid })));
}

describe('an import', () => {
  it.each([
    ['revoked', [], viewDoc, revoke('ann', 'viewer', 'doc')],
    ['cut short', [], viewDoc, grant('ann', 'viewer', 'doc', { expiresAt: '2020-01-01T00:00:00Z' })],
    ['changed', [], change('ann', 'viewer', 'doc'), change('ann', 'editor', 'doc', { revokeOnly: true })],
    ['ended with all others', [], viewDoc, event('grants.revoked', { resource: 'doc' })],
    ['ended by a subtreeRevocation', [], viewDoc, leave('ann', 'acme')],
    ['ended by a deletion', [], viewDoc, event('principal.deleted', { principal: 'ann' })],
    ['removed from a group', ofTeam, join('ann', 'team'), quit('ann', 'team')],
    ['migrated away', ofAcme, place('ws', 'acme'), move('ws', 'globex')],
    ['moved by an upsert', ofAcme, place('ws', 'acme'), place('ws', 'globex')],
    ['deleted', ofAcme, place('doc', 'ws'), remove('doc')],
    ['closed', ofAcme, place('doc', 'ws', { inherit: true }), place('doc', 'ws', { inherit: false })],
    ['cut off', ofAcme, place('doc', 'ws'), event('inheritance.revoked', { resource: 'doc' })],
    ['blocked', [viewDoc], unblock('ann', 'doc'), block('ann', 'doc')],
    [
      'suspended',
      [viewDoc],
      reinstate('ann'),
      event('principal.suspended', { principal: 'ann', hold: 'hr' }),
    ],
    ['redefined', [define('read'), grant('ann', 'own', 'doc')], define('read'), define()],
  ])('does not give back what was %s, though a plain event does', async (_, before, row, removal) => {
    const ledger = await Ledger.after(...TREE, ...before);
    await importing(ledger, row);
    expect(mayRead(ledger)).toBe(true);
    await ledger.send(removal);
    for (const again of [row, stamped(NOW + 50 * SECOND, row)])
      expect(await importing(ledger, again)).toMatchObject([{ withheld: true }]);
    expect(mayRead(ledger)).toBe(false);
    await ledger.send(row);
    expect(mayRead(ledger)).toBe(true);
  });

  it("may undo its own removals, but not by repeating somebody else's", async () => {
    const story = [viewDoc, revoke('ann', 'viewer', 'doc'), viewDoc];
    for (const removal of [story[1], event('grants.revoked', { resource: 'doc' })]) {
      const ledger = new Ledger();
      await importing(ledger, ...story);
      expect(mayRead(ledger)).toBe(true);
      await ledger.send(removal);
      await importing(ledger, ...story);
      expect(mayRead(ledger)).toBe(false);
    }
  });

  it('gives nothing in a tenant that its subject has left, though the tree comes only with it', async () => {
    const ledger = await Ledger.after(leave('ann', 'acme'));
    expect((await importing(ledger, ...TREE, at(1, viewDoc))).at(-1)).toMatchObject({ withheld: true });
    expect(mayRead(ledger)).toBe(false);
  });

  it('adds and updates what nobody has taken away', async () => {
    const until = (year) => grant('ann', 'viewer', 'ws', { expiresAt: `${year}-01-01T00:00:00Z` });
    const ledger = await Ledger.after(
      ...TREE,
      place('folder', 'ws'),
      event('grants.revoked', { resource: 'ws' }),
    );
    for (const [year, parent] of [
      [2040, 'acme'],
      [2041, 'globex'],
      [2042, 'folder'],
    ])
      expect(await importing(ledger, until(year), place('doc', parent))).toMatchObject([
        { withheld: false },
        { withheld: false },
      ]);
    expect(mayRead(ledger)).toBe(true);
  });

  it.each([
    ['parent', ofAcme, place('ws', 'acme'), place('ws', 'globex')],
    ['definition', [define('read'), grant('ann', 'own', 'doc')], define('read'), define()],
  ])('does not put back a %s that a later import has replaced', async (_, before, older, newer) => {
    const ledger = await Ledger.after(...TREE, ...before);
    await importing(ledger, older);
    expect(mayRead(ledger)).toBe(true);
    await importing(ledger, newer);
    expect(await importing(ledger, older)).toMatchObject([{ withheld: true }]);
    expect(mayRead(ledger)).toBe(false);
  });

  it.each([
    ['editor', 'viewer', 0, ['viewer']],
    ['editor', 'viewer', 1, ['viewer']],
    ['viewer', 'editor', 2, ['editor']],
    ['viewer', 'editor', 0, []],
  ])(
    'of a change to %s, since changed to %s and imported %i times, leaves %j',
    async (was, is, runs, left) => {
      const row = change('ann', was, 'doc');
      const ledger = await Ledger.after(...(runs === 0 ? [row] : []));
      for (let run = 0; run < runs; run++) await importing(ledger, row);
      await ledger.send(change('ann', is, 'doc'));
      expect(await importing(ledger, row)).toMatchObject([{ withheld: true }]);
      expect(ledger.holdings('ann').grants.map(({ role }) => role)).toEqual(left);
    },
  );

  it('does not carry a grant past a revocation that is on its way', async () => {
    const ledger = await Ledger.after(at(1, viewDoc));
    await importing(ledger, viewDoc);
    await ledger.send(at(2, revoke('ann', 'viewer', 'doc')));
    expect(mayRead(ledger)).toBe(false);
  });

  it('leaves a withheld row free to be sent again under its id', async () => {
    const [ledger, row] = [
      await Ledger.after(revoke('ann', 'viewer', 'doc')),
      { ...viewDoc, source: 'hr', id: '1' },
    ];
    await importing(ledger, row);
    expect(await ledger.send(row)).toMatchObject([{ outcome: 'applied' }]);
  });
});

describe('with keepBlocks', () => {
  const keepBlocks = true;
  const blocked = [
    join('ann', 'team'),
    join('@team', 'temps'),
    block('@temps', 'ws'),
    grant('@*', 'viewer', '*'),
  ];

  it.each([
    ['member.removed', { group: 'team', principal: 'ann' }, []],
    ['principal.deleted', { principal: 'ann' }, []],
    ['group.deleted', { group: 'team' }, [join('ann', 'team')]],
    ['group.deleted', { group: 'team' }, []],
    ['group.deleted', { group: 'temps' }, []],
    ['group.deleted', { group: 'temps' }, [join('ann', 'temps')]],
  ])('%s of %j lifts no block', async (type, data, comeback) => {
    const reach = async (more) =>
      (await Ledger.after(...TREE, ...blocked, event(type, { ...data, ...more }), ...comeback)).reach('ann');
    expect(await reach({ keepBlocks })).toEqual(['acme', 'globex']);
    expect(await reach({})).toEqual(['acme', 'globex', 'ws', 'doc']);
  });

  it("a deleted group's members are unblocked with it, unless they have a block of their own", async () => {
    const members = [join('ann', 'temps'), join('bob', 'temps'), block('bob', 'ws')];
    const deletion = event('group.deleted', { group: 'temps', keepBlocks });
    const ledger = await Ledger.after(
      ...TREE,
      ...blocked.slice(2),
      ...members,
      deletion,
      unblock('@temps', 'ws'),
    );
    expect(['ann', 'bob'].map((id) => ledger.reason(id, 'read', 'doc'))).toEqual(['granted', 'blocked']);
  });

  it('a removal that loses to a newer membership blocks nobody', async () => {
    const late = at(1, event('member.removed', { group: 'team', principal: 'ann', keepBlocks }));
    const ledger = await Ledger.after(...TREE, ...blocked, late, quit('ann', 'team'));
    expect(ledger.holdings('ann').blocks).toEqual([]);
  });
});
