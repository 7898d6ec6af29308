/** The resource tree as a write sees it. No walk up goes past the limit of depth, so a deeper tree costs no more. */
import { LIMITS } from '#api';
import { FORMER, formerQualifier, parentBy, parentsEver, parentsIn, type Walk, walk } from '../facts/eras.js';
import type { Update, Fact } from '../facts/fact.js';
import { EVERYTHING, isResourceKey, type ResourceKey } from '../facts/keys.js';
import type { Draft } from './draft.js';

/** Whether the fact at the update's address says the same, and stands. It needs nothing loaded of any other parent. */
export function isInPlace(draft: Draft, update: Update<'parent'>): boolean {
  const fact = draft.get(update);
  return fact?.value === update.value && parentBy(draft, update.owner, fact) === update.value;
}

/** The resource and its ancestors in an era. Needs its lineage loaded. */
export function above(draft: Draft, resource: ResourceKey, era = Infinity): Walk {
  return walk(resource, (key) => parentsIn(draft, key, era), { steps: LIMITS.treeDepth });
}

/** The resource, then each ancestor once, from the nearest on. */
export function upwardsFrom(draft: Draft, resource: ResourceKey): Set<ResourceKey> {
  return above(draft, resource).reached;
}

/** The resource and all that has been above it in any era. */
export function everAbove(draft: Draft, resource: ResourceKey): Walk {
  return walk(resource, (key) => parentsEver(draft, key), { steps: LIMITS.treeDepth });
}

/** True, too, if the resource lay too deep to tell. */
export function mayBeWithin(draft: Draft, resource: ResourceKey, root: ResourceKey, era = Infinity): boolean {
  if (root === EVERYTHING) return true;
  const { reached, isCut } = above(draft, resource, era);
  return isCut || reached.has(root);
}

/** `root`, and at most `resources` of those that the draft has loaded below it. */
export function below(draft: Draft, root: ResourceKey, resources: number): Walk {
  const childrenOf = function* (parent: ResourceKey): Generator<ResourceKey> {
    for (const link of draft.loaded('parent', parent))
      if (parentBy(draft, link.owner, link)) yield link.owner;
  };
  return walk(root, childrenOf, { resources });
}

/** `root` and all that the draft has loaded below it, or undefined if those are more than `limit`. */
export function loadedBelow(draft: Draft, root: ResourceKey, limit: number): Set<ResourceKey> | undefined {
  if (root === EVERYTHING) return undefined;
  const { reached, isCut } = below(draft, root, limit);
  return isCut ? undefined : reached;
}

/** Stores a fact that has won, keeping what it replaces if that is a parent, or part of a past era's tree. */
export function putKeepingHistory(draft: Draft, fact: Fact): void {
  const replaced = draft.get(fact);
  const { kind } = fact;
  if (
    fact.kind === 'parent' &&
    replaced?.kind === 'parent' &&
    replaced.value &&
    fact.value !== null &&
    fact.value !== replaced.value
  ) {
    draft.put({ ...fact, kind: 'leftParent', value: replaced.value });
  }
  const shapesTree = kind === 'parent' || (kind === 'deletion' && isResourceKey(fact.owner));
  if (!shapesTree || replaced === undefined || replaced.era === fact.era) {
    draft.put(fact);
  } else if (fact.kind === 'parent' && isInPlace(draft, fact)) {
    draft.put({ ...fact, era: replaced.era }); // The same link again: no era's tree differs.
  } else {
    draft.put({
      ...replaced,
      kind: FORMER[kind],
      qualifier: formerQualifier(replaced.era, replaced),
    } as Fact);
    draft.put(fact);
  }
}
