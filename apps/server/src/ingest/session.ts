import {
  type Application,
  applyEvent,
  type Arrival,
  type Event,
  type Policy,
  prepareFor,
  SaysoError,
  type Stamp,
  stampOf,
} from '#core';
import type { Transaction } from '#store';
import { giveWay } from '../platform/give-way.js';
import { announcementOf } from './receipt.js';

export type Result =
  | Application
  | { readonly event: Event; readonly outcome: 'duplicate'; readonly warnings: readonly string[] };

/** The one path by which events become facts, however they came. It lives as long as one job of a transaction. */
export class IngestSession {
  readonly results: Result[] = [];

  private constructor(
    private readonly transaction: Transaction,
    private readonly policy: Policy,
    private readonly seen: Set<string>,
  ) {}

  /** `events` are all that will be applied, and none that is untimed may take a stamp before `earliest`. */
  static async open(
    transaction: Transaction,
    policy: Policy,
    events: readonly Event[],
    earliest: Stamp,
  ): Promise<IngestSession> {
    const seen = await transaction.seenAmong(events.flatMap((event) => event.identity ?? []));
    await prepareFor(transaction.draft, events, earliest);
    return new IngestSession(transaction, policy, seen);
  }

  async apply(event: Event, arrival: Arrival): Promise<Result> {
    if (this.results.length > 0) await giveWay();
    const result = await this.resultOf(event, arrival);
    this.results.push(result);
    return result;
  }

  private async resultOf(event: Event, arrival: Arrival): Promise<Result> {
    const { identity } = event;
    if (identity !== undefined) {
      if (this.seen.has(identity)) return { event, outcome: 'duplicate', warnings: [] };
      this.seen.add(identity);
      this.transaction.remember(identity);
    }
    const application = await applyEvent(this.transaction.draft, event, arrival, this.policy);
    if (application.outcome === 'applied') this.transaction.announce(announcementOf(application));
    return application;
  }
}

/** Applies the events of one request. If it had an array, a refusal names the event's place in that. */
export async function applyRequest(
  transaction: Transaction,
  policy: Policy,
  events: readonly Event[],
  isArray: boolean,
): Promise<Result[]> {
  const now = stampOf(Date.now());
  const session = await IngestSession.open(transaction, policy, events, now);
  for (const [index, event] of events.entries()) {
    await session.apply(event, { via: 'request', now }).catch((error: unknown) => {
      throw error instanceof SaysoError && isArray ? error.at('events', index) : error;
    });
  }
  return session.results;
}
