import type { Verdict } from '../conditions/condition.js';

/**
 * Only YES allows. What cannot be told, as after a failed condition or on a cycle, is UNKNOWN rather than NO,
 * so that no negation turns it into an allow. In this order, `or` is the greatest and `and` the least.
 */
export type Truth = typeof NO | typeof UNKNOWN | typeof YES;

export const NO = 0;
export const UNKNOWN = 1;
export const YES = 2;

export const or = (left: Truth, right: Truth): Truth => (left > right ? left : right);
export const and = (left: Truth, right: Truth): Truth => (left < right ? left : right);
export const not = (truth: Truth): Truth => (YES - truth) as Truth;

export function truthOfVerdict({ holds, failure }: Verdict): Truth {
  if (holds) return YES;
  return failure === undefined ? NO : UNKNOWN;
}

/** It looks no further than the first YES. */
export function some<Item>(items: Iterable<Item>, truthOf: (item: Item) => Truth): Truth {
  let truth: Truth = NO;
  for (const item of items) if ((truth = or(truth, truthOf(item))) === YES) break;
  return truth;
}

export function every<Item>(items: Iterable<Item>, truthOf: (item: Item) => Truth): Truth {
  return not(some(items, (item) => not(truthOf(item))));
}
