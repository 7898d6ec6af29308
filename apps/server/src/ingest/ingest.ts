import { Inject, Injectable } from '@nestjs/common';
import { FactCache } from '#cache';
import { type ApiKey, type Event, formatStamp, parseEvents, type Policy, stampOf } from '#core';
import { Changes } from '../platform/changes.js';
import { LOG, type Log } from '../platform/log.js';
import { Metrics } from '../platform/metrics.js';
import { admitEvents } from './admission.js';
import { type Receipt, receiptOf } from './receipt.js';
import { applyRequest, type Result } from './session.js';

/** A replay can hold thousands of the same oddity. The metrics count them all. */
const LOGGED_PER_WRITE = 10;

@Injectable()
export class Ingest {
  constructor(
    private readonly changes: Changes,
    private readonly cache: FactCache,
    private readonly metrics: Metrics,
    @Inject(LOG) private readonly log: Log,
  ) {}

  /** Applies one event or an array of them, all or nothing. */
  async send(caller: ApiKey, input: unknown): Promise<Receipt> {
    const events = parseEvents(input, stampOf(Date.now()));
    const isArray = Array.isArray(input);
    admitEvents(caller, events, isArray);
    return this.apply(events, isArray);
  }

  /** As `send`, for events that have been admitted. */
  async apply(events: readonly Event[], isArray: boolean): Promise<Receipt> {
    const policy = await this.policy(events);
    const { result: results, revision } = await this.changes.commit(
      (transaction) => applyRequest(transaction, policy, events, isArray),
      events,
    );

    this.report('request', results);
    return receiptOf(revision, results);
  }

  /** Not read under the write's lock: an event and a change of policy that overlap may count in either order. */
  async policy(events: readonly Event[]): Promise<Policy> {
    // These two do nothing to a role of the policy's. For the rest, an old policy changes only a warning or a refusal.
    if (events.some(({ type }) => type === 'role.defined' || type === 'role.deleted'))
      await this.cache.catchUp();
    return (await this.cache.read((world) => world('policy'))).value;
  }

  /** Counts and logs results once they are committed. */
  report(via: 'request' | 'feed', results: readonly Result[]): void {
    for (const outcome of ['applied', 'superseded', 'duplicate']) {
      const count = results.filter((result) => result.outcome === outcome).length;
      if (count > 0) this.metrics.events.inc({ via, outcome }, count);
    }
    const lost = results.filter((result) => 'accessStands' in result && result.accessStands);
    this.metrics.supersededRevocations.inc(lost.length);
    for (const result of lost.slice(0, LOGGED_PER_WRITE)) {
      this.log.warn(describe(result), "a revocation lost to a newer stamp; check its sender's clock");
    }
    // The sender of a request gets its warnings in the answer. Nobody is there to hear the feed's.
    const warned = via === 'feed' ? results.filter((result) => result.warnings.length > 0) : [];
    for (const result of warned.slice(0, LOGGED_PER_WRITE)) {
      this.log.warn({ ...describe(result), warnings: result.warnings }, 'took an event with a warning');
    }
  }
}

function describe(result: Result): { event: object } {
  const { type, data, origin }: Event = result.event;
  const time = 'stamp' in result ? formatStamp(result.stamp) : undefined;
  return {
    event: {
      type,
      time,
      source: origin.source,
      id: origin.eventId,
      data: { ...data, properties: undefined },
    },
  };
}
