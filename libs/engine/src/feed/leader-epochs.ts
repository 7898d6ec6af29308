import type { FactCache } from '#cache';
import { groupBy } from '#core';
import { type FeedClient, type Layout, type Leadership, partitionName } from '../ports/feed.js';
import { partitionIn, topicIn, withPartition } from './progress.js';
import type { TopicRegister } from './topic-register.js';

/** A partition whose leader is in another epoch than the store's offset. */
interface Succession extends Leadership {
  readonly topicId: string;
  readonly since: number | undefined;
}

/** For this long, an epoch below the store's may only be old news. After that, Kafka itself has gone back. */
const OLD_NEWS_MS = 10_000;

/**
 * A new leader's log may lack the last records that were read, and have others at their offsets. So an offset is
 * neither read from nor believed under a new leader until that has said where the offset's epoch ends (KIP-320).
 */
export class LeaderEpochs {
  private behindSince = new Map<string, number>();

  constructor(
    private readonly cache: FactCache,
    private readonly register: TopicRegister,
  ) {}

  /** Rejects if a leader does not answer. The others' partitions are confirmed regardless. */
  async confirm(client: FeedClient, layout: Layout): Promise<void> {
    if (layout.doubt) return;
    const groups = groupBy(this.successionsIn(layout), ({ topic, leader = '' }) => `${topic} ${leader}`);
    const confirming = [...groups.values()].map((group) => this.confirmWithLeader(client, group));
    await Promise.allSettled(confirming);
    await Promise.all(confirming);
  }

  private successionsIn({ topics }: Layout): Succession[] {
    const [now, wasBehind] = [performance.now(), this.behindSince];
    this.behindSince = new Map();
    return [...topics].flatMap(([topic, { id, partitions }]) => {
      const progress = topicIn(this.cache.feed, topic);
      if (progress?.id !== id) return [];
      return partitions.flatMap((led) => {
        const since = partitionIn(progress, led.partition).epoch;
        if (since === led.epoch || led.leader === undefined) return [];
        if (since !== undefined && since > led.epoch) {
          const firstSeen = wasBehind.get(partitionName(led)) ?? now;
          this.behindSince.set(partitionName(led), firstSeen);
          if (now - firstSeen < OLD_NEWS_MS) return [];
        }
        return { ...led, topicId: id, since };
      });
    });
  }

  /** `group` is of one topic and one leader. */
  private async confirmWithLeader(client: FeedClient, group: readonly Succession[]): Promise<void> {
    const [{ topic, topicId, leader = '' }] = group as [Succession];
    // The leader's own epoch ends where its log does.
    const asked = group.map((led) => ({ ...led, since: Math.min(led.since ?? led.epoch, led.epoch) }));
    const answers = await client.epochEnds(leader, asked);
    const ends = new Map(answers.flatMap((end) => ('offset' in end ? [[end.partition, end.offset]] : [])));

    await this.register.amend(topic, (known) => {
      let [progress, gap]: [typeof known, string?] = [known];
      for (const led of known.id === topicId ? group : []) {
        const [position, end] = [partitionIn(progress, led.partition), ends.get(led.partition)];
        if (end === undefined || position.epoch !== led.since) continue;
        const next = Math.min(position.next, Math.max(end, 0));
        if (next < position.next)
          gap = `${partitionName(led)} went back from offset ${position.next} to ${next}: Kafka has lost records`;
        else if (next > 0 && led.epoch < (led.since ?? 0))
          gap = `${partitionName(led)} went back to an earlier leader epoch: Kafka may have lost records`;
        progress = withPartition(progress, { ...position, next, epoch: led.epoch });
      }
      return progress === known ? undefined : { progress, gap };
    });
    const failed = answers.find((end) => 'failure' in end);
    if (failed) throw new Error(`${partitionName(failed)}: ${failed.failure}`);
  }
}
