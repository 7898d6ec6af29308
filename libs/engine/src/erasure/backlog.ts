/** The erasures that have yet to reach the whole store. They are facts, so they commit with their events and outlive a crash. */
import { type Draft, erased, type Fact, ownUpdate, SELF } from '#core';
import type { Transaction } from '../store/transaction.js';
import type { Erasure, PendingErasure } from '../pseudonyms/eraser.js';

export const BACKLOG = { owner: 'erasures', target: SELF } as const;

/** The qualifier of the fact that says until when some node is at work. */
const CLAIM = '';

const qualifierOf = ({ revision, pseudonym }: PendingErasure): string => `${revision}\t${pseudonym}`;

export function addToBacklog(transaction: Transaction, erasure: Erasure): void {
  const pending = { ...erasure, revision: transaction.draft.revision + 1, time: transaction.now() / 1000 };
  transaction.overwrite(ownUpdate('erasures', 'erasing', JSON.stringify(pending), qualifierOf(pending)));
}

/** `facts` are those of `BACKLOG`. */
export function backlogIn(facts: readonly Fact[]): { pending: PendingErasure[]; claimedUntil: number } {
  const standing = facts.filter(({ value }) => value !== null);
  return {
    pending: standing.flatMap(({ qualifier, value }) =>
      qualifier === CLAIM ? [] : (JSON.parse(String(value)) as PendingErasure),
    ),
    claimedUntil: Number(standing.find(({ qualifier }) => qualifier === CLAIM)?.value ?? 0),
  };
}

export function claimBacklog(transaction: Transaction, until: number): void {
  transaction.overwrite(ownUpdate('erasures', 'erasing', String(until), CLAIM));
}

/** It gives up the claim too. */
export async function removeFromBacklog(draft: Draft, done: readonly PendingErasure[]): Promise<void> {
  await draft.loadSlots([BACKLOG]);
  const qualifiers = [CLAIM, ...done.map(qualifierOf)];
  for (const fact of draft.inSlot(BACKLOG, 'erasing'))
    if (qualifiers.includes(fact.qualifier)) draft.put(erased(fact));
}
