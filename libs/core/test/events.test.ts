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

const PAST = '2029-01-01T00:00:00Z';
const FUTURE = '2031-01-01T00:00:00Z';
const NOTHING = { suspended: false, groups: [], grants: [], blocks: [] };

const after = (...events: object[]) => Ledger.after(...TREE, ...events);

describe('role.granted', () => {
  it('gives the role on the resource and all below it', async () => {
    const ledger = await after(grant('ann', 'viewer', 'ws'));
    expect(ledger.reach('ann')).toEqual(['ws', 'doc']);
    expect(ledger.reach('ann', 'write')).toEqual([]);
  });

  it('replaces the expiry of an earlier grant, also with none', async () => {
    const ledger = await after(
      grant('ann', 'viewer', 'doc'),
      grant('ann', 'viewer', 'doc', { expiresAt: PAST }),
    );
    expect(ledger.reach('ann')).toEqual([]);
    await ledger.send(grant('ann', 'viewer', 'doc'));
    expect(ledger.reach('ann')).toEqual(['doc']);
  });
});

describe('role.revoked', () => {
  it('ends that role on that resource, and no other grant', async () => {
    const ledger = await after(
      grant('ann', 'editor', 'ws'),
      grant('ann', 'viewer', 'ws'),
      grant('ann', 'editor', 'doc'),
    );
    await ledger.send(revoke('ann', 'editor', 'ws'));
    expect(ledger.reach('ann')).toEqual(['ws', 'doc']);
    expect(ledger.reach('ann', 'write')).toEqual(['doc']);
  });
});

describe('role.changed', () => {
  it("grants the role and revokes the subject's other roles on that resource alone", async () => {
    const ledger = await after(
      grant('ann', 'editor', 'ws'),
      grant('ann', 'editor', 'doc'),
      grant('bob', 'editor', 'ws'),
    );
    await ledger.send(change('ann', 'viewer', 'ws'));
    expect(ledger.reach('ann')).toEqual(['ws', 'doc']);
    expect(ledger.reach('ann', 'write')).toEqual(['doc']);
    expect(ledger.reach('bob', 'write')).toEqual(['ws', 'doc']);
  });

  it.each([
    ['an unknown key', { expires: FUTURE }],
    ['revokeOnly', { revokeOnly: true }],
  ])('only revokes when it has %s', async (_, more) => {
    const ledger = await after(grant('ann', 'editor', 'ws'), change('ann', 'viewer', 'ws', more));
    expect(ledger.holdings('ann').grants).toEqual([]);
  });
});

describe('member.added and member.removed', () => {
  it("give and take a group's grants, through any number of subgroups", async () => {
    const ledger = await after(grant('@all', 'viewer', 'doc'), join('@team', 'all'), join('ann', 'team'));
    expect(ledger.reach('ann')).toEqual(['doc']);
    await ledger.send(quit('@team', 'all'));
    expect(ledger.holdings('ann')).toEqual({ ...NOTHING, groups: ['team'] });
  });

  it('count a membership only until it expires', async () => {
    const ledger = await after(
      join('ann', 'old', { expiresAt: PAST }),
      join('ann', 'new', { expiresAt: FUTURE }),
    );
    expect(ledger.holdings('ann').groups).toEqual(['new']);
  });
});

describe('group.deleted', () => {
  it('ends its grants, blocks and memberships in both directions, for a later group of that name too', async () => {
    const ledger = await after(
      grant('@team', 'viewer', 'ws'),
      block('@team', 'doc'),
      join('@team', 'all'),
      join('ann', 'team'),
    );
    await ledger.send(event('group.deleted', { group: 'team' }), join('bob', 'team'));
    expect(ledger.holdings('ann')).toEqual(NOTHING);
    expect(ledger.holdings('bob')).toEqual({ ...NOTHING, groups: ['team'] });
  });
});

