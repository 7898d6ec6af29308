/** What some subjects hold at the end of a path. Checks, lists and previews all go by these. */
import { addPowers, type Powers, type Terms } from '../conditions/condition.js';
import type { ResourceKey } from '../facts/keys.js';
import type { Grant, SubjectRecord, World } from './records.js';
import { powersOf, type Role, roleGranted, termsOf } from './roles.js';
import { grantHolds, type Path } from './walk.js';

export function isBlocked(subjects: readonly SubjectRecord[], path: Path): boolean {
  for (const { blocks } of subjects) {
    if (blocks.size === 0) continue;
    for (const [key, resource] of path.steps) {
      const blockedAt = blocks.get(key);
      if (blockedAt !== undefined && blockedAt > resource.deletedAt) return true;
    }
  }
  return false;
}

/** Whether a grant that reaches down the path gives the verb, on terms that `accepts`. Blocks are not looked at. */
export function isGranted(
  world: World,
  subjects: readonly SubjectRecord[],
  { verb, path, now }: { verb: string; path: Path; now: number },
  accepts: (terms: Terms) => boolean,
): boolean {
  return someGrant(subjects, path, now, (grant, on) => {
    const role = roleGranted(world, grant, on, path);
    const terms = role && termsOf(world, role, verb);
    return terms !== undefined && accepts(terms);
  });
}

/** Whether the verb is allowed there if every condition holds. */
export function isOpen(
  world: World,
  subjects: readonly SubjectRecord[],
  at: Parameters<typeof isGranted>[2],
): boolean {
  return !isBlocked(subjects, at.path) && isGranted(world, subjects, at, () => true);
}

export function powersAt(world: World, subjects: readonly SubjectRecord[], path: Path, now: number): Powers {
  const powers = new Map<string, Terms>();
  if (isBlocked(subjects, path)) return powers;
  const roles = new Map<string, Role>();
  someGrant(subjects, path, now, (grant, on) => {
    const role = roleGranted(world, grant, on, path);
    if (role) roles.set(role.name, role);
    return false;
  });
  for (const role of roles.values()) addPowers(powers, powersOf(world, role));
  return powers;
}

function someGrant(
  subjects: readonly SubjectRecord[],
  path: Path,
  now: number,
  test: (grant: Grant, on: ResourceKey) => boolean,
): boolean {
  if (!path.intact) return false;
  for (const { grants } of subjects) {
    if (grants.size === 0) continue;
    for (const [key, resource] of path.steps) {
      if (grants.get(key)?.some((grant) => grantHolds(grant, resource, now) && test(grant, key))) return true;
      if (!resource.inherit) break;
    }
  }
  return false;
}
