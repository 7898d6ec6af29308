/** A fact belongs to the source of the event that made it. A sync goes by that, and changes only its own. */
import type { Event } from '../events/parse.js';
import { DETACHED, type Fact, type FactKind, NEVER, SELF } from '../facts/fact.js';
import { suspensionsAmong } from '../read/suspension.js';
import type { Draft } from './draft.js';
import { endersOf } from './endings.js';

/** The kinds that a source is said to hold. */
export const HELD_KINDS: readonly FactKind[] = ['grant', 'membership', 'parent', 'suspension'];

export const RESTRAINTS = ['unchanged', 'superseded', 'foreign'] as const;

/** Why a sync leaves an event unapplied. */
export type Restraint = (typeof RESTRAINTS)[number];

/** Whether the fact is in force at `now`, in milliseconds. Needs its surroundings loaded. */
export function stands(draft: Draft, fact: Fact, now: number): boolean {
  const { kind, owner, value, stamp } = fact;
  if (kind === 'suspension')
    return suspensionsAmong(draft.inSlot({ owner, target: SELF }, kind)).includes(fact);
  if (value === null || value === DETACHED) return false;
  const canExpire = (kind === 'grant' || kind === 'membership') && value !== NEVER;
  return !(canExpire && Date.parse(value) <= now) && !hasEnded(draft, fact, stamp);
}

/** `event` is timed with the listing, and its surroundings are loaded. */
export function restraintOn(
  draft: Draft,
  { claims, origin, time = Infinity }: Event,
  now: number,
): Restraint | undefined {
  const found = claims.map((claim) => ({ claim, fact: draft.get(claim) }));
  const others = found.filter(
    ({ fact }) => fact && fact.source !== origin.source && stands(draft, fact, now),
  );
  // To repeat another source's grant would make it this one's, to be removed by a later sync.
  if (others.some(({ claim, fact }) => HELD_KINDS.includes(claim.kind) || claim.value !== fact?.value))
    return 'foreign';
  const differing = found.filter(({ claim, fact }) =>
    fact?.value === claim.value ? claim.value !== null && hasEnded(draft, fact, fact.stamp) : true,
  );
  if (differing.length === 0) return 'unchanged';
  return differing.some(({ fact }) => fact && fact.stamp > time) ? 'superseded' : undefined;
}

function hasEnded(draft: Draft, fact: Fact, since: number): boolean {
  return endersOf(draft, fact).some(({ stamp }) => stamp >= since);
}
