import { SaysoError } from '#api';
import { FactCache, type Generation } from '#cache';
import type { ApiKey } from '#core';
import { FeedBarrier } from '../feed/feed-barrier.js';
import type { Parties } from '../feed/holds.js';
import { Access } from '../keys/access.js';
import { within } from '../runtime/lifetime.js';
import { StoreHold } from '../store/store-hold.js';

/** How fresh an answer must be. A limit of 0 asks for a proof that starts after the read did. */
export interface Consistency {
  readonly maxStaleMs: number;
  /** Infinity if the feed does not matter. */
  readonly maxFeedStaleMs: number;
  /** Whom each of its questions about access concerns. Undefined for one that does not wait for the feed. */
  readonly about: readonly (Parties | undefined)[];
}

/** How long a read that would accept a stale answer waits for a fresh one. */
const PATIENCE_MS = 25;

/** The proof that the cache is as fresh as a read requires. Only `Barriers.pass` makes one, and every read takes one. */
class Freshness {
  constructor(
    private readonly cache: FactCache,
    private readonly hold: Pick<StoreHold, 'refuseIfHeld'>,
    private readonly consistency: Consistency,
    private readonly generation: Generation,
    /** The feed was not proven current, and an operator's bypass applied. */
    readonly feedBypassed: true | undefined,
  ) {}

  /** Throws if the proof has lapsed. The store may go back during a read, and with it the feed's progress. */
  confirm(): void {
    const { about, maxFeedStaleMs } = this.consistency;
    if (about.length > 0) this.hold.refuseIfHeld();
    if (maxFeedStaleMs === Infinity || this.cache.generation === this.generation) return;
    throw new SaysoError('feed_unavailable', "the store's history changed during the read; ask again");
  }
}

export type { Freshness };

/** What a read waits for: the store's change log, then its caller's key, then the feed. */
export class Barriers {
  constructor(
    private readonly cache: FactCache,
    private readonly access: Access,
    private readonly feed: FeedBarrier,
    private readonly hold: Pick<StoreHold, 'refuseIfHeld'>,
  ) {}

  /** Rejects if freshness cannot be proven, or if the key is no longer in force. */
  async pass(caller: ApiKey, consistency: Consistency): Promise<Freshness> {
    const { cache, feed, hold } = this;
    const { maxStaleMs, maxFeedStaleMs, about } = consistency;
    const arrivedAt = performance.now();
    const asked = maxFeedStaleMs === 0 ? feed.askAhead() : undefined;
    await (maxStaleMs === 0 ? cache.catchUp() : this.catchUpUnlessSlow(arrivedAt - maxStaleMs));
    const confirming = this.access.confirm(caller);
    if (confirming) await confirming;
    if (about.length > 0) hold.refuseIfHeld();

    const { generation } = cache;
    const isBypassed =
      maxFeedStaleMs !== Infinity &&
      (await feed.pass(arrivedAt - maxFeedStaleMs, about, asked)) === 'bypassed';
    return new Freshness(cache, hold, consistency, generation, isBypassed || undefined);
  }

  /** The caller may accept old facts, but not on behalf of whoever revoked their key: so the store is still asked. */
  private async catchUpUnlessSlow(oldestAcceptable: number): Promise<void> {
    const catchingUp = this.cache.catchUp();
    const settled = catchingUp.catch(() => undefined);
    if (this.cache.provenAt >= oldestAcceptable) await within(PATIENCE_MS, settled, undefined);
    else await catchingUp;
  }
}
