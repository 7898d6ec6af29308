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
  place,
  quit,
  reinstate,
  remove,
  revoke,
  suspend,
  TREE,
  unblock,
} from './ledger.js';

const viewDoc = grant('ann', 'viewer', 'doc');

/** What `observe` sees after the two events, which must be the same whichever arrives first. */
async function eitherWay(first: object, second: object, observe: (ledger: Ledger) => unknown) {
  const seen = observe(await Ledger.after(...TREE, first, second));
  expect(observe(await Ledger.after(...TREE, second, first))).toEqual(seen);
  return seen;
}

const holdsAnything = (ledger: Ledger) => {
  const { grants, groups, blocks } = ledger.holdings('ann');
  return grants.length + groups.length + blocks.length > 0;
};

describe.each([
  ['role.revoked', 'a grant', revoke('ann', 'viewer', 'doc'), viewDoc],
  ['role.changed', 'another role', change('ann', 'editor', 'doc', { revokeOnly: true }), viewDoc],
  ['grants.revoked', 'a grant', event('grants.revoked', { resource: 'doc' }), viewDoc],
  ['access.revoked', 'a grant below', leave('ann', 'acme'), viewDoc],
  ['a move with "revoke"', 'a grant', move('doc', 'globex', 'revoke'), viewDoc],
  ['a move with "revoke-subtree"', 'a grant below', move('ws', 'globex', 'revoke-subtree'), viewDoc],
  ['resource.deleted', 'a grant', remove('doc'), viewDoc],
  ['resource.deleted', 'a block', remove('doc'), block('ann', 'doc')],
  ['principal.deleted', 'a grant', event('principal.deleted', { principal: 'ann' }), viewDoc],
  ['member.removed', 'a membership', quit('ann', 'team'), join('ann', 'team')],
  ['group.deleted', 'a membership', event('group.deleted', { group: 'team' }), join('ann', 'team')],
])('%s and %s, in either order of arrival', (_ender, _ended, ending, making) => {
  it('ends what is stamped before it or with it, and not what is a microsecond later', async () => {
    expect(await eitherWay(at(5, ending), at(4, making), holdsAnything)).toBe(false);
    expect(await eitherWay(at(5, ending), at(5, making), holdsAnything)).toBe(false);
    expect(await eitherWay(at(5, ending), at(6, making), holdsAnything)).toBe(true);
  });
});

describe('on a tie', () => {
  const tie = (first, second, observe) => eitherWay(at(5, first), at(5, second), observe);
  const until = (expiresAt) => grant('ann', 'viewer', 'doc', { expiresAt });
  const expiry = (ledger) => ledger.holdings('ann').grants[0].expiresAt;
  const parent = (ledger) => ledger.valueOf('resource:doc', 'parent');

  it('the earlier expiry wins, whatever zone it is written in', async () => {
    const [earlier, later] = [until('2040-01-01T09:00:00+09:00'), until('2040-01-01T01:00:00Z')];
    expect(await tie(earlier, later, expiry)).toBe('2040-01-01T00:00:00.000Z');
    expect(await tie(later, viewDoc, expiry)).toBe('2040-01-01T01:00:00.000Z');
  });

  it('the bytewise smaller value wins, where UTF-16 would choose the other', async () => {
    expect(await tie(move('doc', '\u{1F600}'), move('doc', '\uFF21'), parent)).toBe('resource:\uFF21');
  });

  it('a detachment beats a parent', async () => {
    expect(await tie(place('doc', null), move('doc', 'acme'), parent)).toBe('');
  });

  it('inherit: false beats true', async () => {
    const [open, closed] = [true, false].map((inherit) => place('doc', 'ws', { inherit }));
    expect(await tie(open, closed, (ledger) => ledger.valueOf('resource:doc', 'inherit'))).toBe('false');
  });

  it('a block beats an unblock, and a suspension a reinstatement', async () => {
    const reason = (ledger) => ledger.reason('ann', 'read', 'doc');
    expect(await tie(block('ann', 'doc'), unblock('ann', 'doc'), reason)).toBe('blocked');
    expect(await tie(suspend('ann'), reinstate('ann'), reason)).toBe('principal_suspended');
  });

  it('two changes of role revoke each other', async () => {
    expect(await tie(change('ann', 'viewer', 'doc'), change('ann', 'editor', 'doc'), holdsAnything)).toBe(
      false,
    );
  });
});

