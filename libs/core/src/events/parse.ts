import { type EventBody, LIMITS, parseEach, SaysoError, type Stamp, statedText, validateEvent } from '#api';
import type { Update, Origin } from '../facts/fact.js';
import type { Copied } from '../facts/notes.js';
import { updatesOf } from './updates.js';

export type Event = EventBody & {
  readonly updates: readonly Update[];
  readonly time: Stamp | undefined;
  readonly origin: Origin;
  /** Equal for two deliveries of one event. Absent unless it has both a source and an id. */
  readonly identity: string | undefined;
  readonly copied: Copied | undefined;
  readonly warnings: readonly string[];
};

/** Takes one event, or an array of them. */
export function parseEvents(input: unknown, now: Stamp): Event[] {
  if (!Array.isArray(input)) return [parseEvent(input, now)];
  if (input.length > LIMITS.eventsPerRequest) {
    throw new SaysoError(
      'too_large',
      `events: at most ${LIMITS.eventsPerRequest} go together, not ${input.length}`,
    );
  }
  return parseEach('events', input, (item) => parseEvent(item, now));
}

export function parseEvent(input: unknown, now: Stamp): Event {
  const { envelope, body, stamp, warnings } = validateEvent(input, now);
  const { id = null, source = null, originid, time, restored, importid } = envelope;
  const [by, reason] = [statedText(envelope.by), statedText(envelope.reason)];
  return {
    type: body.type,
    data: body.data,
    updates: updatesOf(body),
    time: stamp,
    origin: { source, eventId: id ?? originid ?? null, author: (by ?? reason) ? { by, reason } : undefined },
    // Neither part can hold a control character.
    identity: source !== null && id !== null ? `${source}\n${id}` : undefined,
    copied: importid != null ? `import:${importid}` : restored && time ? 'export' : undefined,
    warnings,
  } as Event;
}
