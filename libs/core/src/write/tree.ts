/**
 * The resource tree as a write sees it, now and in the past.
 *
 * A subtree revocation (`access.revoked`) covers what was below a resource when it was applied, and has to end
 * grants there that arrive later too. Marking every descendant would cost as much as the tenant is large.
 * So each subtree revocation closes an era, and a link or deletion that is replaced in a later era is kept as a
 * former one. The tree of any era can then be walked again, and both a move and a subtree revocation stay cheap.
 */
import { BEFORE_ALL } from '#api';
import { type Update, type Fact, MARK, ownUpdate, SELF } from '../facts/fact.js';
import { EVERYTHING, isResourceKey, type RecordKey, type ResourceKey } from '../facts/keys.js';
import type { Draft } from './draft.js';

const FORMER = { parent: 'formerParent', deletion: 'formerDeletion' } as const;
const SHALLOW = 64;

function asOf(
  draft: Draft,
  resource: RecordKey,
  kind: keyof typeof FORMER,
  era: number,
): Fact<'parent' | 'deletion' | 'formerParent' | 'formerDeletion'> | undefined {
  const current = draft.own(resource, kind);
  if (current === undefined || current.era <= era) return current;
  return draft
    .inSlot({ owner: resource, target: SELF }, FORMER[kind])
    .filter((former) => former.era <= era)
    .sort((left, right) => right.era - left.era)[0];
}

/** Undefined at a root, and where the parent's deletion has ended the link. */
function parentOf(draft: Draft, resource: RecordKey, era = Infinity): ResourceKey | undefined {
  const link = asOf(draft, resource, 'parent', era);
  if (!link?.value) return undefined;
  const parent = link.value;
  return link.stamp > (asOf(draft, parent, 'deletion', era)?.stamp ?? BEFORE_ALL) ? parent : undefined;
}

/** Unlike `parentOf`, it needs nothing loaded of any other parent. */
function isChildOf(draft: Draft, resource: RecordKey, parent: string | null): boolean {
  return draft.own(resource, 'parent')?.value === parent && parentOf(draft, resource) === parent;
}

/** The resource, then each ancestor once. Needs the resource's lineage loaded. */
export function* upwardsFrom(draft: Draft, resource: ResourceKey, era = Infinity): Generator<ResourceKey> {
  const seen = new Set<ResourceKey>();
  for (let at: ResourceKey | undefined = resource; at && !seen.has(at); at = parentOf(draft, at, era)) {
    seen.add(at);
    yield at;
  }
}

/** `verdicts` holds what earlier calls found for this root and era, so that no path is walked twice. */
export function isWithin(
  draft: Draft,
  resource: ResourceKey,
  { root, era, verdicts }: { root: ResourceKey; era: number; verdicts: Map<ResourceKey, boolean> },
): boolean {
  if (root === EVERYTHING) return true;
  const walked: ResourceKey[] = [];
  let verdict: boolean | undefined;
  for (const at of upwardsFrom(draft, resource, era)) {
    verdict = at === root ? true : verdicts.get(at);
    if (verdict !== undefined) break;
    walked.push(at);
  }
  for (const at of walked) verdicts.set(at, verdict ?? false);
  return verdict ?? false;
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
    for (const { owner } of draft.loaded('parent', parent)) if (parentOf(draft, owner)) yield owner;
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

export async function makesCycle(draft: Draft, resource: RecordKey, parent: ResourceKey): Promise<boolean> {
  if (isChildOf(draft, resource, parent)) return false;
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
  } else if (kind === 'parent' && isChildOf(draft, fact.owner, fact.value)) {
    draft.put({ ...fact, era: replaced.era }); // The same link again: no era's tree differs.
  } else {
    draft.put({ ...replaced, kind: FORMER[kind], qualifier: String(replaced.era) } as Fact);
    draft.put(fact);
  }
}

/** A cutoff for the grants on each resource below `root`. */
export async function cutoffsBelow(draft: Draft, root: ResourceKey): Promise<Update[]> {
  const reached = new Set([root]);
  for (let level = [root]; level.length > 0;) {
    const children = (await draft.related('parent', level)).map((link) => link.owner);
    level = children.filter((child) => !reached.has(child) && parentOf(draft, child) !== undefined);
    await draft.loadSlots(level.map((owner) => ({ owner, target: SELF })));
    for (const child of level) reached.add(child);
  }
  reached.delete(root);
  return Array.from(reached, (resource) => ownUpdate(resource, 'grantCutoff', MARK));
}
