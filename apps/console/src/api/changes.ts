import type { Change, ChangeEvent } from '#client';
import { hasCode } from './http.js';
import { watch } from './watch.js';

export interface LoggedEvent extends ChangeEvent {
  id?: string;
  revision: string;
}

/** The events between two revisions, and why some are missing, if any are. */
export interface Stretch {
  events: LoggedEvent[];
  gap?: 'pruned' | 'too_long';
}

const MOST = { events: 50_000, revisions: 20_000 };

export const eventsOf = ({ events, revision }: Change): LoggedEvent[] =>
  events.map((event) => ({ ...event, revision }));

/** What took effect after one revision, up to and including another. */
export async function eventsBetween(after: string, upTo: string, signal: AbortSignal): Promise<Stretch> {
  const events: LoggedEvent[] = [];
  if (Number(upTo) <= Number(after)) return { events };
  try {
    for await (const message of watch(after, signal)) {
      if (message.type !== 'change') continue;
      for (const event of eventsOf(message)) events.push(event);
      if (message.revision === upTo) return { events };
      if (events.length >= MOST.events || Number(message.revision) - Number(after) >= MOST.revisions) break;
    }
    return { events, gap: 'too_long' };
  } catch (error) {
    if (hasCode(error, 'revision_gone')) return { events, gap: 'pruned' };
    throw error;
  }
}
