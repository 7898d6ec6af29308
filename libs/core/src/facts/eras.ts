/**
 * The resource tree, now and in the past.
 *
 * A _subtree ending_ (`access.revoked`, or `revoke-subtree`) covers what was below a resource when it was applied, even
 * after a move, and ends grants there that arrive later too. Marking every descendant would cost as much as the tenant
 * is large. So each closes an _era_, and a link or deletion that is replaced in a later era is kept as a former one.
 * The tree of any era can then be walked again, and both a move and an ending are one fact.
 */
import { LIMITS } from '#api';
import type { Fact } from './fact.js';
import type { ResourceKey } from './keys.js';

export const FORMER = { parent: 'formerParent', deletion: 'formerDeletion' } as const;

export type ShapingKind = keyof typeof FORMER | (typeof FORMER)[keyof typeof FORMER];

export type Shaping = Pick<Fact<ShapingKind>, 'qualifier' | 'value' | 'stamp' | 'era'>;

/** The facts that give the tree its shape, as a write or a read has them. */
export interface Tree {
  own(resource: ResourceKey, kind: keyof typeof FORMER, qualifier?: string): Shaping | undefined;
  allOwn(resource: ResourceKey, kind: ShapingKind): readonly Shaping[];
}

export function formerQualifier(era: number, { qualifier }: Pick<Fact, 'qualifier'>): string {
  return `${era}${qualifier}`;
}

/** What was at the address of `current` in an era. */
function asOf(
  tree: Tree,
  resource: ResourceKey,
  kind: keyof typeof FORMER,
  current: Shaping | undefined,
  era: number,
): Shaping | undefined {
  if (current === undefined || current.era <= era) return current;
  let latest: Shaping | undefined;
  for (const former of tree.allOwn(resource, FORMER[kind])) {
    const isLater = former.era <= era && former.era > (latest?.era ?? -1);
    if (isLater && former.qualifier === formerQualifier(former.era, current)) latest = former;
  }
  return latest;
}

/** The parent that a fact gives the resource, unless a deletion or a removal has ended that. */
export function parentBy(
  tree: Tree,
  resource: ResourceKey,
  fact: Shaping,
  era = Infinity,
): ResourceKey | undefined {
  const link = asOf(tree, resource, 'parent', fact, era);
  if (!link?.value) return undefined;
  const parent = link.value;
  const ends = (owner: ResourceKey, kind: keyof typeof FORMER, qualifier?: string): boolean => {
    const ender = asOf(tree, owner, kind, tree.own(owner, kind, qualifier), era);
    return ender !== undefined && !ender.value && ender.stamp >= link.stamp;
  };
  const isRemoved = fact.qualifier === '' ? ends(resource, 'parent', parent) : ends(resource, 'deletion');
  return isRemoved || ends(parent, 'deletion') ? undefined : parent;
}

export function parentsIn(tree: Tree, resource: ResourceKey, era = Infinity): ResourceKey[] {
  const parents: ResourceKey[] = [];
  for (const fact of tree.allOwn(resource, 'parent')) {
    const parent = parentBy(tree, resource, fact, era);
    if (parent) parents.push(parent);
  }
  return parents;
}

/** The parents that it has had in any era, and perhaps more than once. */
export function parentsEver(tree: Tree, resource: ResourceKey): ResourceKey[] {
  const links = [...tree.allOwn(resource, 'parent'), ...tree.allOwn(resource, FORMER.parent)];
  return links.flatMap(({ value }) => value || []);
}

export interface Walk {
  /** The start, and then the rest from the nearest on. */
  readonly reached: Set<ResourceKey>;
  /** How many steps it took to the farthest. */
  readonly steps: number;
  /** It met a bound, with more to come. */
  readonly isCut: boolean;
}

export function walk(
  start: ResourceKey,
  next: (resource: ResourceKey) => Iterable<ResourceKey>,
  { steps: maxSteps = Infinity, resources = Infinity }: { steps?: number; resources?: number },
): Walk {
  const reached = new Set([start]);
  let [visited, levelEnd, steps] = [0, 1, 0];
  for (const resource of reached) {
    if (visited++ === levelEnd) [levelEnd, steps] = [reached.size, steps + 1];
    for (const other of next(resource)) {
      if (reached.has(other)) continue;
      if (steps === maxSteps || reached.size >= resources) return { reached, steps, isCut: true };
      reached.add(other);
    }
  }
  return { reached, steps, isCut: false };
}

/** How many keys a store goes through to find what lies above these: all, for one line of parents within the limit. */
export function lineageLimit(keys: readonly string[]): number {
  return keys.length * (LIMITS.treeDepth + 3);
}

/** `parents` are those that the facts of a load name. If this is false, some of them may have been left out. */
export function isWholeLineage(keys: readonly string[], parents: Iterable<string>): boolean {
  return new Set([...keys, ...parents]).size <= lineageLimit(keys);
}