describe('resource.upserted', () => {
  it('leaves an omitted field as it is', async () => {
    const ledger = await after(
      grant('ann', 'viewer', 'acme'),
      place('doc', undefined, { inherit: false, properties: { a: 1 } }),
    );
    await ledger.send(place('ws'), place('doc', undefined, { inherit: null, properties: null }));
    expect(ledger.reach('ann')).toEqual(['acme', 'ws']);
    expect(ledger.valueOf('resource:doc', 'properties')).toBe('{"a":1}');
  });

  it('detaches with a parent of null', async () => {
    const ledger = await after(
      grant('ann', 'viewer', 'acme'),
      grant('bob', 'viewer', 'ws'),
      place('ws', null),
    );
    expect(ledger.reach('ann')).toEqual(['acme']);
    expect(ledger.reach('bob')).toEqual(['ws', 'doc']);
  });

  it('replaces the whole map of properties', async () => {
    const ledger = await after(
      place('ws', 'acme', { properties: { a: 1 } }),
      place('ws', 'acme', { properties: { b: 2 } }),
    );
    expect(ledger.valueOf('resource:ws', 'properties')).toBe('{"b":2}');
  });
});

describe('workspace.migrated', () => {
  it('moves the resource with all below it', async () => {
    const ledger = await after(
      grant('ann', 'viewer', 'acme'),
      grant('bob', 'viewer', 'globex'),
      move('ws', 'globex'),
    );
    expect(ledger.reach('ann')).toEqual(['acme']);
    expect(ledger.reach('bob')).toEqual(['globex', 'ws', 'doc']);
  });

  it.each([
    [undefined, ['ws', 'doc']],
    ['keep', ['ws', 'doc']],
    ['revoke', ['doc']],
    ['revoke-subtree', []],
  ])('with directGrants %s leaves the grants on %j', async (directGrants, left) => {
    const ledger = await after(
      grant('ann', 'viewer', 'ws'),
      grant('ann', 'viewer', 'doc'),
      move('ws', 'globex', directGrants),
    );
    expect(ledger.reach('ann')).toEqual(left);
  });
});

describe('resource.deleted', () => {
  it('denies everyone on it and below it, whatever is granted above or later', async () => {
    const ledger = await after(
      grant('ann', 'viewer', '*'),
      remove('ws'),
      grant('ann', 'viewer', 'ws'),
      move('ws', 'acme'),
    );
    await ledger.send(place('doc', 'ws'));
    expect(ledger.reach('ann')).toEqual(['acme', 'globex']);
  });

  it('ends its fields, grants and blocks, which an upsert does not bring back', async () => {
    const ledger = await after(
      grant('ann', 'viewer', 'ws'),
      block('ann', 'ws'),
      grant('bob', 'viewer', 'acme'),
    );
    await ledger.send(grant('cy', 'viewer', '*'), place('ws', 'acme', { inherit: false, properties: {} }));
    await ledger.send(remove('ws'), place('ws', undefined, { type: 'drive' }));
    expect(ledger.holdings('ann')).toEqual(NOTHING);
    expect(ledger.reach('bob')).toEqual(['acme']);
    expect(ledger.reach('cy')).toContain('ws');
    expect(ledger.valueOf('resource:ws', 'properties')).toBeNull();
  });

  it('leaves a child, and all below it, denying everyone until its parent is set again', async () => {
    const ledger = await after(grant('ann', 'viewer', 'doc'), remove('acme'), place('acme'), place('ws'));
    expect(ledger.reach('ann')).toEqual([]);
    await ledger.send(place('ws', 'acme'));
    expect(ledger.reach('ann')).toEqual(['doc']);
  });
});

describe('grants.revoked', () => {
  it("ends everyone's grants on the resource itself", async () => {
    const ledger = await after(
      grant('ann', 'viewer', 'ws'),
      grant('@*', 'viewer', 'ws'),
      grant('ann', 'viewer', 'doc'),
    );
    await ledger.send(event('grants.revoked', { resource: 'ws' }));
    expect(ledger.reach('ann')).toEqual(['doc']);
  });
});

