import { Inject, Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import { FactCache } from '#cache';
import { Kafka, SAFE_MIN_INSYNC } from '../kafka/kafka.js';
import { errorName } from '../kafka/kafkajs-internals.js';
import type { TopicLayout } from '../kafka/layout.js';
import { describeTopicConfig, HIGH_WATERMARK, NO_ERROR, type TopicConfig } from '../kafka/protocol.js';
import type { Surveyor } from '../kafka/surveyor.js';
import { Lifetime } from '../platform/lifetime.js';
import { LOG, type Log } from '../platform/log.js';
import { Metrics } from '../platform/metrics.js';
import { type Settings, SETTINGS_TOKEN } from '../settings/settings.js';
import { configuredTopics, partitionIn, topicIn } from './progress.js';

interface Inspection {
  readonly id: string | undefined;
  readonly at: number;
  readonly warnings: readonly string[];
}

export interface TopicStatus {
  topic: string;
  bulk: boolean;
  gap?: string;
  /** `end` and `lag` are left out while Kafka does not give them. */
  partitions: { partition: number; next: number; end?: number; lag?: number }[];
}

const LOOK_EVERY_MS = 1000;
const SETTINGS_EVERY_MS = 60_000;

/** Tells operators how far behind each topic is, and whether its settings keep the promise. */
@Injectable()
export class TopicInspector implements OnApplicationBootstrap {
  private readonly surveyor: Surveyor;
  private readonly inspections = new Map<string, Inspection>();
  private readonly ends = new Map<string, readonly number[] | undefined>();

  constructor(
    private readonly kafka: Kafka,
    private readonly cache: FactCache,
    private readonly lifetime: Lifetime,
    metrics: Metrics,
    @Inject(SETTINGS_TOKEN) private readonly settings: Settings,
    @Inject(LOG) private readonly log: Log,
  ) {
    this.surveyor = kafka.surveyor();
    lifetime.signal.addEventListener('abort', () => this.surveyor.brokers.close());
    metrics.gauge('sayso_feed_lag', 'Offsets in Kafka that are not applied yet, over all topics', () =>
      this.topics.flatMap(({ partitions }) => partitions).reduce((sum, { lag = 0 }) => sum + lag, 0),
    );
    metrics.gauge(
      'sayso_feed_gaps',
      'Topics with a gap that no operator has accepted',
      () => cache.feed.topics.filter(({ gap }) => gap !== undefined).length,
    );
  }

  get warnings(): string[] {
    return this.topics.flatMap(({ topic }) => this.inspections.get(topic)?.warnings ?? []);
  }

  get topics(): TopicStatus[] {
    const { feed } = this.cache;
    const named = new Map(
      [...configuredTopics(this.settings), ...feed.topics].map(({ topic, bulk }) => [topic, bulk]),
    );
    return [...named.keys()].sort().map((topic) => {
      const [progress, ends = []] = [topicIn(feed, topic), this.ends.get(topic)];
      const numbers = new Set([
        ...ends.keys(),
        ...(progress?.partitions ?? []).map(({ partition }) => partition),
      ]);
      const partitions = [...numbers]
        .sort((left, right) => left - right)
        .map((partition) => {
          const [{ next }, end] = [partitionIn(progress, partition), ends[partition]];
          return end === undefined
            ? { partition, next }
            : { partition, next, end: Math.max(end, next), lag: Math.max(end - next, 0) };
        });
      return { topic, bulk: named.get(topic) ?? false, gap: progress?.gap, partitions };
    });
  }

  onApplicationBootstrap(): void {
    // The feed barrier and the consumer report Kafka's outages.
    if (this.kafka.configured)
      this.lifetime.repeat(LOOK_EVERY_MS, () => this.look().catch(() => this.ends.clear()));
  }

  private async look(): Promise<void> {
    const names = this.topics.map(({ topic }) => topic);
    const { topics, doubt } = await this.surveyor.survey(names);
    for (const topic of names) {
      const layout = topics.get(topic);
      if (layout || !doubt) await this.inspect(topic, layout);
      const offsets = await this.surveyor
        .offsets(layout?.partitions ?? [], HIGH_WATERMARK)
        .catch(() => undefined);
      this.ends.set(topic, offsets?.get(topic));
    }
  }

  private async inspect(topic: string, layout: TopicLayout | undefined): Promise<void> {
    const last = this.inspections.get(topic);
    if (last && last.id === layout?.id && performance.now() - last.at < SETTINGS_EVERY_MS) return;
    let weaknesses = ['does not exist'];
    if (layout) {
      const leader = layout.partitions.find((partition) => partition.leader !== undefined)?.leader;
      const config = leader && (await this.surveyor.brokers.ask(leader, describeTopicConfig(topic)));
      if (!config) return;
      this.kafka.minInsync.set(topic, Number(config.entries.get('min.insync.replicas') ?? SAFE_MIN_INSYNC));
      weaknesses = weaknessesOf(layout, config);
    }
    const warnings = weaknesses.map((weakness) => `topic ${topic} ${weakness}`);
    for (const warning of warnings) if (!last?.warnings.includes(warning)) this.log.warn({ topic }, warning);
    this.inspections.set(topic, { id: layout?.id, at: performance.now(), warnings });
  }
}

function weaknessesOf({ partitions }: TopicLayout, { error, entries }: TopicConfig): string[] {
  if (error !== NO_ERROR)
    return [`has settings that cannot be read (${errorName(error)}), so they are not checked`];
  const replicated = partitions.some(({ replicas }) => replicas.length > 1);
  const losing = 'a change of leader can lose an acknowledged revocation';
  const weaknesses: string[] = [];
  if (replicated && Number(entries.get('min.insync.replicas')) < SAFE_MIN_INSYNC) {
    weaknesses.push(`has min.insync.replicas=1: ${losing}`);
  }
  if (replicated && entries.get('unclean.leader.election.enable') === 'true') {
    weaknesses.push(`has unclean.leader.election.enable=true: ${losing}`);
  }
  if (entries.get('cleanup.policy')?.includes('compact')) {
    weaknesses.push(
      'is compacted: a revocation that is not yet applied is lost if a later record has its key',
    );
  }
  return weaknesses;
}
