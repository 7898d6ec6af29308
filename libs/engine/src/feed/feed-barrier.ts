import { messageOf, SaysoError } from '#api';
import { Barrier, FactCache, type Generation } from '#cache';
import type { FeedState, Hold } from '#core';
import { Trouble } from '#log';
import type { Feed, FeedClient } from '../ports/feed.js';
import type { Counter } from '../ports/telemetry.js';
import { pause, within } from '../runtime/lifetime.js';
import type { Runtime } from '../runtime/runtime.js';
import { Changes } from '../store/changes.js';
import { absenceIn, type Ends, gapIn, hasOvertaken, lagOf, outdatedIn } from './consumer-lag.js';
import { holdAmong, holdOnAll, type Parties } from './holds.js';
import { awaitedTopics } from './progress.js';

/** The cache, from `revision` on and within its generation, reflects all that `topics` had acknowledged by `at`. */
interface Proof {
  readonly at: number;
  readonly topics: readonly string[];
  readonly revision: number;
  readonly generation: Generation;
}

/** Why there is no proof. */
interface Unproven {
  readonly problem: string;
}

/** Kafka's answer to where the topics end. */
type EndsRequest = Promise<Ends | Unproven>;

/** Reads that share a question to Kafka and arrive together share the wait, and its timers, too. */
interface Cohort {
  readonly asking: EndsRequest;
  /** As it was when the first of them had passed the store's barrier. */
  readonly feed: FeedState;
  readonly formedAt: number;
  readonly patienceMs: number;
  readonly outcome: Promise<Proof | Unproven>;
}

const NO_ANSWER: Unproven = { problem: 'Kafka did not answer in time' };
const NO_BROKERS = 'the store is fed from Kafka, and this node has no SAYSO_KAFKA_BROKERS (--kafka-brokers)';
const COHORT_MS = 20;
const REST_AFTER_FAILURE_MS = 50;
const MAX_POLL_MS = 50;
/** Under a bypass a proof is still preferred, if it is quick. */
const BYPASS_PATIENCE_MS = 100;
const MONITOR_EVERY_MS = 500;
const RECENT_MS = 1500;

/**
 * The barrier one step upstream: asks Kafka where its topics end, in a question that starts after the read
 * arrived, and waits until the cache has caught up with the facts committed with those offsets.
 */
export class FeedBarrier {
  private readonly client: Pick<FeedClient, 'ends'> | undefined;
  private readonly requests = new Barrier(() => this.askKafka());
  private readonly trouble: Trouble;
  private readonly countWait: Counter;
  private cohort: Cohort | undefined;
  private proof: Proof | undefined;
  private awaited: { feed: FeedState; topics: readonly string[] } | undefined;

  constructor(
    private readonly feed: (Pick<Feed, 'topics'> & { connect(): Pick<FeedClient, 'ends'> }) | undefined,
    private readonly cache: FactCache,
    private readonly changes: Pick<Changes, 'next'>,
    private readonly runtime: Runtime,
  ) {
    const { log, metrics } = runtime;
    this.client = feed?.connect();
    this.countWait = metrics.counter(
      'sayso_feed_waits_total',
      'Reads that waited for the feed, by result',
      'result',
    );
    this.trouble = new Trouble(log, { began: 'the feed is not current', ended: 'the feed is current' });
    metrics.gauge('sayso_feed_current', '1 if the feed was proven current just now', () =>
      Number(this.isCurrent()),
    );
    metrics.gauge(
      'sayso_feed_holds',
      'Principals whose reads a dead letter holds; everyone counts as one',
      () => this.holds?.length ?? 0,
    );
    metrics.gauge('sayso_feed_bypass', '1 while a bypass is in force', () =>
      Number(this.bypassUntil !== undefined),
    );
  }

  /** In milliseconds, while a bypass is in force. */
  get bypassUntil(): number | undefined {
    const { bypassUntil } = this.cache.feed;
    return bypassUntil !== undefined && this.runtime.clock.now() < bypassUntil ? bypassUntil : undefined;
  }

  get holds(): readonly Hold[] | undefined {
    return this.runtime.settings.kafkaOnRefused === 'hold' ? this.cache.feed.holds : undefined;
  }

  /** Why the feed is not current, if it is not. */
  get problem(): string | undefined {
    if (this.isCurrent()) return undefined;
    return this.obstacle() ?? this.trouble.problem ?? 'a proof is still under way';
  }

  start(): void {
    const { lifetime, settings } = this.runtime;
    lifetime.repeat(MONITOR_EVERY_MS, async () => {
      const outcome = this.topics().length > 0 && (await this.prove(settings.feedDeadline));
      if (!lifetime.signal.aborted)
        this.trouble.set(outcome && 'problem' in outcome ? outcome.problem : undefined);
    });
  }

  /** Whether the changes up to `revision` include all that Kafka had acknowledged a moment ago. */
  isCurrent(revision = Infinity): boolean {
    if (this.topics().length === 0) return true;
    const proof = this.proofSince(performance.now() - RECENT_MS);
    return proof !== undefined && revision >= proof.revision;
  }

