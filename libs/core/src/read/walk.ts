import { EVERYONE, EVERYTHING, type PrincipalKey, type ResourceKey, type SubjectKey } from '../facts/keys.js';
import type { Grant, ResourceRecord, SubjectRecord, World } from './records.js';

/** The principal, then every group that holds it at `now`, directly or not. */
export function subjectsOf(
  world: World,
  principal: PrincipalKey,
  now: number,
): Map<SubjectKey, SubjectRecord> {
  const subjects = new Map<SubjectKey, SubjectRecord>();
  return withGroups(world, subjects.set(principal, world(principal)).set(EVERYONE, world(EVERYONE)), now);
}

/** As `subjectsOf`, without group `*` and the groups that hold the principal only through it. */
export function ownSubjectsOf(
  world: World,
  principal: PrincipalKey,
  now: number,
): Map<SubjectKey, SubjectRecord> {
  return withGroups(world, new Map([[principal, world(principal)]]), now, EVERYONE);
}

/** The subject, then every group that holds it. Group `*` is among them only if a membership says so. */
export function groupsAbove(world: World, subject: SubjectKey, now: number): Map<SubjectKey, SubjectRecord> {
  return withGroups(world, new Map([[subject, world(subject)]]), now);
}

function withGroups(
  world: World,
  subjects: Map<SubjectKey, SubjectRecord>,
  now: number,
  except?: SubjectKey,
): typeof subjects {
  // Iterating a Map visits what is added on the way, and visits it once, so a cycle is harmless.
  for (const { memberships } of subjects.values()) {
    for (const { group, stamp, expiresAt } of memberships) {
      if (now >= expiresAt || subjects.has(group) || group === except) continue;
      const record = world(group);
      if (stamp > record.deletedAt) subjects.set(group, record);
    }
  }
  return subjects;
}

export interface Path {
  /** The resource, its ancestors, and last `*`. */
  readonly steps: ReadonlyMap<ResourceKey, ResourceRecord>;
  /** False if it meets a deleted resource, an ended link or a cycle. Such a path denies everyone. */
  readonly intact: boolean;
}

/** `assumedParent` places the resource only if no event has. */
export function pathOf(world: World, resource: ResourceKey, assumedParent?: ResourceKey): Path {
  let record = world(resource);
  if (assumedParent && !record.registered && resource !== EVERYTHING) {
    record = { ...record, parent: assumedParent, linkedAt: Infinity };
  }
  const steps = new Map<ResourceKey, ResourceRecord>().set(resource, record);
  let intact = !record.deleted;
  while (record.parent !== undefined) {
    const parent: ResourceRecord = world(record.parent);
    if (steps.has(record.parent) || record.linkedAt <= parent.deletedAt) {
      intact = false;
      break;
    }
    steps.set(record.parent, parent);
    intact &&= !parent.deleted;
    record = parent;
  }
  const root = world(EVERYTHING);
  return { steps: steps.set(EVERYTHING, root), intact: intact && !root.deleted };
}

/** The steps whose grants reach the path's resource. */
export function reachOf({ steps }: Path): ResourceKey[] {
  const end = [...steps.values()].findIndex(({ inherit }) => !inherit);
  return [...steps.keys()].slice(0, end === -1 ? undefined : end + 1);
}

/** Expiry is judged here, at read time, so no cached record can prolong a grant. */
export function grantHolds(grant: Grant, on: ResourceRecord, now: number): boolean {
  return now < grant.expiresAt && grant.stamp > on.grantsEndedAt;
}
