/** Bounds whom and what a change can affect. It may name too much, never too little. */
import { chunksOf, compareBytewise, LIMITS } from '#api';
import { isSameTerms, type Powers } from '../conditions/condition.js';
import { type Fact, type FactKind, SELF, SUBTREE_REVOCATION } from '../facts/fact.js';
import {
  ANYONE,
  EVERYONE,
  type GroupKey,
  idOf,
  isGroupKey,
  isPrincipalKey,
  isResourceKey,
  isRoleKey,
  isSubjectKey,
  principalKey,
  type PrincipalKey,
  type ResourceKey,
  type SubjectKey,
} from '../facts/keys.js';
import { partsHeldBy } from '../lists/held.js';
import { BATCH, batchesAfter } from '../lists/page.js';
import { groupsAbove } from '../read/groups.js';
import { pathOf } from '../read/path.js';
import type { World } from '../read/records.js';
import { powersOf, type Role, rolesNamed } from '../read/roles.js';
import { groupBy, type PresentView } from '../view.js';
import { type Both, onBoth, refuseOver, type Worlds } from './worlds.js';

export interface Reach {
  /** Only on and below these can an answer change. */
  readonly tops: Set<ResourceKey>;
  /** Those of them whose own facts change, which may affect anyone who holds something there. */
  readonly reshaped: Set<ResourceKey>;
  /** Otherwise only these, and their members, are affected. */
  readonly subjects: Set<SubjectKey>;
}

/** Facts of a subject that bear on all that it holds. */
const SWEEPING: readonly FactKind[] = ['deletion', 'suspension', 'properties'];

export async function reachOfChange(worlds: Worlds, changed: readonly Fact[], now: number): Promise<Reach> {
  const reach: Reach = { tops: new Set(), reshaped: new Set(), subjects: new Set() };
  const roles = await rolesRedefined(worlds);
  const holders = new Set<SubjectKey>();
  const hasConditions = worlds.policies.some(({ conditions }) => conditions.length > 0);
  const departures: Fact<typeof SUBTREE_REVOCATION>[] = [];
  for (const fact of changed) {
    const { owner, target, kind } = fact;
    if (isRoleKey(owner)) roles.add(idOf(owner));
    if (isResourceKey(owner)) for (const set of [reach.tops, reach.reshaped]) set.add(owner);
    if (kind === SUBTREE_REVOCATION) departures.push(fact);
    if (!isSubjectKey(owner) || (kind === 'properties' && !hasConditions)) continue;
    if (target === SELF && !SWEEPING.includes(kind)) continue;
    reach.subjects.add(owner);
    if (isResourceKey(target)) reach.tops.add(target);
    else holders.add(target === SELF ? owner : target);
    if (target === SELF && !isGroupKey(owner)) holders.add(EVERYONE);
  }

  for (const side of [0, 1] as const) {
    const above = await worlds.each(holders, (both, key) => [...groupsAbove(both[side], key, now).values()]);
    for (const { held } of await worlds.whole([...new Set(above)], side))
      for (const on of [held.grants, held.displaced, held.blocks])
        for (const key of on.keys()) reach.tops.add(key);
  }
  for (const [key, left] of groupBy(departures, ({ owner }) => owner)) {
    const roots = new Set(left.map(({ value }) => value));
    reach.subjects.add(key as SubjectKey);
    for await (const { grants } of partsHeldBy(
      worlds.view,
      await worlds.view.read((world) => world(key as SubjectKey)),
    )) {
      const isLeft = (world: World, on: ResourceKey): boolean =>
        [...pathOf(world, on).steps.keys()].some((step) => roots.has(step));
      const ended = await worlds.each(grants.keys(), (both, on) =>
        both.some((world) => isLeft(world, on)) ? [on] : [],
      );
      for (const on of ended) reach.tops.add(on);
    }
  }
  for (const some of chunksOf(roles)) {
    for await (const { owner, target } of worlds.view.index.grantsOf(some)) {
      reach.subjects.add(owner);
      refuseOver(LIMITS.previewNodes, reach.tops.add(target).size, 'resources');
      refuseOver(LIMITS.previewSubjects, reach.subjects.size, 'principals and groups');
      await worlds.view.pause();
    }
  }
  return reach;
}

/** The roles, the customers' too, that the new policy gives other verbs or terms. */
async function rolesRedefined(worlds: Worlds): Promise<Set<string>> {
  const [before, after] = worlds.policies;
  if (before === after) return new Set();
  const names = new Set([...before.roles.keys(), ...after.roles.keys()]);
  for await (const { owner } of worlds.view.index.customerRoles()) names.add(idOf(owner));
  const redefined = await worlds.each(names, (both, role) => {
    const changesHands = before.roles.has(role) !== after.roles.has(role);
    const changes = (meaning: Role): boolean => differ(onBoth(both, (world) => powersOf(world, meaning)));
    return changesHands || rolesNamed(both[0], role).some(changes) ? [role] : [];
  });
  return new Set(redefined);
}

function differ([before, after]: Both<Powers>): boolean {
  return (
    before.size !== after.size || [...before].some(([verb, terms]) => !isSameTerms(terms, after.get(verb)))
  );
}

/** The principals among and within these subjects and the holders of these resources, in order. */
export async function principalsWithin(
  { index, pause }: PresentView,
  subjects: Iterable<SubjectKey>,
  resources: Iterable<ResourceKey>,
): Promise<string[]> {
  const found = new Set(subjects);
  const add = (subject: SubjectKey): void =>
    refuseOver(LIMITS.previewSubjects, found.add(subject).size, 'principals and groups');
  for (let level = [...resources, ...[...found].filter(isGroupKey)]; level.length > 0;) {
    const groups: GroupKey[] = [];
    for (const targets of chunksOf(level)) {
      for await (const { owner } of index.holders(targets)) {
        if (isGroupKey(owner) && !found.has(owner)) groups.push(owner);
        add(owner);
        await pause();
      }
    }
    level = groups;
  }
  if (found.has(EVERYONE)) {
    const first = principalKey(ANYONE);
    add(first);
    for await (const batch of batchesAfter<PrincipalKey>(first, (after) =>
      index.principals({ after, limit: BATCH }),
    )) {
      batch.forEach(add);
      await pause();
    }
  }
  return [...found].flatMap((key) => (isPrincipalKey(key) ? idOf(key) : [])).sort(compareBytewise);
}
