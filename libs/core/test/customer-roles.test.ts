import { describe, expect, it } from '@jest/globals';
import { compilePolicy } from '#core';
import { at, event, grant, Ledger, NOW, SECOND, stamped, TREE } from './ledger.js';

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

  it('holds when the policy takes the name for a while', async () => {
    const ledger = await Ledger.after(...TREE, define('own', ['write']), grant('ann', 'own', 'ws'));
    const { policy } = ledger;
    ledger.policy = compilePolicy({ roles: { ...policy.document.roles, own: { verbs: ['read'] } } });
    await ledger.send(drop('own'));
    expect(ledger.reach('ann')).toEqual(['ws', 'doc']);
    ledger.policy = policy;
    expect(ledger.reach('ann', 'write')).toEqual([]);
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
