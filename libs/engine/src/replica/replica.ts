import { FactCache, type SharedLevel } from '#cache';
import type { RecordSource } from '#core';
import type { Settled } from '../budgets/budgets.js';
import { FeedBarrier } from '../feed/feed-barrier.js';
import { Access } from '../keys/access.js';
import { throttled } from '../keys/key-uses.js';
import { Barriers } from '../read/barriers.js';
import { Checks } from '../read/checks.js';
import { Reads } from '../read/reads.js';
import type { Settlement } from '../read/settlement.js';
import { type Runtime, runtimeOf } from '../runtime/runtime.js';
import type { Configuration, UpstreamCalls } from './upstream.js';

export interface ReplicaPorts extends Configuration, Pick<Runtime, 'clock' | 'log' | 'metrics'> {
  readonly upstream: UpstreamCalls;
  readonly sharedCache?: SharedLevel | undefined;
}

/** A replica cannot answer this request, and has done nothing about it. Its engine can. */
export class LeftToUpstream extends Error {}

function leave(): never {
  throw new LeftToUpstream();
}

/** Its cache stops where a hold begins. */
const NEVER_HELD = { refuseIfHeld: (): void => undefined };

/**
 * The checks of an engine, for another core: the same classes, on a cache of their own.
 *
 * Invariant: each of its barriers contains one of the engine's, so it is as fresh as the engine would be.
 */
export class Replica {
  readonly cache: FactCache;
  readonly access: Access;
  readonly checks: Checks;

  constructor(ports: ReplicaPorts) {
    const { upstream, topics, settings, sharedCache } = ports;
    const runtime = runtimeOf(ports);
    const source: RecordSource = {
      newsSince: async (known) => (await upstream.newsSince(known)) ?? leave(),
      changesUpTo: (revision) => upstream.changesUpTo(revision),
      load: (keys) => upstream.load(keys),
      inOneSnapshot: leave,
    };
    const maxBytes = Math.ceil(settings.cacheMb * 1024 * 1024);
    const cache = (this.cache = new FactCache(source, { maxBytes, shared: sharedCache }));
    const noteUse = throttled((id) => void upstream.noteKeyUse(id).catch(() => undefined));
    this.access = new Access(cache, NEVER_HELD, settings.adminKey, runtime.clock, noteUse);

    const next = (pollMs: number): Promise<void> =>
      upstream
        .nextChange(cache.version, pollMs)
        .then(() => cache.catchUp())
        .catch(() => undefined);
    const feed = topics && { topics, connect: () => upstream };
    const barriers = new Barriers(
      cache,
      this.access,
      new FeedBarrier(feed, cache, { next }, runtime),
      NEVER_HELD,
    );
    // Only the engine keeps proving itself fresh while nobody asks, as an answer that may be stale needs.
    const pass: Barriers['pass'] = (caller, consistency) =>
      consistency.maxStaleMs > 0 ? leave() : barriers.pass(caller, consistency);
    const settle: Settlement['settle'] = async ({ id }, ...rest) =>
      JSON.parse(await upstream.settle(JSON.stringify([{ id }, ...rest]))) as Settled[];
    this.checks = new Checks(new Reads({ pass }, cache, { scan: leave }, runtime), { settle }, runtime);
  }
}
