import { readerOver } from '#cache';
import {
  type BareFact,
  type Draft,
  isRead,
  isResourceKey,
  isSlotKey,
  isSubjectKey,
  LARGE,
  type Loaded,
  type Policy,
  type Reader,
  type RecordKey,
  SELF,
  type Slot,
  slotOf,
} from '#core';
import { storedPolicy } from './stored-policy.js';

/**
 * Reads records as a write has left them so far. For `known`, see `storedPolicy`.
 *
 * Invariant: it reads through the draft alone. So it sees the writes that share the commit, and a large write starts
 * again if anything that it read has changed.
 */
export async function draftReader(draft: Draft, known: Policy): Promise<Reader['read']> {
  const record = await storedPolicy(draft, known);
  const policy = { record, version: { revision: draft.revision, token: '' } };
  // A reader keeps what it has loaded, and the next event may change that.
  return (compute) =>
    readerOver(
      (keys) => load(draft, keys),
      (key) => (key === 'policy' ? policy : undefined),
    )(compute);
}

/** Every subject passes for a large one, so that only what it holds on the path is loaded under the lock. */
async function load(draft: Draft, keys: readonly RecordKey[]): Promise<Loaded> {
  const subjects = keys.filter(isSubjectKey);
  const slots = keys.filter(isSlotKey).map((key) => [key, slotOf(key)] as const);
  const others = keys.filter((key) => !isSubjectKey(key) && !isSlotKey(key));
  const own = subjects.map((owner): Slot => ({ owner, target: SELF }));
  await draft.loadSlots([...own, ...slots.map(([, slot]) => slot)]);
  const owned = [
    ...(await draft.tiesOf(subjects)).filter(({ target }) => !isResourceKey(target)),
    ...(await draft.related('owner', others)),
  ];

  const records = new Map<RecordKey, BareFact[]>(keys.map((key) => [key, isSubjectKey(key) ? [LARGE] : []]));
  for (const fact of owned.filter(isRead)) records.get(fact.owner)?.push(fact);
  for (const [key, slot] of slots) records.set(key, draft.allInSlot(slot).filter(isRead));
  return { revision: draft.revision, token: '', records };
}
