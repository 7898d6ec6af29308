/** What some subjects hold on a path, by their own grants and blocks. */
import { addPowers, type Powers, type Terms } from '../conditions/condition.js';
import { isCurrent } from '../facts/validity.js';
import { isCutOff } from './cutoffs.js';
import type { Path } from './path.js';
import { heldOn, type World } from './records.js';
import { powersOf, type Role, roleGranted, termsOf } from './roles.js';
import type { SubjectRecord } from './subject-record.js';

export function isBlocked(world: World, subjects: Iterable<SubjectRecord>, path: Path): boolean {
  for (const subject of subjects) {
    if (subject.held?.blocks.size === 0) continue;
    for (const [key, resource] of path.steps) {
      const blockedAt = heldOn(world, subject, key).blocks.get(key);
      if (blockedAt !== undefined && blockedAt > resource.deletedAt) return true;
    }
  }
  return false;
}

/** Whether a role gives the verb there, if every condition holds. */
export function isOpen(
  world: World,
  subjects: readonly SubjectRecord[],
  { verb, path, now }: { verb: string; path: Path; now: number },
): boolean {
  return rolesAt(world, subjects, path, now).some((role) => termsOf(world, role, verb));
}

/** What roles give there, if the conditions of their grants hold. */
export function powersAt(world: World, subjects: readonly SubjectRecord[], path: Path, now: number): Powers {
  const powers = new Map<string, Terms>();
  for (const role of rolesAt(world, subjects, path, now)) addPowers(powers, powersOf(world, role));
  return powers;
}

function rolesAt(world: World, subjects: readonly SubjectRecord[], path: Path, now: number): Role[] {
  if (!path.intact || isBlocked(world, subjects, path)) return [];
  const { namedConditions } = world('policy');
  const roles = new Map<unknown, Role>();
  for (const subject of subjects) {
    if (subject.held?.grants.size === 0) continue;
    for (const on of path.reach.keys()) {
      for (const grant of heldOn(world, subject, on).grants.get(on) ?? []) {
        const { condition } = grant.validity;
        if (!isCurrent(grant.validity, now) || isCutOff(world, grant, on)) continue;
        const role =
          (!condition || namedConditions.has(condition.name)) && roleGranted(world, grant, on, path);
        if (role) roles.set(role.definition ?? role.name, role);
      }
    }
  }
  return [...roles.values()];
}
