import { expect, it } from '@jest/globals';
import { Draft } from '../src/write/draft.js';
import { grant, Ledger, revoke, suspend } from './ledger.js';

it('tells a fact that is absent from one that was never loaded', async () => {
  const draft = (await Ledger.after(suspend('ann'))).draft();
  const isSuspended = (id: string) => draft.own(`principal:${id}`, 'suspension') !== undefined;
  expect(() => isSuspended('ann')).toThrow('before they were loaded');
  expect(await draft.loadingOnDemand(async () => ['ann', 'bob'].map(isSuspended))).toEqual([true, false]);
});

it('keeps apart the facts of one slot, by kind and by qualifier', async () => {
  const ledger = await Ledger.after(
    grant('ann', 'viewer', 'doc'),
    grant('ann', 'editor', 'doc'),
    revoke('ann', 'admin', 'doc'),
  );
  const [draft, slot] = [ledger.draft(), { owner: 'principal:ann', target: 'resource:doc' } as const];
  expect(() => draft.allInSlot(slot)).toThrow('before they were loaded');
  await draft.loadSlots([slot]);
  const qualifiersOf = (kind: 'grant' | 'roleCutoff' | 'block') =>
    draft.inSlot(slot, kind).map(({ qualifier }) => qualifier);
  expect(qualifiersOf('grant').sort()).toEqual(['admin', 'editor', 'viewer']);
  expect([qualifiersOf('roleCutoff'), qualifiersOf('block')]).toEqual([['admin'], []]);
  expect(draft.get({ ...slot, kind: 'roleCutoff', qualifier: 'viewer' })).toBeUndefined();
  expect(draft.allInSlot(slot)).toHaveLength(4);
});

it('maps many items in order, and pauses between the steps', async () => {
  let pauses = 0;
  const draft = new Draft((await Ledger.after()).draft().source, 0, 0, () => void pauses++);
  const items = Array.from({ length: 2500 }, (_, index) => index);
  expect(await draft.flatMap(items, (item) => (item % 2 ? [] : item))).toEqual(
    items.filter((item) => item % 2 === 0),
  );
  expect(pauses).toBe(2);
});
