import {
  type Application,
  applyEvent,
  type Arrival,
  type Event,
  handovers,
  parseEvent,
  type Policy,
  type PolicyDocument,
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
    if (identity !== undefined && this.seen.has(identity))
      return { event, outcome: 'duplicate', warnings: [] };
    const application = await applyEvent(this.transaction.draft, event, arrival, this.policy);
    // What was withheld may be sent again, on purpose.
    if (identity !== undefined && !application.withheld) {
      this.seen.add(identity);
      this.transaction.remember(identity);
    }
    if (application.outcome === 'applied') this.transaction.announce(announcementOf(application));
    return application;
  }
}

/** Ends the grants that must not pass with a role's name, as the policy `before` gives way to `policy`. */
export async function applyHandovers(
  transaction: Transaction,
  before: PolicyDocument,
  policy: Policy,
): Promise<Result[]> {
  const now = stampOf(Date.now());
  const bodies = await handovers(transaction.draft, before, policy);
  return applyRequest(
    transaction,
    policy,
    bodies.map((body) => parseEvent(body, now)),
    false,
  );
}

/** Applies the events of one request. If it had an array, a refusal names the event's place in that. */
export async function applyRequest(
  transaction: Transaction,
  policy: Policy,
  events: readonly Event[],
  isArray: boolean,
  { isPreview = false } = {},
): Promise<Result[]> {
  const now = stampOf(Date.now());
  const session = await IngestSession.open(transaction, policy, events, now);
  for (const [index, event] of events.entries()) {
    await session.apply(event, { via: 'request', now, isPreview }).catch((error: unknown) => {
      throw error instanceof SaysoError && isArray ? error.at('events', index) : error;
    });
  }
  return session.results;
}
