/**
 * The resource tree as a write sees it, now and in the past.
 *
 * A subtree revocation (`access.revoked`) covers what was below a resource when it was applied, and has to end
 * grants there that arrive later too. Marking every descendant would cost as much as the tenant is large.
 * So each subtree revocation closes an era, and a link or deletion that is replaced in a later era is kept as a
 * former one. The tree of any era can then be walked again, and both a move and a subtree revocation stay cheap.
 */
import { type Update, type Fact, MARK, ownUpdate, SELF } from '../facts/fact.js';
import { EVERYTHING, isResourceKey, type RecordKey, type ResourceKey } from '../facts/keys.js';
import type { Draft } from './draft.js';

const FORMER = { parent: 'formerParent', deletion: 'formerDeletion' } as const;
const SHALLOW = 64;

type Shaping = Fact<'parent' | 'deletion' | 'formerParent' | 'formerDeletion'>;

/** What was at the address of `current` in an era. */
function asOf(
  draft: Draft,
  current: Fact<'parent' | 'deletion'> | undefined,
  era: number,
): Shaping | undefined {
  if (current === undefined || current.era <= era) return current;
  return draft
    .inSlot(current, FORMER[current.kind])
    .filter((former) => former.era <= era && former.qualifier === formerQualifier(former.era, current))
    .sort((left, right) => right.era - left.era)[0];
}

function formerQualifier(era: number, { qualifier }: Fact): string {
  return `${era}${qualifier}`;
}

/** The parent that a fact gives its owner, unless a deletion or a removal has ended that. */
function parentBy(draft: Draft, fact: Fact<'parent'> | undefined, era = Infinity): ResourceKey | undefined {
  const link = asOf(draft, fact, era);
  if (!fact || !link?.value) return undefined;
  const parent = link.value;
  const other =
    fact.qualifier === '' ? draft.own(fact.owner, 'parent', parent) : draft.own(fact.owner, 'deletion');
  const enders = [draft.own(parent, 'deletion'), other].map((ender) => asOf(draft, ender, era));
  return enders.some((ender) => ender && !ender.value && ender.stamp >= link.stamp) ? undefined : parent;
}

function parentsOf(draft: Draft, resource: RecordKey, era = Infinity): ResourceKey[] {
  return draft.allOwn(resource, 'parent').flatMap((fact) => parentBy(draft, fact, era) ?? []);
}

/** Whether the fact at the update's address says the same, and stands. It needs nothing loaded of any other parent. */
function isInPlace(draft: Draft, update: Update<'parent'>): boolean {
  const fact = draft.get(update);
  return fact?.value === update.value && parentBy(draft, fact) === update.value;
}

/** The resource, then each ancestor once, from the nearest on. Needs the resource's lineage loaded. */
export function* upwardsFrom(draft: Draft, resource: ResourceKey): Generator<ResourceKey> {
  const found = new Set([resource]);
  for (const at of found) {
    yield at;
    for (const parent of parentsOf(draft, at)) found.add(parent);
  }
}

/** `verdicts` holds what earlier calls found for this root and era, so that no path is walked twice. */
export function isWithin(
  draft: Draft,
  resource: ResourceKey,
  { root, era, verdicts }: { root: ResourceKey; era: number; verdicts: Map<ResourceKey, boolean> },
): boolean {
  if (root === EVERYTHING) return true;
  const reachedFrom = new Map<ResourceKey, ResourceKey | undefined>([[resource, undefined]]);
  for (const at of reachedFrom.keys()) {
    if (at === root || verdicts.get(at)) {
      for (let below = reachedFrom.get(at); below; below = reachedFrom.get(below)) verdicts.set(below, true);
      return true;
    }
    for (const parent of verdicts.has(at) ? [] : parentsOf(draft, at, era))
      if (!reachedFrom.has(parent)) reachedFrom.set(parent, at);
  }
  for (const at of reachedFrom.keys()) verdicts.set(at, false);
  return false;
}

/** The resource and all that has been above it in any era, or undefined if those are more than `limit`. */
export function everAbove(draft: Draft, resource: ResourceKey, limit: number): Set<ResourceKey> | undefined {
  return reachable(resource, limit, function* (owner) {
    for (const kind of ['parent', FORMER.parent] as const) {
      for (const { value } of draft.inSlot({ owner, target: SELF }, kind)) if (value) yield value;
    }
  });
}

/** `root` and all that the draft has loaded below it, or undefined if those are more than `limit`. */
export function loadedBelow(draft: Draft, root: ResourceKey, limit: number): Set<ResourceKey> | undefined {
  if (root === EVERYTHING) return undefined;
  return reachable(root, limit, function* (parent) {
    for (const link of draft.loaded('parent', parent)) if (parentBy(draft, link)) yield link.owner;
  });
}

function reachable(
  start: ResourceKey,
  limit: number,
  stepsFrom: (resource: ResourceKey) => Iterable<ResourceKey>,
): Set<ResourceKey> | undefined {
  const reached = new Set([start]);
  for (const resource of reached) {
    for (const next of stepsFrom(resource)) if (reached.add(next).size > limit) return undefined;
  }
  return reached;
}

export async function makesCycle(draft: Draft, link: Update<'parent'>): Promise<boolean> {
  const { owner: resource, value: parent } = link;
  if (!parent || isInPlace(draft, link)) return false;
  let depth = 0;
  for (const ancestor of upwardsFrom(draft, parent)) {
    if (ancestor === resource) return true;
    // A leaf is nobody's ancestor. Without this, building a deep chain would take quadratic time.
    if (++depth === SHALLOW && (await draft.related('parent', [resource])).length === 0) return false;
  }
  return false;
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

/** A cutoff for the grants on each resource below `root`. */
export async function cutoffsBelow(draft: Draft, root: ResourceKey): Promise<Update[]> {
  const reached = new Set([root]);
  for (let level = [root]; level.length > 0;) {
    const links = (await draft.related('parent', level)).filter(({ owner }) => !reached.has(owner));
    await draft.loadSlots(links);
    level = [...new Set(links.flatMap((link) => (parentBy(draft, link) ? link.owner : [])))];
    for (const child of level) reached.add(child);
  }
  reached.delete(root);
  return Array.from(reached, (resource) => ownUpdate(resource, 'grantCutoff', MARK));
}
