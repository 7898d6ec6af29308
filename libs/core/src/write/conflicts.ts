/** The stored facts that an event's updates compete with. */
import { MAX_SKEW, type Stamp } from '#api';
import type { Event } from '../events/parse.js';
import {
  canExpire,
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

export interface Conflicts {
  /** The facts that the event replaces, ends or may be ended by. */
  readonly touched: readonly Fact[];
  /** Those of them that bear on access and beat one of its updates, unless it is stamped later. */
  readonly opposing: readonly Fact[];
}

/** It may leave out those from before `since`. */
export async function conflictsOf(
  draft: Draft,
  updates: readonly Update[],
  subtreeRevocations: readonly Fact[],
  since: Stamp,
): Promise<Conflicts> {
  const enders = updates.flatMap((update) => endersOf(draft, update)).concat(subtreeRevocations);
  const ended = await endedBy(draft, updates, since);
  return {
    touched: updates.flatMap((update) => draft.get(update) ?? []).concat(enders, ended),
    opposing: updates
      .flatMap((update) => contrary(draft, update))
      .filter(({ kind, value }) => value === null || (kind !== 'type' && kind !== 'properties'))
      .concat(enders),
  };
}

/** What has revoked, shortened or ended such a grant, other than a change to a role that has all its verbs. */
export function removalsOf(
  draft: Draft,
  grant: Update,
  subtreeRevocations: readonly Fact[],
  policy: Policy,
): Fact[] {
  const isPromotion = ({ kind, qualifier }: Fact): boolean =>
    kind === 'soleRole' && covers(policy, qualifier, roleOf(grant));
  return [
    ...contrary(draft, grant).filter((fact) => !supersedes(grant.value, fact.stamp, fact)),
    ...endersOf(draft, grant).filter((fact) => !isPromotion(fact)),
    ...subtreeRevocations,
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
): Promise<Fact[]> {
  const taking = updates.filter((update) => takesAway(update) || event.type === 'workspace.migrated');
  const holds = taking.filter(({ value }) => value === SUSPENDED);
  const spared = await endedBy(draft, taking, stamp + 1);
  const newer = [
    ...spared.filter((fact) => canExpire(fact) || fact.kind === 'parent' || fact.kind === 'definition'),
    ...taking.flatMap((update) => contrary(draft, update)),
    ...holds.flatMap((hold) => endersOf(draft, hold).filter(liftsAllSuspensions)),
  ].filter((fact) => fact.stamp > stamp && !takesAway(fact));
  await loadSurroundings(draft, newer);
  return newer.filter((fact) => !hasEnded(draft, fact));
}

/** The raised facts that these updates repeat, but too early to replace them. */
export function raisedRepeats(draft: Draft, updates: readonly Update[], stamp: Stamp): Fact[] {
  return updates.flatMap((update) => {
    const fact = draft.get(update);
    const isRepeated = fact?.raisedIn && fact.value === update.value;
    return isRepeated && stamp <= fact.stamp && fact.stamp <= stamp + MAX_SKEW ? fact : [];
  });
}

function contrary(draft: Draft, update: Update): Fact[] {
  const incumbent = draft.get(update);
  return incumbent && incumbent.value !== update.value ? [incumbent] : [];
}
