import { EVERYONE, type PrincipalKey, type SubjectKey } from '../facts/keys.js';
import { isCurrent } from '../facts/validity.js';
import type { World } from './records.js';
import type { Membership, SubjectRecord } from './subject-record.js';

export type Subjects = Map<SubjectKey, SubjectRecord>;

/** The principal, then every group that holds it at `now`, directly or not. */
export function subjectsOf(world: World, principal: PrincipalKey, now: number): Subjects {
  const subjects: Subjects = new Map();
  return withGroups(world, subjects.set(principal, world(principal)).set(EVERYONE, world(EVERYONE)), now);
}

/** Those of them whose grants give access. The others' count only against the principal, as their blocks do. */
export function sureSubjectsOf(
  world: World,
  principal: PrincipalKey,
  now: number,
  excludeEveryone: boolean,
): Subjects {
  const subjects: Subjects = new Map([[principal, world(principal)]]);
  if (!excludeEveryone) subjects.set(EVERYONE, world(EVERYONE));
  return withGroups(world, subjects, now, ({ group, isDoubted }) => isDoubted === true || group === EVERYONE);
}

/** The subject, then every group that holds it. Group `*` is among them only if a membership says so. */
export function groupsAbove(world: World, subject: SubjectKey, now: number): Subjects {
  return withGroups(world, new Map([[subject, world(subject)]]), now);
}

function withGroups(
  world: World,
  subjects: Subjects,
  now: number,
  isLeftOut?: (membership: Membership) => boolean,
): Subjects {
  // Iterating a Map visits what is added on the way, and visits it once, so a cycle is harmless.
  for (const { memberships } of subjects.values()) {
    for (const membership of memberships) {
      const { group, stamp, validity } = membership;
      if (!isCurrent(validity, now) || subjects.has(group) || isLeftOut?.(membership)) continue;
      const record = world(group);
      if (stamp > record.deletedAt) subjects.set(group, record);
    }
  }
  return subjects;
}
