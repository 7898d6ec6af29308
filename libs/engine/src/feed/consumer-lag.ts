import type { FeedState } from '#core';
import { type Layout, type Offsets, partitionName, partitionsOf } from '../ports/feed.js';
import { awaitedTopics, partitionIn, topicIn } from './progress.js';

/** Where Kafka's topics ended, at some moment after `askedAt`. */
export interface Ends {
  /** A `performance.now()`. */
  readonly askedAt: number;
  /** The feed's progress at that time. */
  readonly before: FeedState;
  readonly topics: readonly string[];
  readonly layout: Layout;
  readonly offsets: Offsets;
}

/** Why the facts that go with `feed` may lack a record from before those ends, if they may. */
export function lagOf(feed: FeedState, { before, topics, layout, offsets }: Ends): string | undefined {
  for (const topic of topics) {
    const [progress, earlier] = [topicIn(feed, topic), topicIn(before, topic)];
    if (progress?.id !== undefined && progress.id !== layout.topics.get(topic)?.id) {
      return `topic ${topic} is not the one that the store has read: it was deleted, or this is another cluster`;
    }
    for (const [partition, end] of offsets.get(topic)?.entries() ?? []) {
      const name = partitionName({ topic, partition });
      if (earlier?.id === progress?.id && partitionIn(earlier, partition).next > end) {
        return `${name} ends at offset ${end}, before what the store has read: Kafka has lost records`;
      }
      const { next, epoch = -1 } = partitionIn(progress, partition);
      if (next > 0 && epoch < (layout.topics.get(topic)?.partitions[partition]?.epoch ?? Infinity)) {
        return `${name} has a new leader, and no consumer has yet confirmed that its log is whole`;
      }
      if (next < end) {
        return `${name} is applied up to offset ${next} of ${end}: a transaction is open, or no consumer keeps up`;
      }
    }
  }
  return undefined;
}

/**
 * Whether `feed` has moved in a way that these ends cannot be judged by: to another topic, or past an end,
 * which is either news since the question or a sign that Kafka has lost records. Asking again tells which.
 */
export function hasOvertaken(feed: FeedState, awaited: readonly string[], ends: Ends): boolean {
  return awaited.some((topic) => {
    const progress = topicIn(feed, topic);
    return (
      !ends.topics.includes(topic) ||
      progress?.id !== topicIn(ends.before, topic)?.id ||
      ends.offsets.get(topic)?.some((end, partition) => partitionIn(progress, partition).next > end)
    );
  });
}

/** A partition that `feed` has read under a later leader than the one that gave its end. */
export function outdatedIn(layout: Layout, feed: FeedState): string | undefined {
  const outdated = partitionsOf(layout).find(({ topic, partition, epoch }) => {
    const progress = topicIn(feed, topic);
    return (
      progress?.id === layout.topics.get(topic)?.id && (partitionIn(progress, partition).epoch ?? -1) > epoch
    );
  });
  return outdated && `${partitionName(outdated)} has a leader from before the one that the store has read`;
}

/** Its name may be misspelt, while the revocations go to another. */
export function absenceIn({ topics, layout }: Ends, feed: FeedState): string | undefined {
  // Consumers enrol their topics. One that only a bystander names, perhaps by default, matters until they have.
  const enrolled = awaitedTopics(feed, []);
  const expected = topics.filter((topic) => enrolled.length === 0 || enrolled.includes(topic));
  const absent = expected.find((topic) => !layout.topics.has(topic));
  return absent && `topic ${absent} does not exist; create it, or see "sayso feed forget"`;
}

/** What keeps the feed from being current until an operator acts. */
export function gapIn(feed: FeedState, topics: readonly string[]): string | undefined {
  const gapped = feed.topics.find(({ topic, gap }) => gap !== undefined && topics.includes(topic));
  return gapped?.gap && `${gapped.gap}; see "sayso feed accept-gap"`;
}
