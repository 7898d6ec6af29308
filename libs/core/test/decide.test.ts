import { describe, expect, it } from '@jest/globals';
import { explain } from '#core';
import { at, block, grant, join, Ledger, move, NOW, place, remove, suspend, TREE } from './ledger.js';

const after = (...events: object[]) => Ledger.after(...TREE, ...events);

it('the reason is the first that applies', async () => {
  const ledger = await after();
  const reasons = [ledger.reason('ann', 'read', 'doc')];
  for (const next of [grant('ann', 'viewer', 'doc'), block('ann', 'doc'), suspend('ann')]) {
    await ledger.send(next);
    reasons.push(ledger.reason('ann', 'read', 'doc'));
  }
  reasons.push(ledger.reason('ann', 'fly', 'doc'));
  expect(reasons).toEqual([
    'originator_not_entitled',
    'granted',
    'blocked',
    'principal_suspended',
    'unknown_verb',
  ]);
});

it("a delegation's reasons come before the principal's own, and outlast their deletion", async () => {
  const ledger = await after(
    ...['ann', 'agent'].map((id) => suspend(id)),
    { type: 'run.stopped', data: { run: 'run' } },
    { type: 'sessions.revoked', data: { principal: 'ann' } },
    { type: 'principal.deleted', data: { principal: 'ann' } },
  );
  const delegation = { actor: 'agent', scopes: [], run: 'run', issuedAt: 0 };
  const reasons = [ledger.reason('ann', 'fly', 'doc', { delegation })];
  for (const repair of [
    {},
    { scopes: ['read'] },
    { actor: 'other' },
    { run: null },
    { issuedAt: Infinity },
  ]) {
    reasons.push(ledger.reason('ann', 'read', 'doc', { delegation: Object.assign(delegation, repair) }));
  }
  expect(reasons).toEqual([
    'unknown_verb',
    'scope_missing',
    'actor_suspended',
    'run_stopped',
    'session_revoked',
    'principal_suspended',
  ]);
});

describe('ids', () => {
  it('are case-sensitive', async () => {
    const ledger = await after(grant('ann', 'viewer', 'doc'));
    expect(ledger.reach('Ann')).toEqual([]);
    expect(ledger.reason('ann', 'read', 'Doc')).toBe('originator_not_entitled');
    expect(ledger.reason('ann', 'Read', 'doc')).toBe('unknown_verb');
  });

  it('of principals and groups are separate', async () => {
    const ledger = await after(
      grant('@team', 'viewer', 'doc'),
      grant('all', 'viewer', 'ws'),
      join('ann', 'all'),
    );
    expect([...ledger.reach('team'), ...ledger.reach('ann')]).toEqual([]);
  });

  it('give a principal named * nothing special', async () => {
    expect((await after(grant('*', 'viewer', 'doc'))).reach('ann')).toEqual([]);
  });
});

describe('resources', () => {
  it('* stands above all, registered or not', async () => {
    const ledger = await after(grant('ann', 'viewer', '*'));
    expect(ledger.reach('ann')).toHaveLength(4);
    expect(ledger.reason('ann', 'read', 'never-named')).toBe('granted');
  });

  it('inherit: false stops grants from above, even from *, and lets its own pass down', async () => {
    const ledger = await after(
      grant('ann', 'viewer', '*'),
      grant('bob', 'viewer', 'ws'),
      place('ws', 'acme', { inherit: false }),
    );
    expect(ledger.reach('ann')).toEqual(['acme', 'globex']);
    expect(ledger.reach('bob')).toEqual(['ws', 'doc']);
  });

  it('all that is on or below a cycle denies everyone, until a move opens it', async () => {
    const ledger = await after(
      grant('ann', 'viewer', '*'),
      grant('ann', 'viewer', 'doc'),
      at(1, move('acme', 'ws')),
    );
    expect(ledger.reach('ann')).toEqual(['globex']);
    await ledger.send(move('ws', 'globex'));
    expect(ledger.reach('ann')).toHaveLength(4);
  });

  it("a check's parent places a resource that was never registered, and no other", async () => {
    const ledger = await after(grant('ann', 'viewer', 'acme'), remove('gone'));
    const placed = (resource) => ledger.reason('ann', 'read', resource, { parent: 'ws' });
    expect(placed('draft')).toBe('granted');
    expect(new Set(['globex', 'gone', '*'].map(placed))).toEqual(new Set(['originator_not_entitled']));
  });
});

