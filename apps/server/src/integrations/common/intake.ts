import { Inject, Injectable } from '@nestjs/common';
import { type EventBody, type Receipt, SaysoError, stampOf } from '#api';
import { type Event, parseEvent } from '#core';
import { type Counter, type Log, type Metrics, Writer } from '#engine';
import { LOG, METRICS } from '../../transport/common/tokens.js';
import { orRefusal } from './refusals.js';

export type Via = 'ssf' | 'okta';

/** One thing that happened in an identity system, and the events that it means here. */
export interface Signal {
  readonly source: string;
  readonly id: string;
  readonly time: string;
  readonly bodies: readonly EventBody[];
  /** The id of the key that brought it, if one did. */
  readonly key?: string;
}

export interface Taken {
  readonly results: Receipt['results'];
  readonly refusals: readonly SaysoError[];
}

/** Applies signals and accounts for each, since their senders show nobody what they are answered. */
@Injectable()
export class Intake {
  private readonly count: Counter;
  private readonly countUnmatched: Counter;

  constructor(
    private readonly writer: Writer,
    @Inject(METRICS) metrics: Metrics,
    @Inject(LOG) private readonly log: Log,
  ) {
    const help = 'Shared Signals events and Okta hook items, by way in and outcome';
    this.count = metrics.counter('sayso_signals_total', help, 'via', 'outcome');
    this.countUnmatched = metrics.counter(
      'sayso_unmatched_deactivations_total',
      'Deactivations of a principal that no other event has named, by way in',
      'via',
    );
    // An alert on an increase would miss the first one of a series that starts at 1.
    for (const via of ['scim', 'okta', 'ssf']) this.countUnmatched(0, via);
  }

  /** Each event is admitted by itself, so a refused one never costs a revocation. Rejects only in an outage. */
  async take(
    via: Via,
    { source, id, time, bodies, key }: Signal,
    admit?: (event: Event) => void,
  ): Promise<Taken> {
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
    const { results } = events.length > 0 ? await this.writer.apply({ key }, events) : { results: [] };

    for (const { warning } of results) {
      if (warning) this.log.warn({ via, source, id, warning }, 'took a signal with a warning');
    }
    this.watchDeactivations(via, events, results);
    if (refusals[0]) this.refused(via, refusals[0], { source, id });
    else this.count(1, via, 'taken');
    return { results, refusals };
  }

  /** If tokens carry another id than the directory's, a deactivation succeeds and ends nobody's access. */
  watchDeactivations(
    via: Via | 'scim',
    events: readonly Event[],
    results: readonly { warning?: string }[],
  ): void {
    const warnings = events.flatMap(({ type }, index) =>
      type === 'principal.suspended' ? (results[index]?.warning ?? '') : [],
    );
    if (warnings.length === 0 || !warnings.every((warning) => warning.includes('has never seen'))) return;
    this.countUnmatched(1, via);
    this.log.warn(
      { via, warning: warnings[0] },
      'a deactivation matched no known principal; if tokens carry another id, that one keeps its access',
    );
  }

  ignored(via: Via, about: object): void {
    this.count(1, via, 'ignored');
    this.log.debug({ via, ...about }, 'ignored a signal');
  }

  refused(via: Via, { message }: Error, about: object = {}): void {
    this.count(1, via, 'refused');
    this.log.warn({ via, ...about, problem: message }, 'refused a signal');
  }
}
