import { FactCache } from '#cache';
import type { Change, Loaded, News, RecordKey, Version } from '#core';
import { FeedBarrier } from '../feed/feed-barrier.js';
import type { NamedTopic } from '../ports/feed.js';
import type { EngineSettings } from '../ports/settings.js';
import { Settlement } from '../read/settlement.js';
import { Changes } from '../store/changes.js';
import { StoreHold } from '../store/store-hold.js';
import { Store } from '../store/store.js';

/** What a replica is set up with. */
export interface Configuration {
  readonly settings: EngineSettings;
  /** Those that the engine's feed is set to read, if it has one. */
  readonly topics: readonly NamedTopic[] | undefined;
}

export type UpstreamCalls = Omit<Upstream, 'configuration'>;

/** What an engine does for its replicas, which have no connection of their own. All that goes in or out can be cloned. */
export class Upstream {
  constructor(
    readonly configuration: Configuration,
    private readonly parts: {
      readonly cache: FactCache;
      readonly store: Store;
      readonly hold: StoreHold;
      readonly changes: Changes;
      readonly feedBarrier: FeedBarrier;
      readonly settlement: Settlement;
      readonly noteKeyUse: (id: string) => void;
    },
  ) {}

  /** After a barrier that starts now. Undefined while the store is held, so that no replica follows it meanwhile. */
  async newsSince(known: Version | undefined): Promise<News | undefined> {
    const { cache, hold } = this.parts;
    await cache.catchUp();
    return hold.problem === undefined ? cache.newsSince(known) : undefined;
  }

  /** Resolves once there may be news since `known`. */
  async nextChange(known: Version, pollMs: number): Promise<void> {
    const { cache, changes } = this.parts;
    if (cache.version.token === known.token) await changes.next(pollMs);
  }

  load(keys: readonly RecordKey[]): Promise<Loaded> {
    return this.parts.store.load(keys);
  }

  changesUpTo(revision: number): Promise<Change[]> {
    return this.parts.store.changesUpTo(revision);
  }

  ends(topics: readonly string[]): ReturnType<FeedBarrier['ends']> {
    return this.parts.feedBarrier.ends(topics);
  }

  noteKeyUse(id: string): Promise<void> {
    this.parts.noteKeyUse(id);
    return Promise.resolve();
  }

  /** Takes the arguments of `Settlement.settle`, and gives its results, as JSON: that is several times quicker than a clone. */
  async settle(json: string): Promise<string> {
    const [caller, judged, provenance, drawing] = JSON.parse(json) as Parameters<Settlement['settle']>;
    const results = await this.parts.settlement.settle(caller, judged, provenance, drawing ?? undefined);
    return JSON.stringify(results);
  }
}
