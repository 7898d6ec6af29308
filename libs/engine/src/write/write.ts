import { type Author, type PolicyDocument, SaysoError, type Stamp } from '#api';
import { type Application, type Arrival, type Event, handovers, parseEvent, type Policy } from '#core';
import { ErasingWrite } from '../erasure/writing.js';
import { Transaction } from '../store/transaction.js';
import { announcementOf } from './receipt.js';

export type Result =
  | Application
  | { readonly event: Event; readonly outcome: 'duplicate'; readonly warnings: readonly string[] };

export interface RequestOptions {
  readonly isArray?: boolean;
  readonly isPreview?: boolean;
  readonly isConfined?: boolean;
  /** Awaited for each event, once those before it are applied. It refuses by throwing. */
  readonly admit?: ((event: Event) => Promise<void>) | undefined;
}

/** The one path by which events become facts, however they came. It lives as long as one job of a transaction. */
export class Write {
  readonly results: Result[] = [];
  private readonly seen = new Set<string>();
  readonly erasing: ErasingWrite;

  constructor(
    readonly transaction: Transaction,
    readonly policy: Policy,
    /** What an event says of its own author comes first. */
    private readonly author: Author = {},
    private readonly asOfArrival = (event: Event): Event => event,
  ) {
    this.erasing = new ErasingWrite(transaction, policy);
  }

  /** Comes before `apply`, with all its events. None that is untimed may take a stamp before `earliest`. */
  async prepare(events: readonly Event[], earliest: Stamp): Promise<void> {
    await this.transaction.prefetch(events, earliest);
    await this.erasing.prepare(events);
    const identities = events.flatMap((event) => this.erasing.identitiesOf(event));
    for (const identity of await this.transaction.seenAmong(identities)) this.seen.add(identity);
  }

  /** The event as it is applied: with its author, and without the id of anyone who was erased. */
  admitted(event: Event): Event | Promise<Event> {
    const { origin } = event;
    if (this.erasing.hasUnnamed(event)) return event;
    const { by = this.author.by, reason = this.author.reason } = origin.author ?? {};
    const signed = {
      ...event,
      origin: { ...origin, author: origin.author ? { ...this.author, by, reason } : this.author },
    };
    return this.erasing.isNeeded ? this.erasing.unnamed(signed) : signed;
  }

  async apply(event: Event, arrival: Arrival): Promise<Result> {
    const pause = this.results.length > 0 && this.transaction.pause(this.author.key ?? this.author.topic);
    if (pause) await pause;
    const admitted = await this.admitted(event);
    const identities = this.erasing.identitiesOf(admitted);
    const result: Result = identities.some((identity) => this.seen.has(identity))
      ? { event: admitted, outcome: 'duplicate', warnings: [] }
      : this.noted(admitted, await this.erasing.apply(admitted, arrival));
    this.results.push(result);
    return result;
  }

  /** Applies the events of one request. If it had an array, a refusal names the event's place in that. */
  async applyRequest(
    events: readonly Event[],
    { isArray = false, isPreview = false, isConfined = false, admit }: RequestOptions = {},
  ): Promise<Result[]> {
    const [now, start] = [this.transaction.now(), this.results.length];
    await this.prepare(events, now);
    for (const [index, event] of events.entries()) {
      try {
        if (admit) await admit(event);
        await this.apply(this.asOfArrival(event), { via: 'request', now, isPreview, isConfined });
      } catch (error) {
        throw error instanceof SaysoError && isArray ? error.at('events', index) : error;
      }
    }
    return this.results.slice(start);
  }

  /** Ends the grants that must not pass with a role's name, as the policy `before` gives way to this one. */
  async applyHandovers(before: PolicyDocument): Promise<void> {
    const bodies = await handovers(this.transaction.draft, before, this.policy);
    await this.applyRequest(bodies.map((body) => parseEvent(body, this.transaction.now())));
  }

  private noted(event: Event, application: Application): Application {
    const [identity] = this.erasing.identitiesOf(event);
    // What was withheld may be sent again, on purpose.
    if (identity !== undefined && !application.withheld) {
      this.seen.add(identity);
      this.transaction.remember(identity);
    }
    if (application.outcome === 'applied')
      this.transaction.announce(announcementOf(application), application.event.origin.author);
    return application;
  }
}
