import type { Loss } from '#core';
import type { Transaction } from '../store/transaction.js';

/** Stands for the home that a store was taken from when an operator says that it was restored. */
export const BY_OPERATOR = 'operator';

/** Holds the store, or changes what it is held for. */
export function recordLoss(transaction: Transaction, change: Partial<Loss> = {}): void {
  const loss = { heads: [], ...transaction.feed.loss, ...change, changedAt: transaction.now() / 1000 };
  transaction.feed = { ...transaction.feed, loss };
}

/** The end of a bypass may be among what was lost. */
export function endHold(transaction: Transaction): void {
  transaction.feed = { ...transaction.feed, loss: undefined, bypassUntil: undefined };
}
