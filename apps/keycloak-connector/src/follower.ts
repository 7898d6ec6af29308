import { z } from 'zod';
import type { AdminApi } from './admin-api.js';
import { adminEventSchema, mayChangeAnything, subjectsCuedBy } from './cues.js';
import type { Subject } from './facts.js';
import { type Mirror, UnreadError } from './mirror.js';
import type { State } from './state.js';

/** An event is stamped before its transaction commits, so an older one may show up for this long after a newer. */
const OVERLAP_MS = 15_000;

/** So that a revocation does not queue behind a bulk change, or the backlog of a restart. */
const SUBJECTS_PER_POLL = 50;

interface Sighting {
  /** By Keycloak's clock, which is never compared with this machine's. */
  readonly time: number;
  readonly seenAt: number;
}

/** Where a new record starts. The first reconciliation covers all that came before. */
export async function latestEventTime(api: AdminApi): Promise<number> {
  const [latest] = await api.get('/admin-events', z.array(adminEventSchema), { max: 1 });
  return latest?.time ?? 0;
}

/** Follows the admin events, and refreshes what they are about. */
export class Follower {
  private readonly seen = new Map<string, Sighting>();
  private cursor: number;
  /** Cued and not yet acknowledged, newest first. */
  private owed: readonly Subject[] = [];
  /** Read once more at the next poll, since Keycloak clears its caches only after an event can be seen. */
  private echoes: ReadonlySet<Subject> = new Set();

  constructor(
    private readonly api: AdminApi,
    private readonly state: State,
    private readonly mirror: Mirror,
    private readonly reconcileSoon: () => void,
  ) {
    this.cursor = state.note('cursor') ?? 0;
  }

  /** Whether the next poll has work waiting. */
  get isBehind(): boolean {
    return this.owed.length > 0;
  }

  async poll(): Promise<void> {
    await this.takeCues();
    await this.refreshNewest();
    const isDone = !this.isBehind && this.cursor !== this.state.note('cursor');
    if (isDone) this.state.setNote('cursor', this.cursor);
  }

  private async takeCues(): Promise<void> {
    const askedAt = performance.now();
    // Newest first, so an event that comes between two pages repeats another rather than hides it.
    const window = await this.api.list('/admin-events', adminEventSchema, { dateFrom: this.cursor });
    const events = window.filter(({ id }) => !this.seen.has(id));
    const cued = await subjectsCuedBy(events, this.api, this.state);
    if (events.some(mayChangeAnything)) this.reconcileSoon();

    this.owed = [...new Set([...cued, ...this.owed, ...this.echoes])];
    this.echoes = cued;
    for (const { id, time } of events) this.seen.set(id, { time, seenAt: performance.now() });
    this.advance(askedAt - OVERLAP_MS);
  }

  private async refreshNewest(): Promise<void> {
    const rest = this.owed.slice(SUBJECTS_PER_POLL);
    try {
      await this.mirror.refresh(this.owed.slice(0, SUBJECTS_PER_POLL));
      this.owed = rest;
    } catch (error) {
      if (error instanceof UnreadError) this.owed = [...rest, ...error.subjects];
      throw error;
    }
  }

  /** Moves the window past the events that were already seen at this moment. */
  private advance(moment: number): void {
    for (const { time, seenAt } of this.seen.values()) {
      if (seenAt <= moment) this.cursor = Math.max(this.cursor, time + 1);
    }
    for (const [id, { time }] of this.seen) if (time < this.cursor) this.seen.delete(id);
  }
}
