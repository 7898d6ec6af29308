import { principalKey, type ResourceKey, resourceKey, roleKey, type SubjectKey } from '../facts/keys.js';
import { append } from '../read/bare-fact.js';
import { chainOf, limitsOf } from '../read/delegation.js';
import { groupsAbove, subjectsOf } from '../read/groups.js';
import { grantsOn, type Held } from '../read/held.js';
import { heldOn, type World } from '../read/records.js';
import { leavesTree } from '../read/relations-record.js';
import { mayGive } from '../read/roles.js';
import { type Dependencies, exclusionsOf, readBy } from '../rules/dependencies.js';
import { readEach, type Reader, type View } from '../view.js';
import type { Candidates } from './candidates.js';
import type { RowQuestion } from './row-checks.js';

/** All that sets one principal's checks of one verb apart, wherever they are. */
export interface Asker {
  /** Of the principal, the agents and their groups. */
  readonly holdings: ReadonlyMap<SubjectKey, Held>;
  /** Those of them that have a grant or a block on a resource. */
  readonly holdersOn: ReadonlyMap<ResourceKey, readonly SubjectKey[]>;
  /** Where else a check may come out otherwise than next door: a task's limits, a customer's role, a departure. */
  readonly landmarks: ReadonlySet<ResourceKey>;
  /** Nothing is allowed that does not lie downstream of one of these. */
  readonly roots: ReadonlySet<ResourceKey>;
  readonly reads: Dependencies;
  /** Whether anything but one line of parents can lead to a row. */
  readonly isRelational: boolean;
  readonly hasNegation: boolean;
  /** An exclusion follows links or holders, and so may be undecided on a row that nothing of the principal's leads to. */
  readonly isOpenToAnyRelation: boolean;
}

/** `named` are the resources that the question itself singles out. */
export async function askerOf(
  view: View,
  candidates: Candidates,
  { principal, verb, type, delegation }: RowQuestion,
  named: readonly ResourceKey[],
  now: number,
): Promise<Asker> {
  const subjects = await view.read((world) => [
    ...subjectsOf(world, principalKey(principal), now).values(),
    ...(delegation ? chainOf(delegation) : []).flatMap((agent) => [
      ...groupsAbove(world, principalKey(agent), now).values(),
    ]),
  ]);
  const [holdings, holdersOn] = [new Map<SubjectKey, Held>(), new Map<ResourceKey, SubjectKey[]>()];
  const placesOfRole = new Map<string, ResourceKey[]>();
  for (const key of new Set(subjects.map((subject) => subject.key))) {
    const held = await candidates.heldBy(key, now);
    holdings.set(key, held);
    for (const on of new Set([...held.grants.keys(), ...held.displaced.keys(), ...held.blocks.keys()]))
      append(holdersOn, on, key);
    for (const [on, grants] of [...held.grants, ...held.displaced])
      for (const { role } of grants) append(placesOfRole, role, on);
  }

  return view.read((world) => {
    const [policy, relations] = [world('policy'), world('relations')];
    // A tenant's requirement is the same for all its rows, so it leads to none of them.
    const requirements = new Map([...policy.requirements].filter(([each]) => each === type));
    const reads = readBy({ ...policy, requirements }, relations, verb);
    const exclusions = exclusionsOf(policy, relations);
    const hasExclusions = exclusions.holdings.length + exclusions.links.size > 0;
    const isRead = (name: string): boolean => mayGive(world, name, reads.holdings);
    const isRelational = reads.links.size > 0 || leavesTree(relations);
    const roles = [...placesOfRole.keys()];
    return {
      ...{ holdings, holdersOn, reads, isRelational },
      landmarks: new Set([
        ...named,
        ...limitsOf(world, delegation).flatMap((limits) => [...(limits.get(verb) ?? [])]),
        ...subjects.flatMap(({ departures }) => [...departures.keys()] as ResourceKey[]),
        ...roles.flatMap((role) => placesOf(world, role)),
      ]),
      roots: new Set([
        ...roles.filter(isRead).flatMap((role) => placesOfRole.get(role) ?? []),
        ...(isRelational ? [resourceKey(principal)] : []),
      ]),
      hasNegation: hasExclusions || policy.approvals.has(verb),
      isOpenToAnyRelation: hasExclusions && (exclusions.followed.size > 0 || relations.holders.length > 0),
    };
  });
}

/** Where a customer's role is defined, or was deleted. */
function placesOf(world: World, role: string): ResourceKey[] {
  const { definitions, deletedUnder } = world(roleKey(role));
  return [...definitions.keys(), ...deletedUnder.keys()];
}

/** Likewise for the roles that are granted to holders on these, which the principal may be among. */
export function placesOfSharedRoles(view: Reader, resources: readonly ResourceKey[]): Promise<ResourceKey[]> {
  const rolesOn = (world: World, on: ResourceKey): string[] =>
    world(on).shares.flatMap(({ subject }) =>
      grantsOn(heldOn(world, world(subject), on), on, true).map(({ role }) => role),
    );
  return readEach(view, resources, rolesOn).then((roles) => readEach(view, new Set(roles), placesOf));
}
