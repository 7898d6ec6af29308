import { messageOf } from '#api';
import type { FactCache } from '#cache';
import {
  type CommittedRecords,
  type Feed,
  type FeedClient,
  type Fetch,
  type Layout,
  type Leadership,
  type NamedTopic,
  partitionName,
  partitionsOf,
} from '../ports/feed.js';
import { pause, within } from '../runtime/lifetime.js';
import { type Batch, Batches } from './batches.js';
import { LeaderEpochs } from './leader-epochs.js';
import { partitionIn, topicIn } from './progress.js';
import type { TopicRegister } from './topic-register.js';

interface Position extends Leadership {
  readonly topicId: string;
  readonly next: number;
}

export interface FetcherSetup {
  readonly topics: readonly NamedTopic[];
  /** A batch is one transaction, and every other write waits for it. */
  readonly recordsPerBatch: number;
  readonly feed: Feed;
  readonly cache: FactCache;
  readonly register: TopicRegister;
  readonly batches: Batches;
  readonly signal: AbortSignal;
}

const REFRESH_EVERY_MS = 250;
const REST_AFTER_FAILURE_MS = 100;
const LONG_POLL_MS = 250;
/** While a partition is left out of the fetches, which it joins again after this at most. */
const SHORT_POLL_MS = 20;
/** Most records are applied within this, and then no partition need be left out. */
const PATIENCE_MS = 30;

/**
 * Reads every partition of some topics, with a loop for each broker that leads any.
 *
 * It joins no group and keeps no position: each fetch starts at the offset in the store. So there is no
 * rebalance to wait for when a node dies, and nothing to seek when the database is restored.
 */
export class PartitionFetcher {
  private readonly metadata: FeedClient;
  private readonly fetching: FeedClient;
  private readonly epochs: LeaderEpochs;
  private readonly loops = new Map<string, Promise<void>>();
  /** By the name of the partition. */
  private readonly applying = new Map<string, Promise<void>>();
  /** By the leader or the partition that has the problem. That of the metadata is under ''. */
  private readonly problems = new Map<string, string | undefined>();
  private readonly outOfRange = new Map<string, Position>();
  private layout: Layout | undefined;

  constructor(private readonly setup: FetcherSetup) {
    this.metadata = setup.feed.connect();
    this.epochs = new LeaderEpochs(setup.cache, setup.register);
    this.fetching = setup.feed.connect();
    setup.signal.addEventListener('abort', () => {
      this.fetching.close();
      this.metadata.close();
    });
  }

  get problem(): string | undefined {
    return [...this.problems.values()].find((problem) => problem !== undefined);
  }

  /** Resolves when the signal has aborted and the work in hand is done. No failure ends it. */
  async run(): Promise<void> {
    while (!this.setup.signal.aborted) {
      this.problems.set('', await this.refresh().catch(messageOf));
      await pause(REFRESH_EVERY_MS, this.setup.signal);
    }
    await Promise.all(this.loops.values());
    await Promise.all(this.applying.values());
  }

  private async refresh(): Promise<string | undefined> {
    const { register, topics } = this.setup;
    this.layout = await register.refresh(this.metadata, topics);
    const unconfirmed = await this.epochs
      .confirm(this.metadata, this.layout)
      .then(() => undefined, messageOf);
    const sources = new Set(['', ...this.positions().flatMap((each) => [each.leader, partitionName(each)])]);
    for (const source of this.problems.keys()) if (!sources.has(source)) this.problems.delete(source);
    for (const { leader } of this.positions()) {
      if (leader === undefined || this.loops.has(leader)) continue;
      this.loops.set(
        leader,
        this.follow(leader).finally(() => this.loops.delete(leader)),
      );
    }
    for (const [name, position] of this.outOfRange) {
      this.outOfRange.delete(name);
      await register.skipLostRecords(this.metadata, position, position.topicId, position.next);
    }
    const leaderless = partitionsOf(this.layout).find(({ leader }) => leader === undefined);
    return leaderless ? `${partitionName(leaderless)} has no leader` : (this.layout.doubt ?? unconfirmed);
  }

  private positions(): Position[] {
    return [...(this.layout?.topics ?? [])].flatMap(([topic, { id, partitions }]) => {
      const progress = topicIn(this.setup.cache.feed, topic);
      if (progress?.id !== id) return [];
      return partitions.flatMap((led) => {
        const { next, epoch } = partitionIn(progress, led.partition);
        return epoch === led.epoch ? { ...led, topicId: id, next } : [];
      });
    });
  }

  private async follow(leader: string): Promise<void> {
    const { signal } = this.setup;
    for (let turn = 0; !signal.aborted; turn++) {
      const led = this.positions().filter((position) => position.leader === leader);
      if (led.length === 0) break;
      const free = led.filter((position) => !this.applying.has(partitionName(position)));
      // A fetch fills up in the order asked, so each partition gets its turn at the front.
      free.push(...free.splice(0, turn % free.length));
      const problem = await this.fetchAndApply(leader, free, free.length < led.length).catch(messageOf);
      this.problems.set(leader, problem);
      if (problem !== undefined) await pause(REST_AFTER_FAILURE_MS, signal);
    }
    this.problems.delete(leader);
  }

  /** A partition that takes long, or fails, holds up no other: it is left out of the fetches until it is done. */
  private async fetchAndApply(
    leader: string,
    positions: readonly Position[],
    isAnyBusy: boolean,
  ): Promise<undefined> {
    const answers =
      positions.length > 0
        ? await this.fetching.fetch(leader, positions, isAnyBusy ? SHORT_POLL_MS : LONG_POLL_MS)
        : [];
    const fetched = new Map(answers.map((answer) => [partitionName(answer), answer]));
    for (const position of positions) {
      const name = partitionName(position);
      const answer = fetched.get(name);
      if (answer)
        this.applying.set(
          name,
          this.applyOrRest(position, answer).finally(() => this.applying.delete(name)),
        );
      else this.problems.delete(name);
    }
    if (answers.length > 0) await within(PATIENCE_MS, Promise.all(this.applying.values()), undefined);
    else if (positions.length === 0)
      await within(LONG_POLL_MS, Promise.race(this.applying.values()), undefined);
  }

  private async applyOrRest(position: Position, fetched: Fetch): Promise<void> {
    const name = partitionName(position);
    const problem = await this.apply(position, fetched).then(() => undefined, messageOf);
    this.problems.set(name, problem && `${name}: ${problem}`);
    if (problem !== undefined) await pause(REST_AFTER_FAILURE_MS, this.setup.signal);
  }

  private async apply(position: Position, fetched: Fetch): Promise<void> {
    if (fetched.isOutOfRange) this.outOfRange.set(partitionName(position), position);
    const committed = await fetched.read(position.next);
    const { batches, cache, recordsPerBatch, signal } = this.setup;
    for (const batch of batchesOf(position, committed, recordsPerBatch)) {
      if (signal.aborted) return;
      // A batch is dropped unless the cache shows that the one before it is in.
      await batches.apply(batch).finally(() => cache.catchUp());
    }
  }
}

function* batchesOf(
  position: Position,
  { records, next: end }: CommittedRecords,
  size: number,
): Generator<Batch> {
  const { topic, partition, epoch, topicId } = position;
  for (let from = position.next, start = 0; from < end; start += size) {
    const next = records[start + size]?.offset ?? end;
    yield { topic, partition, epoch, topicId, from, next, records: records.slice(start, start + size) };
    from = next;
  }
}
