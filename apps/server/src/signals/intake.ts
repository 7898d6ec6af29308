import { Inject, Injectable } from '@nestjs/common';
import { type Event, type EventBody, parseEvent, SaysoError, stampOf } from '#core';
import { Ingest } from '../ingest/ingest.js';
import type { Receipt } from '../ingest/receipt.js';
import { orRefusal } from '../ingest/refusals.js';
import { LOG, type Log } from '../platform/log.js';
import { Metrics } from '../platform/metrics.js';

export type Via = 'ssf' | 'okta';

/** One thing that happened in an identity system, and the events that it means here. */
export interface Signal {
  readonly source: string;
  readonly id: string;
  readonly time: string;
  readonly bodies: readonly EventBody[];
}

export interface Taken {
  readonly results: Receipt['results'];
  readonly refusals: readonly SaysoError[];
}

/** Applies signals and accounts for each, since their senders show nobody what they are answered. */
@Injectable()
export class Intake {
  constructor(
    private readonly ingest: Ingest,
    private readonly metrics: Metrics,
    @Inject(LOG) private readonly log: Log,
  ) {}

  /** Each event is admitted by itself, so a refused one never costs a revocation. Rejects only in an outage. */
  async take(via: Via, { source, id, time, bodies }: Signal, admit?: (event: Event) => void): Promise<Taken> {
    const now = stampOf(Date.now());
    const parsed = bodies.map((body, index) =>
      orRefusal(() => {
        const event = parseEvent({ ...body, source, id: `${id}/${index}`, time }, now);
        admit?.(event);
        return event;
      }),
    );
    const refusals = parsed.filter((each) => each instanceof SaysoError);
    const events = parsed.filter((each): each is Event => !(each instanceof SaysoError));
    const { results } = events.length > 0 ? await this.ingest.apply(events, false) : { results: [] };

    for (const { warning } of results) {
      if (warning) this.log.warn({ via, source, id, warning }, 'took a signal with a warning');
    }
    if (refusals[0]) this.refused(via, refusals[0], { source, id });
    else this.metrics.signals.inc({ via, outcome: 'taken' });
    return { results, refusals };
  }

  ignored(via: Via, about: object): void {
    this.metrics.signals.inc({ via, outcome: 'ignored' });
    this.log.debug({ via, ...about }, 'ignored a signal');
  }

  refused(via: Via, { message }: Error, about: object = {}): void {
    this.metrics.signals.inc({ via, outcome: 'refused' });
    this.log.warn({ via, ...about, problem: message }, 'refused a signal');
  }
}