describe('access.revoked', () => {
  it("ends the subject's grants on the resource and below it, past inherit: false", async () => {
    const ledger = await after(...['acme', 'globex', 'doc'].map((id) => grant('ann', 'viewer', id)));
    await ledger.send(place('ws', 'acme', { inherit: false }), leave('ann', 'acme'));
    expect(ledger.reach('ann')).toEqual(['globex']);
  });

  it('leaves what the subject holds above it or through a group', async () => {
    const ledger = await after(
      grant('ann', 'viewer', 'acme'),
      grant('@team', 'editor', 'doc'),
      join('ann', 'team'),
    );
    await ledger.send(leave('ann', 'ws'));
    expect(ledger.reach('ann')).toEqual(['acme', 'ws', 'doc']);
    expect(ledger.reach('ann', 'write')).toEqual(['doc']);
  });

  it('on * ends every grant of the subject, on unregistered resources too', async () => {
    const ledger = await after(
      grant('ann', 'viewer', 'doc'),
      grant('ann', 'viewer', 'stray'),
      leave('ann', '*'),
    );
    expect(ledger.holdings('ann')).toEqual(NOTHING);
  });
});

describe('access.blocked and access.unblocked', () => {
  it('deny the resource and all below it for a while, and leave the grants', async () => {
    const ledger = await after(grant('ann', 'viewer', 'acme'), block('ann', 'ws'));
    expect(ledger.reach('ann')).toEqual(['acme']);
    await ledger.send(unblock('ann', 'ws'));
    expect(ledger.reach('ann')).toEqual(['acme', 'ws', 'doc']);
  });

  it('lift only the block that they name', async () => {
    const ledger = await after(block('ann', 'ws'), unblock('ann', 'doc'), unblock('ann', 'acme'));
    expect(ledger.reason('ann', 'read', 'doc')).toBe('blocked');
  });
});

describe('the events of a principal', () => {
  const describeAnn = (properties) => event('principal.upserted', { principal: 'ann', properties });

  it('principal.upserted replaces the whole map of properties', async () => {
    const ledger = await after(describeAnn({ a: 1 }), describeAnn({ c: 3, b: 2 }));
    expect(ledger.valueOf('principal:ann', 'properties')).toBe('{"b":2,"c":3}');
  });

  it('principal.suspended denies everything, and principal.reinstated finds the grants still there', async () => {
    const ledger = await after(grant('ann', 'viewer', 'doc'), suspend('ann'));
    expect(ledger.reach('ann')).toEqual([]);
    await ledger.send(reinstate('ann'));
    expect(ledger.reach('ann')).toEqual(['doc']);
  });

  it('principal.deleted ends grants, blocks, memberships and properties, but not a suspension', async () => {
    const ledger = await after(
      grant('ann', 'viewer', 'ws'),
      block('ann', 'doc'),
      join('ann', 'team'),
      describeAnn({}),
      suspend('ann'),
    );
    await ledger.send(event('principal.deleted', { principal: 'ann' }));
    expect(ledger.holdings('ann')).toEqual({ ...NOTHING, suspended: true });
    expect(ledger.valueOf('principal:ann', 'properties')).toBeNull();
  });

  it.each([
    ['sessions.revoked', { principal: 'ann' }, { owner: 'principal:ann', kind: 'sessionCutoff' }],
    ['run.stopped', { run: 'ann' }, { owner: 'run:ann', kind: 'stop' }],
  ])('%s is kept with its latest time, and takes no grant away', async (type, data, fact) => {
    const ledger = await after(at(1, grant('ann', 'viewer', 'doc')));
    const [latest] = await ledger.send(at(3, event(type, data)), at(2, event(type, data)));
    expect(ledger.stored).toContainEqual(expect.objectContaining({ ...fact, stamp: latest?.stamp }));
    expect(ledger.reach('ann')).toEqual(['doc']);
  });
});
