import { type Act, formatMilliseconds, type JsonObject, quote, SaysoError } from '#api';
import { authorOf, type FeedState, type Sender, type TopicProgress } from '#core';
import type { Clock } from '../ports/clock.js';
import type { NamedTopic } from '../ports/feed.js';
import type { Log } from '../ports/telemetry.js';
import { Changes } from '../store/changes.js';
import { topicIn, withoutTopic, withTopic } from './progress.js';

/** The ways in which an operator can overrule the feed barrier. Each is stored, so it holds on every node. */
export class Overrides {
  constructor(
    private readonly changes: Changes,
    private readonly configured: readonly NamedTopic[],
    private readonly clock: Clock,
    private readonly log: Log,
  ) {}

  async bypass(by: Sender, forMs: number): Promise<{ revision: string; until: string }> {
    const bypassUntil = this.clock.now() + forMs;
    const until = formatMilliseconds(bypassUntil);
    const revision = await this.change(by, 'bypass.started', { until }, (feed) => ({ ...feed, bypassUntil }));
    this.log.warn({ until, by: by.id }, 'bypassed the feed barrier: checks may miss revocations in Kafka');
    return { revision, until };
  }

  async endBypass(by: Sender): Promise<string> {
    const revision = await this.change(by, 'bypass.ended', {}, (feed) => ({
      ...feed,
      bypassUntil: undefined,
    }));
    this.log.info({ by: by.id }, 'ended the bypass of the feed barrier');
    return revision;
  }

  async acceptGap(by: Sender, topic: string): Promise<string> {
    const revision = await this.change(by, 'gap.accepted', { topic }, (feed) => {
      const { gap, ...progress } = knownTopic(feed, topic);
      if (gap === undefined) throw new SaysoError('not_found', `topic ${quote(topic)} has no gap`);
      return withTopic(feed, progress);
    });
    this.log.warn({ topic, by: by.id }, 'accepted a gap in the feed');
    return revision;
  }

  /** A node that is still set to consume the topic enrols it again, and reads it from its start. */
  async forget(by: Sender, topic: string): Promise<string> {
    if (this.configured.some((configured) => configured.topic === topic)) {
      throw new SaysoError(
        'precondition_failed',
        `first remove topic ${quote(topic)} from the settings of every node`,
      );
    }
    const revision = await this.change(by, 'topic.forgotten', { topic }, (feed) =>
      withoutTopic(feed, knownTopic(feed, topic).topic),
    );
    this.log.warn({ topic, by: by.id }, 'forgot a topic: no check waits for it any more');
    return revision;
  }

  private async change(
    by: Sender,
    act: Act,
    data: JsonObject,
    change: (feed: FeedState) => FeedState,
  ): Promise<string> {
    const { revision } = await this.changes.commit((transaction) => {
      transaction.feed = change(transaction.feed);
      transaction.record(act, data, authorOf(by));
    });
    return String(revision);
  }
}

function knownTopic(feed: FeedState, topic: string): TopicProgress {
  const progress = topicIn(feed, topic);
  if (!progress) throw new SaysoError('not_found', `the feed has no topic ${quote(topic)}`);
  return progress;
}
