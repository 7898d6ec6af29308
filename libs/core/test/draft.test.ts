import { expect, it } from '@jest/globals';
import { Ledger, suspend } from './ledger.js';

it('tells a fact that is absent from one that was never loaded', async () => {
  const draft = (await Ledger.after(suspend('ann'))).draft();
  const isSuspended = (id: string) => draft.own(`principal:${id}`, 'suspension') !== undefined;
  expect(() => isSuspended('ann')).toThrow('before they were loaded');
  expect(await draft.loadingOnDemand(async () => ['ann', 'bob'].map(isSuspended))).toEqual([true, false]);
});
