import { BEFORE_ALL } from '#api';
import { FactCache } from '#cache';
import type { TopicProgress } from '#core';
import {
  type FeedClient,
  type Layout,
  type Leadership,
  type NamedTopic,
  partitionName,
} from '../ports/feed.js';
import type { Log } from '../ports/telemetry.js';
import { Changes } from '../store/changes.js';
import { partitionIn, topicIn, withPartition, withTopic } from './progress.js';

/**
 * Keeps the store's list of topics true to Kafka, and notes there when records have been lost.
 * Every consuming node does so, and each change is made only if no other has been since Kafka was asked.
 */
export class TopicRegister {
  constructor(
    private readonly changes: Changes,
    private readonly cache: FactCache,
    private readonly log: Log,
  ) {}

  /** From here on, every node waits for these topics, whether or not it was told of them. */
  async enrol(topics: readonly NamedTopic[]): Promise<void> {
    await this.changes.commit((transaction) => {
      for (const { topic, bulk } of topics) {
        const known = topicIn(transaction.feed, topic);
        // One node's settings must not stop the others from waiting.
        if (known && (bulk || !known.bulk)) continue;
        transaction.feed = withTopic(transaction.feed, { topic, partitions: [], ...known, bulk });
      }
    });
    await this.cache.catchUp();
    for (const { topic, bulk } of topics) {
      if (!bulk || topicIn(this.cache.feed, topic)?.bulk !== false) continue;
      this.log.warn({ topic }, 'checks still wait for this bulk topic; see "sayso feed forget"');
    }
  }

  /** Finds out who leads the topics, and takes note of any that has appeared, gone or been replaced. */
  async refresh(client: FeedClient, topics: readonly NamedTopic[]): Promise<Layout> {
    const unlisted = topics.filter(({ topic }) => !topicIn(this.cache.feed, topic));
    if (unlisted.length > 0) await this.enrol(unlisted);
    const before = this.cache.feed;
    const layout = await client.layout(topics.map(({ topic }) => topic));
    if (layout.doubt) return layout;

    for (const { topic } of topics) {
      const { id, partitions = [] } = layout.topics.get(topic) ?? {};
      const known = topicIn(before, topic);
      if (id === known?.id && (id !== undefined || known?.wasAbsent)) continue;
      const starts = (await client.offsets(partitions, 'start')).get(topic) ?? [];
      const gap = known?.id && `topic ${topic} was deleted, perhaps with records that were never applied`;
      await this.amend(topic, (progress) => {
        if (progress.id !== known?.id) return undefined;
        // Without a position, a partition is read from offset 0, and a later start shows as a gap.
        const positions = progress.wasAbsent ? [] : starts;
        const fresh = positions.map((next, partition) => ({ partition, next, lastPlace: BEFORE_ALL }));
        return { progress: { ...progress, id, wasAbsent: id === undefined, partitions: fresh }, gap };
      });
    }
    return layout;
  }

  /** For a partition whose leader has no offset `next`. Reading goes on from what it does have. */
  async skipLostRecords(client: FeedClient, led: Leadership, topicId: string, next: number): Promise<void> {
    const offsetOf = async (which: 'start' | 'end'): Promise<number> =>
      (await client.offsets([led], which)).get(led.topic)?.[led.partition] ?? NaN;
    const [start, end] = [await offsetOf('start'), await offsetOf('end')];
    const { topics, doubt } = await client.layout([led.topic]);
    // A topic that has been replaced is for `refresh` to deal with.
    if (doubt || topics.get(led.topic)?.id !== topicId || (start <= next && next <= end)) return;

    const gap =
      next < start
        ? `${partitionName(led)} lost offsets ${next} to ${start - 1} before they were applied`
        : `${partitionName(led)} went back from offset ${next} to ${end}, and what was written there since may be skipped`;
    await this.amend(led.topic, (progress) => {
      const position = partitionIn(progress, led.partition);
      if (progress.id !== topicId || position.next !== next || position.epoch !== led.epoch) return undefined;
      return { progress: withPartition(progress, { ...position, next: next < start ? start : end }), gap };
    });
  }

  /** `change` runs under the store's lock, and returns nothing if it no longer applies. */
  async amend(
    topic: string,
    change: (progress: TopicProgress) => { progress: TopicProgress; gap: string | undefined } | undefined,
  ): Promise<void> {
    const { result: gap } = await this.changes.commit((transaction) => {
      const known = topicIn(transaction.feed, topic);
      const { progress, gap } = (known && change(known)) ?? {};
      if (progress) transaction.feed = withTopic(transaction.feed, { ...progress, gap: progress.gap ?? gap });
      return gap;
    });
    if (gap) this.log.error({ topic, gap }, 'the feed has a gap, which an operator must accept');
    await this.cache.catchUp();
  }
}
