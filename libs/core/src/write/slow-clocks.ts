/**
 * A removal's `time` is by its sender's clock, and the stamp of an untimed event by another. Within the skew that
 * the two are allowed, the times prove nothing, so the order of arrival decides.
 */
import { isRevocation, MAX_SKEW, type Stamp } from '#api';
import type { Event } from '../events/parse.js';
import { endsSubtree, type Fact, supersedes, takesAway, type Update } from '../facts/fact.js';
import { survivorsOf } from './conflicts.js';
import type { Draft } from './draft.js';
import { hasEnded, incumbentOf } from './endings.js';
import { hasDegrees, narrows } from './revivals.js';
import { endingsLike } from './subtree-revocations.js';

/** Past these, the oldest is forgotten, and its repeat takes access away again. */
const TIMES_KEPT = 32;

/** The stamp of a removal that has a time. */
export async function stampTimed(
  draft: Draft,
  event: Event,
  updates: readonly Update[],
  time: Stamp,
): Promise<Stamp> {
  const [first] = updates;
  if (!first || !isNews(event) || wasApplied(draft, first, time)) return time;
  return (await survivorsOf(draft, event, updates, time, { until: time + MAX_SKEW, isClocked: true }))
    .filter(({ notes, stamp }) => notes.clocked && stamp <= time + MAX_SKEW)
    .reduce((latest, { stamp }) => Math.max(latest, stamp + 1), time);
}

/**
 * The stamp of one update of an event that is stamped `stamp`. One that only narrows a fact is a removal too, whatever
 * its event's type. It is raised alone, as the rest of its event may give.
 */
export function stampOfUpdate(draft: Draft, event: Event, update: Update, stamp: Stamp): Stamp {
  const conflict = beatenBy(draft, event, update, stamp);
  return conflict && isInDoubt(event, conflict, stamp) && narrows(update, conflict)
    ? conflict.stamp + 1
    : stamp;
}

/** Whether the update has lost, though it narrows, or though it may and may have been the later. */
export function failsToNarrow(draft: Draft, event: Event, update: Update, stamp: Stamp): boolean {
  const conflict = beatenBy(draft, event, update, stamp);
  if (!conflict) return false;
  return (
    narrows(update, conflict) ||
    (hasDegrees(update) && isInDoubt(event, conflict, stamp) && !narrows(conflict, update))
  );
}

/** The fact in force that keeps out an update which is news. Revocations are left to `stampTimed`. */
function beatenBy(draft: Draft, event: Event, update: Update, stamp: Stamp): Fact | undefined {
  const fact = draft.get(update);
  if (!fact || fact.value === update.value || supersedes(update.value, stamp, fact)) return undefined;
  if (!isNews(event) || takesAway(fact) || (takesAway(update) && isRevocation(event.type))) return undefined;
  return hasEnded(draft, fact) || wasApplied(draft, update, event.time ?? stamp) ? undefined : fact;
}

function isInDoubt({ time }: Event, conflict: Fact, stamp: Stamp): boolean {
  return (time === undefined || conflict.notes.clocked === true) && conflict.stamp <= stamp + MAX_SKEW;
}

/** The times that a fact has to remember, as its stamp does not tell them. */
export function earlierTimes(event: Event, stamp: Stamp, replaced: Fact | undefined): Stamp[] | undefined {
  const isRaised = event.time !== undefined && event.time < stamp;
  if (!replaced && !isRaised) return undefined;
  const mayNarrow = (fact: Fact): boolean =>
    fact.kind === 'parent' || (hasDegrees(fact) && !fact.notes.clocked);
  const times = [
    ...(replaced?.notes.earlier ?? []),
    ...(replaced && (takesAway(replaced) || mayNarrow(replaced)) ? [replaced.stamp] : []),
    ...(isRaised ? [event.time] : []),
  ].filter((time) => time + MAX_SKEW >= stamp);
  return times.length > 0 ? times.slice(-TIMES_KEPT) : undefined;
}

/** The time of an export's line or of a listing says what it knew of, so whatever is newer stays. */
function isNews({ copied }: Event): boolean {
  return copied === undefined;
}

function wasApplied(draft: Draft, update: Update, time: Stamp): boolean {
  const facts = endsSubtree(update) ? endingsLike(draft, update) : [incumbentOf(draft, update)];
  return facts.some(
    (fact) =>
      fact && ((fact.stamp === time && fact.value === update.value) || fact.notes.earlier?.includes(time)),
  );
}
