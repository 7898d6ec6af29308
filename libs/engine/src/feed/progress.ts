/** Reading and changing a FeedState, which is immutable. */
import { BEFORE_ALL } from '#api';
import type { FeedState, PartitionProgress, TopicProgress } from '#core';
import type { NamedTopic } from '../ports/feed.js';

export function topicIn(feed: FeedState, topic: string): TopicProgress | undefined {
  return feed.topics.find((progress) => progress.topic === topic);
}

/** A partition that was added to a known topic is read from its very first offset. */
export function partitionIn(topic: TopicProgress | undefined, partition: number): PartitionProgress {
  return (
    topic?.partitions.find((progress) => progress.partition === partition) ?? {
      partition,
      next: 0,
      lastPlace: BEFORE_ALL,
    }
  );
}

export function withTopic(feed: FeedState, topic: TopicProgress): FeedState {
  return { ...feed, topics: [...withoutTopic(feed, topic.topic).topics, topic] };
}

export function withoutTopic(feed: FeedState, topic: string): FeedState {
  return { ...feed, topics: feed.topics.filter((progress) => progress.topic !== topic) };
}

export function withPartition(topic: TopicProgress, progress: PartitionProgress): TopicProgress {
  const others = topic.partitions.filter(({ partition }) => partition !== progress.partition);
  return { ...topic, partitions: [...others, progress] };
}

/** A topic is waited for if either the store or this node says so: a node set up wrongly cannot skip one. */
export function awaitedTopics(feed: FeedState, configured: readonly NamedTopic[]): string[] {
  return [...new Set([...feed.topics, ...configured].flatMap(({ topic, bulk }) => (bulk ? [] : topic)))];
}