describe('groups', () => {
  it('may form a cycle', async () => {
    const ledger = await after(
      join('ann', 'a'),
      join('@a', 'b'),
      join('@b', 'a'),
      grant('@b', 'viewer', 'doc'),
    );
    expect(ledger.reach('ann')).toEqual(['doc']);
  });

  it('* holds every principal, and can be a subgroup', async () => {
    const ledger = await after(
      grant('@*', 'viewer', 'globex'),
      join('@*', 'all'),
      grant('@all', 'viewer', 'doc'),
    );
    expect(ledger.reach('never-named')).toEqual(['globex', 'doc']);
  });
});

describe('a check that excludes everyone', () => {
  const [asked, now] = [{ principal: 'ann', verb: 'read', excludeEveryone: true }, NOW / 1000];
  const world = () =>
    after(
      ...[grant('@*', 'viewer', 'globex'), join('@*', 'all'), grant('@all', 'viewer', 'acme')],
      ...[join('ann', 'team'), grant('@team', 'viewer', 'ws'), block('@all', 'doc')],
    );

  it('keeps own grants and the blocks of group *, and none of its grants', async () => {
    const ledger = await world();
    expect(['globex', 'acme', 'ws', 'doc'].map((id) => ledger.reason('ann', 'read', id, asked))).toEqual([
      'originator_not_entitled',
      'originator_not_entitled',
      'granted',
      'blocked',
    ]);
  });

  it('is explained by a grant that counts', async () => {
    const ledger = await world();
    const { nearMisses } = await explain(ledger, { ...asked, resource: 'acme' }, now);
    expect(nearMisses).toMatchObject([{ kind: 'everyone_excluded', grant: { group: 'all' } }]);
    await ledger.send(join('@team', 'unit'), join('@unit', 'all'));
    const { memberships } = await explain(ledger, { ...asked, resource: 'acme' }, now);
    expect(memberships.map(({ group }) => group)).toEqual(['team', 'unit', 'all']);
  });
});

describe('grants', () => {
  it('hold until the millisecond of their expiry', async () => {
    const expiresAt = '2040-01-01T00:00:00Z';
    const ledger = await after(grant('ann', 'viewer', 'doc', { expiresAt }));
    expect(ledger.reason('ann', 'read', 'doc', { now: Date.parse(expiresAt) - 1 })).toBe('granted');
    expect(ledger.reason('ann', 'read', 'doc', { now: Date.parse(expiresAt) })).toBe(
      'originator_not_entitled',
    );
  });

  it('of a role that nothing defines give nothing', async () => {
    expect((await after(at(1, grant('ann', 'owner', '*')))).reach('ann')).toEqual([]);
  });
});

describe('a block', () => {
  it('on a group beats a nearer grant to its member, and inherit does not stop it', async () => {
    const ledger = await after(block('@team', 'acme'), join('ann', 'team'), grant('ann', 'editor', 'doc'));
    await ledger.send(place('ws', 'acme', { inherit: false }));
    expect(ledger.reason('ann', 'write', 'doc')).toBe('blocked');
  });
});

it('a snapshot holds all that reaches the principal, in order, and does not list group *', async () => {
  const ledger = await after(
    join('ann', 'team'),
    join('@team', 'all'),
    grant('@*', 'viewer', 'globex'),
    block('@all', 'doc'),
  );
  await ledger.send(grant('ann', 'editor', 'acme', { expiresAt: '2040-01-01T00:00:00Z' }));
  expect(ledger.holdings('ann')).toEqual({
    suspended: false,
    groups: ['all', 'team'],
    grants: [
      { role: 'editor', resource: 'acme', verbs: ['read', 'write'], expiresAt: '2040-01-01T00:00:00.000Z' },
      { role: 'viewer', resource: 'globex', verbs: ['read'], group: '*' },
    ],
    blocks: [{ resource: 'doc', group: 'all' }],
  });
});
