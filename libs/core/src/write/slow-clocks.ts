/**
 * A removal's `time` is by its sender's clock, and the stamp of an untimed event by another. Within the skew that
 * the two are allowed, the times prove nothing, so the order of arrival decides.
 */
import { isRevocation, MAX_SKEW, type Stamp } from '#api';
import type { Event } from '../events/parse.js';
import { type Claim, type Fact, takesAway } from '../facts/fact.js';
import type { ResourceKey } from '../facts/keys.js';
import type { Draft } from './draft.js';
import { survivorsOf } from './rivals.js';

/** Past these, the oldest is forgotten, and its repeat takes access away again. */
const TIMES_KEPT = 32;

/** The stamp of an event that has a time. */
export async function stampTimed(
  draft: Draft,
  event: Event,
  claims: readonly Claim[],
  time: Stamp,
): Promise<Stamp> {
  const [first] = claims;
  if (!first || !isRevocation(event.type) || !isNews(event) || wasApplied(draft, first, time)) return time;
  return (await survivorsOf(draft, event, claims, time))
    .filter(({ notes, stamp }) => notes.clocked && stamp <= time + MAX_SKEW)
    .reduce((latest, { stamp }) => Math.max(latest, stamp + 1), time);
}

/** The times that a fact has to remember, as its stamp does not tell them. */
export function earlierTimes(event: Event, stamp: Stamp, replaced: Fact | undefined): Stamp[] | undefined {
  const isRaised = event.time !== undefined && event.time < stamp;
  if (!replaced && !isRaised) return undefined;
  const times = [
    ...(replaced?.notes.earlier ?? []),
    ...(replaced && (takesAway(replaced) || replaced.kind === 'parent') ? [replaced.stamp] : []),
    ...(isRaised ? [event.time] : []),
  ].filter((time) => time + MAX_SKEW >= stamp);
  return times.length > 0 ? times.slice(-TIMES_KEPT) : undefined;
}

/** The time of an export's line or of a listing says what it knew of, so whatever is newer stays. */
function isNews({ copied }: Event): boolean {
  return copied === undefined;
}

function wasApplied(draft: Draft, claim: Claim, time: Stamp): boolean {
  const facts =
    claim.kind === 'departure'
      ? draft.departuresFrom(claim.owner, claim.value as ResourceKey)
      : [draft.get(claim)];
  return facts.some(
    (fact) =>
      fact && ((fact.stamp === time && fact.value === claim.value) || fact.notes.earlier?.includes(time)),
  );
}
