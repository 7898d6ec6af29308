import { Inject, Injectable } from '@nestjs/common';
import { type Computation, FactCache } from '#cache';
import { type ApiKey, SaysoError } from '#core';
import { Access } from '../access/access.js';
import { FeedBarrier } from '../feed/feed-barrier.js';
import type { Parties } from '../feed/holds.js';
import { within } from '../platform/lifetime.js';
import { Metrics } from '../platform/metrics.js';
import { StoreHold } from '../platform/store-hold.js';
import { type Settings, SETTINGS_TOKEN } from '../settings/settings.js';
import type { Freshness, Provenance } from './requests.js';

/** How fresh an answer must be. A limit of 0 asks for a proof that starts after the read did. */
export interface Demand {
  readonly maxStaleMs: number;
  /** Infinity if the feed does not matter. */
  readonly maxFeedStaleMs: number;
  /** Whom each of its questions about access concerns. Undefined for one that does not wait for the feed. */
  readonly about: readonly (Parties | undefined)[];
}

export interface Proven<Value> extends Provenance {
  readonly value: Value;
}

/** How long a read that would accept a stale answer waits for a fresh one. */
const PATIENCE_MS = 25;

/** The one way to an answer: both barriers, the caller's key, then the cache. */
@Injectable()
export class Reads {
  private inProgress = 0;
  private waitingForFeed = 0;

  constructor(
    private readonly cache: FactCache,
    private readonly access: Access,
    private readonly feed: FeedBarrier,
    private readonly hold: StoreHold,
    private readonly metrics: Metrics,
    @Inject(SETTINGS_TOKEN) private readonly settings: Settings,
  ) {}

  /** A request that names neither a principal nor a verb asks nothing about anyone's access. */
  demandOf(request: Freshness & Parties & { verb?: string }): Demand {
    const { waitForFeed, maxStaleMs, delegation, principal, verb } = request;
    const byDefault = this.settings.waitForFeed;
    const waits = waitForFeed ?? (delegation ? byDefault !== 'none' : byDefault === 'all');
    // The cap also bounds how long a node that is cut off goes by keys that may have been revoked.
    const staleness = Math.min(maxStaleMs ?? 0, this.settings.maxStale);
    const about = (principal ?? verb) === undefined ? [] : [waits ? request : undefined];
    return { maxStaleMs: staleness, maxFeedStaleMs: waits ? staleness : Infinity, about };
  }

  /** `weight` is how many checks the read stands for. */
  async answer<Value>(
    caller: ApiKey,
    demand: Demand,
    compute: Computation<Value>,
    weight = 1,
  ): Promise<Proven<Value>> {
    const feedWeight = demand.maxFeedStaleMs === Infinity ? 0 : weight;
    this.shedIfFull(feedWeight > 0);
    this.inProgress += weight;
    this.waitingForFeed += feedWeight;
    try {
      const arrivedAt = performance.now();
      const asked = demand.maxFeedStaleMs === 0 ? this.feed.askAhead() : undefined;
      await (demand.maxStaleMs === 0
        ? this.cache.catchUp()
        : this.catchUpUnlessSlow(arrivedAt - demand.maxStaleMs));
      const confirming = this.access.confirm(caller);
      if (confirming) await confirming;
      if (demand.about.length > 0) this.hold.refuseIfHeld();

      const { resets } = this.cache.counts;
      const bypassed =
        feedWeight > 0 &&
        (await this.feed.pass(arrivedAt - demand.maxFeedStaleMs, demand.about, asked)) === 'bypassed';
      const reading = this.cache.read(compute);
      const { value, revision } = reading instanceof Promise ? await reading : reading;
      this.confirmHistory(demand, resets);
      return { value, revision: String(revision), feedBypassed: bypassed || undefined };
    } finally {
      this.inProgress -= weight;
      this.waitingForFeed -= feedWeight;
    }
  }

  /** The store may go back during a read, and with it the feed's progress. `resets` is the count at the feed's proof. */
  confirmHistory({ maxFeedStaleMs, about }: Demand, resets: number): void {
    if (about.length > 0) this.hold.refuseIfHeld();
    if (maxFeedStaleMs === Infinity || this.cache.counts.resets === resets) return;
    throw new SaysoError('feed_unavailable', "the store's history changed during the read; ask again");
  }

  /** Reads that wait for the feed get half of the room, so that trouble with Kafka cannot crowd out the rest. */
  private shedIfFull(waitsForFeed: boolean): void {
    const room = this.settings.maxWaitingReads;
    if (this.inProgress < room && (!waitsForFeed || this.waitingForFeed < room / 2)) return;
    this.metrics.shed.inc();
    throw new SaysoError('overloaded', 'too many reads are in progress on this node');
  }

  /** The caller may accept old facts, but not on behalf of whoever revoked their key: so the store is still asked. */
  private async catchUpUnlessSlow(oldestAcceptable: number): Promise<void> {
    const catchingUp = this.cache.catchUp();
    const settled = catchingUp.catch(() => undefined);
    if (this.cache.provenAt >= oldestAcceptable) await within(PATIENCE_MS, settled, undefined);
    else await catchingUp;
  }
}
