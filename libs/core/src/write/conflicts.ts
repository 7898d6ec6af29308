/** The stored facts that an event's updates compete with. */
import { MAX_SKEW, type Stamp } from '#api';
import type { Event } from '../events/parse.js';
import {
  canExpire,
  endsSubtree,
  type SubtreeEnding,
  type Update,
  type Fact,
  roleOf,
  supersedes,
  SUSPENDED,
  takesAway,
} from '../facts/fact.js';
import type { Policy } from '../policy.js';
import { liftsAllSuspensions } from '../read/suspension.js';
import type { Draft } from './draft.js';
import { endedBy, endersOf, hasEnded, loadSurroundings } from './endings.js';
import { grantSearchOf } from './grants-within.js';
import type { GrantFilter } from './searches.js';
import { type Arrival, type Conflicts, earliestStamp, raisableAmong } from './stamping.js';

/** It may leave out those that `stampUntimed` would not be raised past. */
export async function conflictsOf(
  draft: Draft,
  updates: readonly Update[],
  arrival: Arrival,
): Promise<Conflicts> {
  const touched = await endedBy(draft, updates, earliestStamp(arrival));
  const opposing: Fact[] = [];
  await draft.each(updates, (update) => {
    const [incumbent, enders] = [draft.get(update), endersOf(draft, update)];
    touched.push(...enders);
    opposing.push(...enders);
    if (!incumbent) return;
    touched.push(incumbent);
    const { kind, value } = incumbent;
    if (value !== update.value && (value === null || (kind !== 'type' && kind !== 'properties')))
      opposing.push(incumbent);
  });
  for (const ending of updates.filter(endsSubtree)) {
    for (const filter of raisableAmong(arrival))
      for (const grant of (await grantSearchOf(draft).within(ending, filter)).grants) touched.push(grant);
  }
  return { touched, opposing };
}

/** What has revoked, shortened or ended such a grant, other than a change to a role that has all its verbs. */
export function removalsOf(draft: Draft, grant: Update, policy: Policy): Fact[] {
  const isPromotion = ({ kind, qualifier }: Fact): boolean =>
    kind === 'soleRole' && covers(policy, qualifier, roleOf(grant));
  return [
    ...contrary(draft, grant).filter((fact) => !supersedes(grant.value, fact.stamp, fact)),
    ...endersOf(draft, grant).filter((fact) => !isPromotion(fact)),
  ];
}

/** Whether the policy gives `wider` all the verbs of `role`, without conditions. */
export function covers(
  { roles, rolesIncluding, document: { rules, requires } }: Policy,
  wider: string,
  role: string,
): boolean {
  const powers = roles.get(role);
  // A rule may name the role itself.
  if (rules ?? requires) return rolesIncluding(role).has(wider);
  return !!powers && [...powers.keys()].every((verb) => roles.get(wider)?.get(verb) === 'always');
}

/** The facts in force that give what a removal is meant to take away, and are too new for it at `stamp`. */
export async function survivorsOf(
  draft: Draft,
  event: Event,
  updates: readonly Update[],
  stamp: Stamp,
  /** It may leave out the grants that do not pass this. */
  filter: Omit<GrantFilter, 'since'> = {},
): Promise<Fact[]> {
  const taking = updates.filter((update) => takesAway(update) || event.type === 'workspace.migrated');
  const holds = taking.filter(({ value }) => value === SUSPENDED);
  const spared = await endedBy(draft, taking, stamp + 1);
  const newer = [
    ...spared.filter((fact) => canExpire(fact) || fact.kind === 'parent' || fact.kind === 'definition'),
    ...(await draft.flatMap(taking, (update) => contrary(draft, update))),
    ...holds.flatMap((hold) => endersOf(draft, hold).filter(liftsAllSuspensions)),
  ].filter((fact) => fact.stamp > stamp && !takesAway(fact));
  await loadSurroundings(draft, newer);
  const survivors = newer.filter((fact) => !hasEnded(draft, fact));
  const [ending] = updates.filter(endsSubtree);
  return ending
    ? survivors.concat(await standingWithin(draft, ending, { ...filter, since: stamp + 1 }))
    : survivors;
}

/** The grants in the ending's subtree that nothing has ended yet. It may give too many, and then not all. */
export async function standingWithin(
  draft: Draft,
  ending: Update<SubtreeEnding>,
  filter: GrantFilter,
): Promise<Fact[]> {
  const { grants, isExact } = await grantSearchOf(draft).within(ending, filter);
  if (!isExact) return grants;
  await loadSurroundings(draft, grants);
  return grants.filter((grant) => !hasEnded(draft, grant));
}

/** The raised fact that an update repeats, but too early to replace it. */
export function raisedRepeat(draft: Draft, update: Update, stamp: Stamp): Fact | undefined {
  const fact = draft.get(update);
  const isRepeated = fact?.raisedIn && fact.value === update.value;
  return isRepeated && stamp <= fact.stamp && fact.stamp <= stamp + MAX_SKEW ? fact : undefined;
}

function contrary(draft: Draft, update: Update): Fact[] {
  const incumbent = draft.get(update);
  return incumbent && incumbent.value !== update.value ? [incumbent] : [];
}
