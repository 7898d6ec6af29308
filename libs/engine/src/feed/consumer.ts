import { setMaxListeners } from 'node:events';
import type { Status } from '#api';
import { FactCache } from '#cache';
import { Trouble } from '#log';
import type { Feed } from '../ports/feed.js';
import type { Runtime } from '../runtime/runtime.js';
import { Batches } from './batches.js';
import { PartitionFetcher } from './partition-fetcher.js';
import { TopicRegister } from './topic-register.js';

/** Bulk topics are fetched apart, and in short transactions, so that a large load holds up no check. */
const FETCHERS = [
  { bulk: false, recordsPerBatch: 1000 },
  { bulk: true, recordsPerBatch: 250 },
];

const REPORT_EVERY_MS = 1000;

/** Reads the feed into the store: its fetchers get the records, and `Batches` applies them. */
export class Consumer {
  private readonly stopping = new AbortController();
  private fetchers: PartitionFetcher[] = [];
  private running: Promise<unknown> | undefined;

  /** Without a feed, it is off. */
  constructor(
    private readonly feed: Feed | undefined,
    private readonly batches: Batches,
    private readonly register: TopicRegister,
    private readonly cache: FactCache,
    private readonly runtime: Runtime,
  ) {
    setMaxListeners(0, this.stopping.signal);
    runtime.metrics.gauge(
      'sayso_consumer_failing',
      '1 while the consumer cannot read or apply some partition',
      () => Number(this.state.state === 'failing'),
    );
  }

  get state(): Status['feed']['consumer'] {
    if (!this.feed) return { state: 'off' };
    const problem = this.fetchers.find((fetcher) => fetcher.problem !== undefined)?.problem;
    return problem === undefined ? { state: 'running' } : { state: 'failing', problem };
  }

  /** Does not wait for Kafka: a node that starts during an outage still answers the checks that it can. */
  async start(): Promise<void> {
    const { feed, cache, register, batches } = this;
    if (!feed) return;
    await register.enrol(feed.topics);
    const shared = { feed, cache, register, batches, signal: this.stopping.signal };
    this.fetchers = FETCHERS.flatMap(({ bulk, recordsPerBatch }) => {
      const topics = feed.topics.filter((topic) => topic.bulk === bulk);
      return topics.length > 0 ? new PartitionFetcher({ ...shared, topics, recordsPerBatch }) : [];
    });
    this.running = Promise.all(this.fetchers.map((fetcher) => fetcher.run()));
    const { log, lifetime } = this.runtime;
    const trouble = new Trouble(log, {
      began: 'the consumer is failing, and retries',
      ended: 'the consumer runs',
    });
    lifetime.repeat(REPORT_EVERY_MS, () => trouble.set(this.state.problem));
  }

  async close(): Promise<void> {
    this.stopping.abort();
    await this.running;
  }
}
