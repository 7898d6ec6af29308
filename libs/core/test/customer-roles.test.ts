import { describe, expect, it, jest } from '@jest/globals';
import { compilePolicy, Draft } from '#core';
import { at, event, grant, Ledger, move, NOW, place, POLICY, SECOND, stamped, TREE } from './ledger.js';

const define = (role, verbs, more = {}) => event('role.defined', { role, verbs, ...more });
const drop = (role, more = {}) => event('role.deleted', { role, ...more });

describe("a customer's role", () => {
  it("gives its verbs and those of the policy's roles that it includes, as it is defined now", async () => {
    const ledger = await Ledger.after(...TREE, define('own', ['write']), grant('ann', 'own', 'ws'));
    expect([ledger.reach('ann'), ledger.reach('ann', 'write')]).toEqual([[], ['ws', 'doc']]);
    await ledger.send(define('own', [], { includes: ['viewer'] }));
    expect([ledger.reach('ann'), ledger.reach('ann', 'write')]).toEqual([['ws', 'doc'], []]);
  });

  it('counts only on and below `under`, wherever it was granted', async () => {
    const ledger = await Ledger.after(
      ...TREE,
      define('own', ['read'], { under: 'ws' }),
      grant('ann', 'own', '*'),
    );
    expect(ledger.reach('ann')).toEqual(['ws', 'doc']);
  });

  it("gets nothing from what the policy lacks, another customer's role included", async () => {
    const ledger = await Ledger.after(...TREE, define('other', ['read']));
    const [{ warnings }] = await ledger.send(
      define('own', ['fly'], { includes: ['other'] }),
      grant('ann', 'own', 'ws'),
    );
    expect(warnings).toEqual([
      'data.verbs: the policy has no "fly"',
      'data.includes: the policy has no "other"',
    ]);
    expect([ledger.reach('ann'), ledger.reason('ann', 'fly', 'ws')]).toEqual([[], 'unknown_verb']);
  });

  it.each([define('viewer', ['write']), drop('viewer')])(
    "leaves the policy's role of that name alone: $type",
    async (change) => {
      const ledger = await Ledger.after(...TREE, grant('ann', 'viewer', 'doc'));
      expect(await ledger.send(change)).toMatchObject([
        { outcome: 'superseded', warnings: [expect.stringMatching(/policy's/)] },
      ]);
      expect([ledger.reach('ann'), ledger.reach('ann', 'write')]).toEqual([['doc'], []]);
    },
  );
});

describe("deleting a customer's role", () => {
  it('ends its grants for good, even one from a fast clock or one that comes late', async () => {
    const ledger = await Ledger.after(
      ...TREE,
      define('own', ['read']),
      stamped(NOW + 30 * SECOND, grant('ann', 'own', 'ws')),
    );
    await ledger.send(drop('own'));
    await expect(ledger.send(grant('ann', 'own', 'ws'))).rejects.toMatchObject({ code: 'unknown_role' });
    const [, late] = await ledger.send(
      define('own', ['read']),
      at(5, grant('bo', 'own', 'ws')),
      grant('cy', 'own', 'doc'),
    );
    expect([late.outcome, ...['ann', 'bo', 'cy'].map((id) => ledger.reach(id))]).toEqual([
      'superseded',
      [],
      [],
      ['doc'],
    ]);
  });

  it('holds when the policy has since taken the name, as an export says with `force`', async () => {
    const ledger = await Ledger.after(
      ...TREE,
      at(1, grant('ann', 'viewer', 'ws')),
      at(2, drop('viewer', { force: true })),
    );
    await ledger.send(grant('bo', 'viewer', 'doc'));
    expect([ledger.reach('ann'), ledger.reach('bo')]).toEqual([[], ['doc']]);
  });
});

describe("a customer's role gives no more than the policy does", () => {
  const roles = {
    author: { verbs: ['read', { verb: 'delete', when: 'resource.properties.owner == principal.id' }] },
    admin: { verbs: ['bill'] },
  };
  async function ledgerWith(definition) {
    const ledger = new Ledger(compilePolicy({ roles, reservedVerbs: ['bill'] }));
    const [{ warnings }] = await ledger.send(definition, grant('ann', 'own', '*'));
    return { ledger, warnings };
  }

  it("so a verb that it lists keeps the policy's conditions", async () => {
    const { ledger } = await ledgerWith(define('own', ['read', 'delete']));
    const deleting = (owner) =>
      ledger.reason('ann', 'delete', 'doc', { properties: { resource: { owner } } });
    expect([deleting('ann'), deleting('bob')]).toEqual(['granted', 'originator_not_entitled']);
    expect(ledger.holdings('ann').grants).toMatchObject([{ verbs: ['read'], conditionalVerbs: ['delete'] }]);
  });

  it('and never a reserved verb, whether it lists that or includes it', async () => {
    const { ledger, warnings } = await ledgerWith(define('own', ['bill'], { includes: ['admin'] }));
    expect(warnings).toEqual([expect.stringContaining('keeps "bill" from')]);
    expect(ledger.reason('ann', 'bill', 'doc')).toBe('originator_not_entitled');
  });
});

describe('two customers who use one name', () => {
  const both = () =>
    Ledger.after(
      ...TREE,
      define('own', ['read'], { under: 'acme' }),
      grant('ann', 'own', 'acme'),
      define('own', ['write'], { under: 'globex' }),
      grant('gus', 'own', 'globex'),
    );
  const access = (ledger) => ['ann', 'gus'].flatMap((id) => [ledger.reach(id), ledger.reach(id, 'write')]);

  it('each have their own role', async () => {
    const ledger = await both();
    expect(access(ledger)).toEqual([['acme', 'ws', 'doc'], [], [], ['globex']]);
    expect(ledger.holdings('gus').grants).toEqual([
      { role: 'own', resource: 'globex', verbs: ['write'], under: 'globex' },
    ]);
  });

  it("keep their own meaning for a grant that moves to the other's, until it is granted anew", async () => {
    const [ledger, row] = [await both(), grant('bo', 'own', 'doc')];
    await ledger.send(row, move('ws', 'globex'), stamped(NOW + SECOND, { ...row, importid: '1' }));
    expect([ledger.reach('bo', 'write'), ledger.reach('gus', 'write')]).toEqual([
      [],
      ['globex', 'ws', 'doc'],
    ]);
    expect(ledger.holdings('bo').grants).toMatchObject([{ verbs: [] }]);
    await ledger.send(move('ws', 'acme'));
    expect(ledger.reach('bo')).toEqual(['doc']);
    await ledger.send(move('ws', 'globex'), row);
    expect(ledger.reach('bo', 'write')).toEqual(['doc']);
  });

  it("do not have each event go through the others' definitions", async () => {
    const tenants = Array.from({ length: 200 }, (_, index) => `t${index}`);
    const events = tenants.flatMap((id) => [
      place(id),
      define('own', ['read'], { under: id }),
      grant('ann', 'own', id),
    ]);
    const inSlot = jest.spyOn(Draft.prototype, 'inSlot');
    await new Ledger().send(...events);
    const read = inSlot.mock.results.flatMap(({ value }) => value).length;
    inSlot.mockRestore();
    expect(read).toBeLessThan(10 * events.length);
  });

  it("can each delete it, for good, and leave the other's alone", async () => {
    const ledger = await both();
    await ledger.send(drop('own', { under: 'acme' }), define('own', ['read'], { under: 'acme' }));
    expect(access(ledger)).toEqual([[], [], [], ['globex']]);
  });

  it('lose it both to a deletion that names no place, which says so', async () => {
    const ledger = await both();
    expect(await ledger.send(drop('own'))).toMatchObject([
      { warnings: [expect.stringContaining('all 2 places')] },
    ]);
    expect(access(ledger)).toEqual([[], [], [], []]);
  });

  it("do not share a grant from above them both, which was made for the first one's role", async () => {
    const ledger = await Ledger.after(
      ...TREE,
      at(1, define('own', ['read'], { under: 'ws' })),
      at(2, grant('ann', 'own', '*')),
    );
    await ledger.send(define('own', ['read'], { under: 'globex' }));
    expect(ledger.reach('ann')).toEqual(['ws', 'doc']);
  });

  it.each([
    [undefined, 'ws', ['ws', 'doc'], []],
    ['acme', 'ws', ['ws', 'doc'], []],
    ['ws', 'acme', ['acme', 'ws', 'doc'], []],
    ['ws', undefined, ['acme', 'ws', 'doc'], []],
  ])('are not two if their places overlap: %s is replaced by %s', async (first, second, ...expected) => {
    const [older, newer] = [
      at(1, define('own', ['read', 'write'], { under: first })),
      at(2, define('own', ['read'], { under: second })),
    ];
    for (const order of [
      [older, newer],
      [newer, older],
    ]) {
      const ledger = await Ledger.after(...TREE, ...order, grant('ann', 'own', 'acme'));
      expect([ledger.reach('ann'), ledger.reach('ann', 'write')]).toEqual(expected);
    }
  });
});

describe('a name that changes hands', () => {
  const withLegacy = compilePolicy({ roles: { ...POLICY.document.roles, legacy: { verbs: ['read'] } } });
  async function afterDropping() {
    const ledger = new Ledger(withLegacy);
    await ledger.send(...TREE, stamped(NOW + 30 * SECOND, grant('ann', 'legacy', 'doc')));
    await ledger.replacePolicy(POLICY, NOW);
    return ledger;
  }

  it("brings none of the policy's grants to a customer, not even one that comes late", async () => {
    const ledger = await afterDropping();
    await ledger.send(
      define('legacy', ['write']),
      at(1, grant('bob', 'legacy', 'doc')),
      grant('cy', 'legacy', 'doc'),
    );
    expect(['ann', 'bob', 'cy'].map((id) => ledger.reach(id, 'write'))).toEqual([[], [], ['doc']]);
  });

  it("brings none of a customer's grants to the policy, nor back again", async () => {
    const ledger = await Ledger.after(
      ...TREE,
      define('legacy', ['write'], { under: 'acme' }),
      grant('ann', 'legacy', 'doc'),
    );
    await ledger.replacePolicy(withLegacy, NOW);
    expect(ledger.reach('ann')).toEqual([]);
    await ledger.replacePolicy(POLICY, NOW);
    expect(ledger.reach('ann', 'write')).toEqual([]);
  });

  it('has not done so if the policy takes it back', async () => {
    const ledger = await afterDropping();
    await ledger.replacePolicy(withLegacy, NOW);
    expect(ledger.reach('ann')).toEqual(['doc']);
  });
});
