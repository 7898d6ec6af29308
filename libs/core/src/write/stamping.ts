/**
 * The stamp of an event that has no `time`.
 *
 * A record from Kafka may be old, and the facts may have changed since by other ways. Only what takes access
 * away may be raised past such a change, or a late grant would undo a newer revocation.
 */
import { MAX_SKEW, type Stamp } from '#api';
import type { Event } from '../events/parse.js';
import type { Fact } from '../facts/fact.js';
import type { GrantFilter } from './searches.js';

export type Arrival =
  | {
      readonly via: 'request';
      readonly now: Stamp;
      readonly isPreview?: boolean;
      readonly isConfined?: boolean;
    }
  | {
      readonly via: 'feed';
      readonly partition: string;
      /** The record's timestamp. */
      readonly recorded: Stamp;
      /** Later than that of each untimed event before it in the partition. No raise is passed on through it. */
      readonly place: Stamp;
    }
  /** A dead letter, which the records behind it have overtaken. */
  | { readonly via: 'retry'; readonly recorded: Stamp };

export interface Conflicts {
  /** The facts that the event replaces, ends or may be ended by. */
  readonly touched: readonly Fact[];
  /** Those of them that bear on access and beat one of its updates, unless it is stamped later. */
  readonly opposing: readonly Fact[];
}

export function earliestStamp(arrival: Arrival): Stamp {
  if (arrival.via === 'request') return arrival.now;
  return arrival.via === 'feed' ? Math.max(arrival.recorded, arrival.place) : arrival.recorded;
}

export function stampUntimed(
  event: Event,
  arrival: Arrival,
  { touched, opposing }: Conflicts,
  isRemoval: boolean,
): Stamp {
  const after = (facts: readonly Fact[]): Stamp =>
    facts.reduce((stamp, fact) => Math.max(stamp, fact.stamp + 1), earliestStamp(arrival));
  if (arrival.via === 'request') return after(touched);
  if (isRemoval && !(arrival.via === 'retry' && alsoGives(event))) {
    const until = arrival.recorded + MAX_SKEW;
    return after(touched.filter((fact) => fact.stamp <= until || isOwn(fact, arrival)));
  }
  const isLate = opposing.some((fact) => cameSince(fact, arrival));
  return after(isLate ? [] : touched.filter((fact) => isOwn(fact, arrival)));
}

/** The grants that `stampUntimed` may raise a removal past. A raise is within the skew, and so are those after it. */
export function raisableAmong(arrival: Arrival): GrantFilter[] {
  const since = earliestStamp(arrival);
  if (arrival.via === 'request') return [{ since }];
  const near = { since, until: arrival.recorded + MAX_SKEW };
  return arrival.via === 'feed'
    ? [near, { since, until: since + 2 * MAX_SKEW, raisedIn: arrival.partition }]
    : [near];
}

/** Whether the fact is no older than the record, and not the work of an earlier one in its partition. */
export function cameSince(fact: Fact, arrival: Arrival): boolean {
  return fact.stamp >= earliestStamp(arrival) && !isOwn(fact, arrival);
}

/** What an untimed event's fact gets as `raisedIn`. `repeated` is the fact that it replaces, if that says the same. */
export function raisedIn(arrival: Arrival, stamp: Stamp, repeated: Fact | undefined): string | null {
  if (arrival.via !== 'feed' || stamp === arrival.place) return null;
  // Else a newer revocation from elsewhere would pass for the partition's own, which its grants may follow.
  return repeated && repeated.stamp >= arrival.place && !isOwn(repeated, arrival) ? null : arrival.partition;
}

function isOwn(fact: Fact, arrival: Arrival): boolean {
  return arrival.via === 'feed' && fact.raisedIn === arrival.partition;
}

function alsoGives({ type, data }: Event): boolean {
  return type === 'workspace.migrated' || (type === 'role.changed' && !data.revokeOnly);
}