  /** Lets Kafka work on the question while the read waits for the store. `pass` takes it from there. */
  askAhead(): EndsRequest | undefined {
    return this.topics().length === 0 || this.obstacle() ? undefined : this.requests.pass();
  }

  /**
   * Resolves once the cache reflects all that Kafka had acknowledged by `since`, a `performance.now()`.
   * The caller has passed the cache's own barrier, so the topics and any bypass are up to date.
   */
  async pass(
    since: number,
    about: readonly (Parties | undefined)[],
    asked?: EndsRequest,
  ): Promise<'current' | 'bypassed'> {
    if (this.topics().length === 0) return 'current';
    const patienceMs = this.bypassUntil ? BYPASS_PATIENCE_MS : this.runtime.settings.feedDeadline;
    const outcome = this.proofSince(since) ?? (await this.prove(patienceMs, asked));
    const refusal: (Unproven & { index?: number }) | undefined =
      'problem' in outcome ? outcome : holdAmong(this.holds, about);
    const result = !refusal ? 'current' : this.bypassUntil ? 'bypassed' : 'refused';
    this.countWait(1, result);
    if (result !== 'refused') return result;
    throw new SaysoError('feed_unavailable', `the feed cannot be proven current: ${refusal?.problem ?? ''}`, {
      index: about.length > 1 ? refusal?.index : undefined,
    });
  }

  /** For a replica, which so shares this barrier's question and its connections. */
  async ends(topics: readonly string[]): ReturnType<FeedClient['ends']> {
    const ends = await this.requests.pass();
    if ('problem' in ends) throw new Error(ends.problem);
    if (!topics.every((topic) => ends.topics.includes(topic)))
      throw new Error('the topics have just changed');
    return { layout: ends.layout, offsets: ends.offsets };
  }

  private topics(): readonly string[] {
    const { feed } = this.cache;
    if (this.awaited?.feed !== feed)
      this.awaited = { feed, topics: awaitedTopics(feed, this.feed?.topics ?? []) };
    return this.awaited.topics;
  }

  /** What keeps the feed from being current until an operator acts. */
  private obstacle(): string | undefined {
    return this.client ? (gapIn(this.cache.feed, this.topics()) ?? holdOnAll(this.holds)) : NO_BROKERS;
  }

  private proofSince(since: number): Proof | undefined {
    const { proof } = this;
    if (!proof || proof.at < since || proof.generation !== this.cache.generation) return undefined;
    return this.topics().every((topic) => proof.topics.includes(topic)) && !this.obstacle()
      ? proof
      : undefined;
  }

  private prove(patienceMs: number, asked?: EndsRequest): Promise<Proof | Unproven> {
    const problem = this.obstacle();
    if (problem) return Promise.resolve({ problem });
    const [asking, formedAt] = [asked ?? this.requests.pass(), performance.now()];
    const { cohort } = this;
    const { feed } = this.cache;
    if (
      cohort?.asking === asking &&
      cohort.feed === feed &&
      cohort.patienceMs === patienceMs &&
      formedAt - cohort.formedAt < COHORT_MS
    ) {
      return cohort.outcome;
    }
    this.cohort = { asking, feed, formedAt, patienceMs, outcome: this.catchUpWith(asking, patienceMs) };
    return this.cohort.outcome;
  }

  private async catchUpWith(asking: EndsRequest, patienceMs: number): Promise<Proof | Unproven> {
    const { cache } = this;
    const startedAt = performance.now();
    const timeLeft = (): number => startedAt + patienceMs - performance.now();

    let ends = await within(timeLeft(), asking, NO_ANSWER);
    if ('offsets' in ends && hasOvertaken(cache.feed, this.topics(), ends)) ends = NO_ANSWER;
    while ('problem' in ends) {
      if (timeLeft() <= 0) return ends;
      ends = await within(timeLeft(), this.requests.pass(), ends);
    }
    for (;;) {
      const obstacle = this.obstacle() ?? absenceIn(ends, cache.feed);
      const problem = obstacle ?? lagOf(cache.feed, ends);
      if (problem === undefined) break;
      if (obstacle || timeLeft() <= 0) return { problem };
      const pollMs = Math.min(2 + (performance.now() - startedAt) / 4, MAX_POLL_MS);
      await within(timeLeft(), this.changes.next(pollMs), undefined);
    }
    const { askedAt: at, topics } = ends;
    return (this.proof = this.proofSince(at) ?? {
      at,
      topics,
      revision: cache.version.revision,
      generation: cache.generation,
    });
  }

  private async askKafka(): EndsRequest {
    const [askedAt, before, topics] = [performance.now(), this.cache.feed, this.topics()];
    try {
      if (!this.client) throw new Error(NO_BROKERS);
      const { layout, offsets } = await this.client.ends(topics);
      const outdated = outdatedIn(layout, before);
      if (outdated) throw new Error(outdated);
      return { askedAt, before, topics, layout, offsets };
    } catch (error) {
      await pause(REST_AFTER_FAILURE_MS);
      return { problem: messageOf(error) };
    }
  }
}
