import { isRevocation, type Stamp } from '#api';
import { type Draft, type Event, type Fact, SELF, type Slot, withoutGrant } from '#core';

/** A write, from its arrival until it is answered. */
export interface Arrived {
  readonly place: number;
  readonly at: Stamp;
}

const NOT_GRANTED = 'the role was not granted, because a later removal may concern it';

const nameOf = ({ owner, target }: Slot): string => (target === SELF ? owner : `${owner}\n${target}`);

const mayGive = ({ type, data }: Event): boolean =>
  !isRevocation(type) || (type === 'role.changed' && !data.revokeOnly);

/**
 * A removal may be applied before a write that reached this node first. That write must not then give back what
 * the removal took, as an event without a time would.
 */
export class Overtaking {
  private readonly waiting = new Set<Arrived>();
  /** The place of the last removal of each slot or record, while an earlier write waits. Oldest first. */
  private readonly removed = new Map<string, number>();
  private places = 0;

  /** `leave` has to follow. */
  arrive(at: Stamp): Arrived {
    const arrived = { place: this.places++, at };
    this.waiting.add(arrived);
    return arrived;
  }

  leave(arrived: Arrived): void {
    this.waiting.delete(arrived);
    for (const [name, place] of this.removed) {
      if (place > this.firstPlace) break;
      this.removed.delete(name);
    }
  }

  /** For the events of a write that is being applied. */
  note({ place }: Arrived, events: readonly Event[]): void {
    if (place <= this.firstPlace) return;
    for (const { updates } of events.filter(({ type }) => isRevocation(type)))
      for (const name of updates.map(nameOf)) {
        const last = Math.max(place, this.removed.get(name) ?? 0);
        this.removed.delete(name);
        this.removed.set(name, last);
      }
  }

  /** An event that a later removal may concern gets the time of its arrival, and so loses to that. */
  asOfArrival(arrived: Arrived, event: Event, draft: Draft): Event {
    if (!this.concerns(arrived, event)) return event;
    // With a time, a change of role would not end a grant from a sender whose clock is ahead.
    const isAhead = ({ value, stamp, notes }: Fact): boolean =>
      value !== null && stamp > arrived.at && !notes.clocked;
    if (event.type !== 'role.changed' || !draft.inSlot(event.updates[0] as Slot, 'grant').some(isAhead))
      return { ...event, time: arrived.at };
    return withoutGrant(event, NOT_GRANTED);
  }

  concerns({ place }: Arrived, event: Event): boolean {
    if (this.removed.size === 0 || event.time !== undefined || !mayGive(event)) return false;
    return event.updates.some((update) =>
      [nameOf(update), update.owner, update.target].some((name) => (this.removed.get(name) ?? -1) > place),
    );
  }

  private get firstPlace(): number {
    return this.waiting.values().next().value?.place ?? Infinity;
  }
}
