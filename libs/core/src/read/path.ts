import { LIMITS, quote, SaysoError } from '#api';
import { EVERYTHING, idOf, type ResourceKey } from '../facts/keys.js';
import type { World } from './records.js';
import { type Parent, parentsOf, type ResourceRecord } from './resource-record.js';

type Steps = Map<ResourceKey, ResourceRecord>;

/** A resource and all that is above it. */
export interface Path {
  /** The resource, its ancestors from the nearest on, and last `*`. A block on any of them counts. */
  readonly steps: ReadonlyMap<ResourceKey, ResourceRecord>;
  /** Those whose grants reach the resource. */
  readonly reach: ReadonlyMap<ResourceKey, ResourceRecord>;
  /** False if it has a cycle, or if every way up meets a deleted resource or an ended link. It then denies everyone. */
  readonly intact: boolean;
  /** More than `LIMITS.treeDepth` steps lie above it. It is then not intact, and `steps` lacks the farthest. */
  readonly isTooDeep: boolean;
  /** Whether some step has a parent by a link. */
  readonly forks: boolean;
}

/** `assumedParent` places the resource only if no event has. */
export function pathOf(world: World, resource: ResourceKey, assumedParent?: ResourceKey): Path {
  let first = world(resource);
  if (assumedParent && !first.registered && resource !== EVERYTHING) {
    first = { ...first, parent: assumedParent, linkedAt: Infinity };
  }
  // Most resources have one line of parents, which takes none of what `forkedPathOf` keeps.
  const steps: Steps = new Map();
  let reach: Steps | undefined;
  let intact = true;
  for (let key = resource, record = first; ;) {
    if (record.otherParents.length > 0) return forkedPathOf(world, resource, first);
    steps.set(key, record);
    intact &&= !record.deleted;
    if (!record.inherit) reach ??= new Map(steps);
    if (record.parent === undefined) break;
    const parent: ResourceRecord = world(record.parent);
    if (steps.has(record.parent) || record.linkedAt <= parent.deletedAt) {
      intact = false;
      break;
    }
    if (steps.size > LIMITS.treeDepth) return tooDeep(world, steps, false);
    key = record.parent;
    record = parent;
  }
  const root = world(EVERYTHING);
  steps.set(EVERYTHING, root);
  return { steps, reach: reach ?? steps, intact: intact && !root.deleted, isTooDeep: false, forks: false };
}

/** Those whose deletion has not ended the link. */
export function liveParentsOf(world: World, record: ResourceRecord): Parent[] {
  return parentsOf(record).filter(({ key, linkedAt }) => linkedAt > world(key).deletedAt);
}

function forkedPathOf(world: World, resource: ResourceKey, first: ResourceRecord): Path {
  const steps: Steps = new Map([[resource, first]]);
  const parents = new Map<ResourceKey, Parent[]>();
  const children = new Map<ResourceKey, number>();
  let [links, depth, levelEnd] = [0, 0, 1];
  for (const [key, record] of steps) {
    if (parents.size === levelEnd) [depth, levelEnd] = [depth + 1, steps.size];
    if (depth > LIMITS.treeDepth) return tooDeep(world, steps, true);
    const above = liveParentsOf(world, record);
    if ((links += above.length) > LIMITS.relationSteps) throw tooManyParents(resource);
    parents.set(key, above);
    for (const parent of above) {
      children.set(parent.key, (children.get(parent.key) ?? 0) + 1);
      if (!steps.has(parent.key)) steps.set(parent.key, world(parent.key));
    }
  }

  // Each comes after all its children, so what is on a cycle never does.
  const upwards = children.has(resource) ? [] : [resource];
  for (const key of upwards) {
    for (const parent of parents.get(key) ?? []) {
      const waiting = (children.get(parent.key) ?? 0) - 1;
      children.set(parent.key, waiting);
      if (waiting === 0) upwards.push(parent.key);
    }
  }
  const isRoot = (record: ResourceRecord): boolean => !record.parent && record.otherParents.length === 0;
  const sound = new Set<ResourceKey>();
  for (const key of upwards.toReversed()) {
    const record = steps.get(key) as ResourceRecord;
    if (!record.deleted && (isRoot(record) || parents.get(key)?.some((parent) => sound.has(parent.key))))
      sound.add(key);
  }
  const root = world(EVERYTHING);
  const intact = upwards.length === steps.size && sound.has(resource) && !root.deleted;

  const reach: Steps = new Map([[resource, first]]);
  for (const [key, record] of reach) {
    for (const parent of parents.get(key) ?? [])
      if (parent.inherit && (!intact || sound.has(parent.key))) reach.set(parent.key, world(parent.key));
    if (isRoot(record) && record.inherit) reach.set(EVERYTHING, root);
  }
  steps.delete(EVERYTHING);
  return { steps: steps.set(EVERYTHING, root), reach, intact, isTooDeep: false, forks: true };
}

function tooDeep(world: World, steps: Steps, forks: boolean): Path {
  steps.set(EVERYTHING, world(EVERYTHING));
  return { steps, reach: steps, intact: false, isTooDeep: true, forks };
}

function tooManyParents(resource: ResourceKey): SaysoError {
  const problem = `over ${LIMITS.relationSteps} links to parents lie above ${quote(idOf(resource))}`;
  return new SaysoError('too_large', problem);
}

export function isWithin(world: World, resource: ResourceKey, top: ResourceKey): boolean {
  return pathOf(world, resource).steps.has(top);
}
