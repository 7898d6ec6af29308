import { SaysoError } from '#api';
import { FactCache } from '#cache';
import { Store } from './store.js';

/** Whether the store may have lost removals, so that neither its facts nor its keys can be believed. */
export class StoreHold {
  constructor(
    private readonly store: Store,
    private readonly cache: FactCache,
  ) {}

  /** As of the cache's version. */
  get problem(): string | undefined {
    const { loss } = this.cache.feed;
    if (!loss && !this.store.witness.doubt) return undefined;
    const cause =
      loss?.unwitnessed === undefined
        ? 'it was restored or has failed over, and the nodes have not applied all lost removals again'
        : 'it was restored or moved, and no node saw what it lost';
    return `the store is held: ${cause}; see "sayso store accept-loss"`;
  }

  refuseIfHeld(): void {
    const { problem } = this;
    if (problem) throw new SaysoError('unavailable', problem);
  }
}
