import { Inject, Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import { Barrier, FactCache } from '#cache';
import { type FeedState, type Hold, messageOf, SaysoError } from '#core';
import { Kafka } from '../kafka/kafka.js';
import type { Surveyor } from '../kafka/surveyor.js';
import { Changes } from '../platform/changes.js';
import { Lifetime, pause, within } from '../platform/lifetime.js';
import { Condition, LOG, type Log } from '../platform/log.js';
import { Metrics } from '../platform/metrics.js';
import { labelOf, type Settings, SETTINGS_TOKEN } from '../settings/settings.js';
import { holdAmong, holdOnAll, type Parties } from './holds.js';
import { awaitedTopics, configuredTopics, type NamedTopic } from './progress.js';
import { absenceIn, type Ends, gapIn, hasOvertaken, outdatedIn, shortfallOf } from './shortfall.js';

/** Resolves with the ends, or with why Kafka did not give them. */
type Question = Promise<Ends | string>;

/** The cache, from `revision` on and until it is reset, reflects all that `topics` had acknowledged by `at`. */
interface Proof {
  readonly at: number;
  readonly topics: readonly string[];
  readonly revision: number;
  readonly resets: number;
}

/** Reads that share a question to Kafka and arrive together share the wait, and its timers, too. */
interface Cohort {
  readonly asking: Question;
  /** As it was when the first of them had passed the store's barrier. */
  readonly feed: FeedState;
  readonly formedAt: number;
  readonly patienceMs: number;
  readonly problem: Promise<string | undefined>;
}

const NO_ANSWER = 'Kafka did not answer in time';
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
@Injectable()
export class FeedBarrier implements OnApplicationBootstrap {
  private readonly configured: readonly NamedTopic[];
  private readonly surveyor: Surveyor;
  private readonly questions = new Barrier(() => this.askKafka());
  private readonly trouble: Condition;
  private cohort: Cohort | undefined;
  private proof: Proof | undefined;
  private awaited: { feed: FeedState; topics: readonly string[] } | undefined;

  constructor(
    private readonly cache: FactCache,
    private readonly changes: Changes,
    private readonly kafka: Kafka,
    private readonly lifetime: Lifetime,
    private readonly metrics: Metrics,
    @Inject(SETTINGS_TOKEN) private readonly settings: Settings,
    @Inject(LOG) log: Log,
  ) {
    this.configured = configuredTopics(settings);
    this.surveyor = kafka.surveyor();
    this.trouble = new Condition(log, { began: 'the feed is not current', ended: 'the feed is current' });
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
    return bypassUntil !== undefined && Date.now() < bypassUntil ? bypassUntil : undefined;
  }

  get holds(): readonly Hold[] | undefined {
    return this.settings.kafkaOnRefused === 'hold' ? this.cache.feed.holds : undefined;
  }

  /** Why the feed is not current, if it is not. */
  get problem(): string | undefined {
    if (this.isCurrent()) return undefined;
    return this.obstacle() ?? this.trouble.problem ?? 'a proof is still under way';
  }

  onApplicationBootstrap(): void {
    this.lifetime.repeat(MONITOR_EVERY_MS, async () => {
      const proving = this.topics().length > 0 ? this.prove(this.settings.feedDeadline) : undefined;
      const problem = await proving;
      if (!this.lifetime.signal.aborted) this.trouble.set(problem);
    });
  }

  /** Whether the changes up to `revision` include all that Kafka had acknowledged a moment ago. */
  isCurrent(revision = Infinity): boolean {
    if (this.topics().length === 0) return true;
    return (
      this.isProvenSince(performance.now() - RECENT_MS) && revision >= (this.proof?.revision ?? Infinity)
    );
  }

  /** Lets Kafka work on the question while the read waits for the store. `pass` takes it from there. */
  askAhead(): Question | undefined {
    return this.topics().length === 0 || this.obstacle() ? undefined : this.questions.pass();
  }

  /**
   * Resolves once the cache reflects all that Kafka had acknowledged by `since`, a `performance.now()`.
   * The caller has passed the cache's own barrier, so the topics and any bypass are up to date.
   */
  async pass(
    since: number,
    about: readonly (Parties | undefined)[],
    asked?: Question,
  ): Promise<'current' | 'bypassed'> {
    if (this.topics().length === 0) return 'current';
    const patienceMs = this.bypassUntil ? BYPASS_PATIENCE_MS : this.settings.feedDeadline;
    const unproven = this.isProvenSince(since) ? undefined : await this.prove(patienceMs, asked);
    const { holds } = this;
    const held = holds && unproven === undefined ? holdAmong(holds, about) : undefined;
    const problem = unproven ?? holdOnAll(holds) ?? held?.problem;
    const result = problem === undefined ? 'current' : this.bypassUntil ? 'bypassed' : 'refused';
    this.metrics.countFeedWait(result);
    if (result !== 'refused') return result;
    throw new SaysoError('feed_unavailable', `the feed cannot be proven current: ${problem ?? ''}`, {
      index: about.length > 1 ? held?.index : undefined,
    });
  }

  private topics(): readonly string[] {
    const { feed } = this.cache;
    if (this.awaited?.feed !== feed) this.awaited = { feed, topics: awaitedTopics(feed, this.configured) };
    return this.awaited.topics;
  }

  private obstacle(): string | undefined {
    if (this.kafka.configured) return gapIn(this.cache.feed, this.topics()) ?? holdOnAll(this.holds);
    return `the store is fed from Kafka, and this node has no ${labelOf('kafkaBrokers')}`;
  }

  private isProvenSince(since: number): boolean {
    const { proof } = this;
    if (!proof || proof.at < since || proof.resets !== this.cache.counts.resets) return false;
    return this.topics().every((topic) => proof.topics.includes(topic)) && !this.obstacle();
  }

  /** Resolves with what stands in the way of a proof, or with nothing once there is one. */
  private prove(patienceMs: number, asked?: Question): Promise<string | undefined> {
    const obstacle = this.obstacle();
    if (obstacle) return Promise.resolve(obstacle);
    const [asking, formedAt] = [asked ?? this.questions.pass(), performance.now()];
    const { cohort } = this;
    const { feed } = this.cache;
    if (
      cohort?.asking === asking &&
      cohort.feed === feed &&
      cohort.patienceMs === patienceMs &&
      formedAt - cohort.formedAt < COHORT_MS
    ) {
      return cohort.problem;
    }
    this.cohort = { asking, feed, formedAt, patienceMs, problem: this.catchUpWith(asking, patienceMs) };
    return this.cohort.problem;
  }

  private async catchUpWith(asking: Question, patienceMs: number): Promise<string | undefined> {
    const startedAt = performance.now();
    const timeLeft = (): number => startedAt + patienceMs - performance.now();

    let ends = await within(timeLeft(), asking, NO_ANSWER);
    if (typeof ends !== 'string' && hasOvertaken(this.cache.feed, this.topics(), ends)) ends = NO_ANSWER;
    while (typeof ends === 'string') {
      if (timeLeft() <= 0) return ends;
      ends = await within(timeLeft(), this.questions.pass(), ends);
    }
    for (;;) {
      const obstacle = this.obstacle() ?? absenceIn(ends, this.cache.feed);
      const problem = obstacle ?? shortfallOf(this.cache.feed, ends);
      if (problem === undefined) break;
      if (obstacle || timeLeft() <= 0) return problem;
      const pollMs = Math.min(2 + (performance.now() - startedAt) / 4, MAX_POLL_MS);
      await within(timeLeft(), this.changes.next(pollMs), undefined);
    }
    if (!this.isProvenSince(ends.askedAt)) {
      this.proof = {
        at: ends.askedAt,
        topics: ends.topics,
        revision: this.cache.version.revision,
        resets: this.cache.counts.resets,
      };
    }
    return undefined;
  }

  private async askKafka(): Question {
    const [askedAt, before, topics] = [performance.now(), this.cache.feed, this.topics()];
    try {
      const { layout, offsets } = await this.surveyor.ends(topics);
      const outdated = outdatedIn(layout, before);
      if (outdated) throw new Error(outdated);
      return { askedAt, before, topics, layout, offsets };
    } catch (error) {
      await pause(REST_AFTER_FAILURE_MS);
      return messageOf(error);
    }
  }
}
