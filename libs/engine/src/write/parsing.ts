import { LIMITS, SaysoError, type Stamp } from '#api';
import { type Event, parseEvent, parseEvents } from '#core';
import { giveWay } from '../runtime/give-way.js';

/** As `parseEvents`, but checks are answered meanwhile. `party` is whom it is for. */
export async function parseInSteps(input: unknown, now: Stamp, party: string): Promise<Event[]> {
  if (!Array.isArray(input) || input.length > LIMITS.eventsPerRequest) return parseEvents(input, now);
  const events: Event[] = [];
  for (const item of input) {
    if (events.length % 16 === 15) await giveWay(party);
    try {
      events.push(parseEvent(item, now));
    } catch (error) {
      throw error instanceof SaysoError ? error.at('events', events.length) : error;
    }
  }
  return events;
}