describe('"below" goes by the tree as it stood when the event was applied', () => {
  describe.each([
    ['access.revoked', leave('ann', 'ws')],
    ['revoke-subtree', move('ws', 'acme', 'revoke-subtree')],
  ])('for %s', (_, ending) => {
    it('a later move out revives no grant', async () => {
      const ledger = await Ledger.after(...TREE, at(1, viewDoc), at(5, ending), at(6, move('doc', 'globex')));
      expect(ledger.reach('ann')).toEqual([]);
    });

    it('a late grant is ended though its resource has moved out since', async () => {
      const moves = [at(6, move('doc', 'globex')), at(7, leave('bob', 'ws')), at(8, move('doc', 'acme'))];
      const ledger = await Ledger.after(...TREE, at(5, ending), ...moves, at(1, viewDoc));
      expect(ledger.reach('ann')).toEqual([]);
    });

    it('a late grant stands if its resource moved in only afterwards', async () => {
      const late = [at(2, move('globex', 'ws')), at(1, grant('ann', 'viewer', 'globex'))];
      const ledger = await Ledger.after(...TREE, at(5, ending), ...late);
      expect(ledger.reach('ann')).toEqual(['globex']);
    });
  });

  it('however many other places the subject has left', async () => {
    const others = ['a', 'b', 'c', 'd', 'e'].map((id) => at(5, leave('ann', id)));
    const ledger = await Ledger.after(
      ...TREE,
      ...others,
      at(5, leave('ann', 'acme')),
      at(6, move('ws', 'globex')),
    );
    await ledger.send(at(1, viewDoc), at(1, grant('ann', 'viewer', 'globex')));
    expect(ledger.holdings('ann').grants).toMatchObject([{ resource: 'globex' }]);
  });

  it('however many other grants the subject holds', async () => {
    const others = ['a', 'b', 'c', 'd', 'e'].map((id) => grant('ann', 'viewer', id));
    const ledger = await Ledger.after(...TREE, ...others, viewDoc, leave('ann', 'acme'));
    expect(ledger.holdings('ann').grants.map(({ resource }) => resource)).toEqual(['a', 'b', 'c', 'd', 'e']);
  });
});

describe('the outcome', () => {
  it.each([
    ['role.granted', viewDoc],
    ['role.changed', change('ann', 'viewer', 'doc')],
    ['access.revoked', leave('ann', 'acme')],
    ['workspace.migrated', move('ws', 'globex', 'revoke-subtree')],
    ['resource.deleted', remove('ws')],
  ])('of an exact repeat of %s is superseded, though nothing outranks it', async (_, repeated) => {
    const ledger = await Ledger.after(...TREE);
    expect(await ledger.send(at(5, repeated), at(5, repeated))).toMatchObject([
      { outcome: 'applied' },
      { outcome: 'superseded', accessStands: false },
    ]);
  });

  it('of a revocation that lost to a newer grant says so', async () => {
    const ledger = await Ledger.after(at(5, viewDoc));
    const lost = await ledger.send(at(4, revoke('ann', 'viewer', 'doc')));
    expect(lost).toMatchObject([{ outcome: 'superseded', accessStands: true }]);
  });

  it.each([
    ['principal.deleted', event('principal.deleted', { principal: 'ann' })],
    ['group.deleted', event('group.deleted', { group: 'team' })],
    ['role.changed', change('ann', 'editor', 'doc')],
    ['access.revoked', leave('ann', 'acme')],
    ['workspace.migrated', move('ws', 'globex', 'revoke-subtree')],
  ])('of %s says whether newer access outlasts it', async (_, ending) => {
    const standsAt = async (tick) => {
      const ledger = await Ledger.after(...TREE, at(5, viewDoc), at(5, join('ann', 'team')));
      return (await ledger.send(at(tick, ending)))[0]?.accessStands;
    };
    expect([await standsAt(4), await standsAt(5)]).toEqual([true, false]);
  });

  it.each([
    ['a deletion', remove('doc')],
    ['a subtreeRevocation', leave('ann', 'acme')],
  ])('of a grant that %s has ended already is superseded', async (_, ending) => {
    const ledger = await Ledger.after(...TREE, at(5, ending));
    expect(await ledger.send(at(4, viewDoc))).toMatchObject([{ outcome: 'superseded' }]);
  });
});

it('a fact keeps the source and id of the event that won', async () => {
  const named = (id, tick) => ({ ...at(tick, viewDoc), source: 'idp', id });
  const ledger = await Ledger.after(named('newer', 5), named('older', 4));
  expect(ledger.stored).toMatchObject([{ source: 'idp', eventId: 'newer' }]);
});
