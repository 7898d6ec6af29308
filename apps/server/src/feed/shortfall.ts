import type { FeedState } from '#core';
import type { Layout } from '../kafka/layout.js';
import { nameOf, type Offsets } from '../kafka/surveyor.js';
import { partitionIn, topicIn } from './progress.js';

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
export function shortfallOf(feed: FeedState, { before, topics, layout, offsets }: Ends): string | undefined {
  for (const topic of topics) {
    const [progress, earlier] = [topicIn(feed, topic), topicIn(before, topic)];
    if (progress?.id !== undefined && progress.id !== layout.topics.get(topic)?.id) {
      // A topic that was created and read after Kafka was asked had nothing to miss.
      if (earlier?.id === undefined && !layout.topics.has(topic)) continue;
      return `topic ${topic} is not the one that the store has read: it was deleted, or this is another cluster`;
    }
    for (const [partition, end] of offsets.get(topic)?.entries() ?? []) {
      const name = nameOf({ topic, partition });
      if (earlier?.id === progress?.id && partitionIn(earlier, partition).next > end) {
        return `${name} ends at offset ${end}, before what the store has read: Kafka has lost records`;
      }
      const { next } = partitionIn(progress, partition);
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

/** What keeps the feed from being current until an operator acts. */
export function obstacleIn(feed: FeedState, topics: readonly string[], hold: boolean): string | undefined {
  const gapped = feed.topics.find(({ topic, gap }) => gap !== undefined && topics.includes(topic));
  if (gapped?.gap) return `${gapped.gap}; see "sayso feed accept-gap"`;
  if (!hold || feed.openDeadLetters === 0) return undefined;
  return `open dead letters (${feed.openDeadLetters}) hold the feed; see "sayso dead-letters list"`;
}
