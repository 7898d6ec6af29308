import type { Layout, Leadership } from '#engine';
import { errorName } from './kafkajs-internals.js';
import { type Metadata, NO_ERROR, UNKNOWN_TOPIC } from './protocol.js';

/** What each broker said, by its address. */
export type Answers = ReadonlyMap<string, Metadata>;

/**
 * A leader that was replaced while it was paused still answers, with an end that has moved on elsewhere.
 * But a write acknowledged by its successor is on `minInsync` replicas, and each of those knows the new
 * epoch. So it is enough that fewer than `minInsync` replicas are silent, and to believe the highest epoch.
 */
export function layoutFrom(
  answers: Answers,
  wanted: readonly string[],
  minInsync: (topic: string) => number,
): Layout {
  const addresses = new Map([...answers.values()].flatMap((answer) => [...answer.brokers]));
  const brokers = [...addresses.values()];
  const topics = new Map<string, { id: string; partitions: Leadership[] }>();
  const doubts: string[] = [];

  for (const { error, topic, id, partitions } of [...answers.values()].flatMap((answer) => answer.topics)) {
    if (error === UNKNOWN_TOPIC) continue;
    const known = topics.get(topic) ?? { id, partitions: [] };
    if (error !== NO_ERROR || id !== known.id) {
      doubts.push(`topic ${topic}: ${error === NO_ERROR ? 'it is being recreated' : errorName(error)}`);
      continue;
    }
    topics.set(topic, known);
    for (const { partition, epoch, leader, replicas } of partitions) {
      if (epoch <= (known.partitions[partition]?.epoch ?? -Infinity)) continue;
      known.partitions[partition] = {
        ...{ topic, partition, epoch },
        leader: addresses.get(leader),
        replicas: replicas.map((replica) => addresses.get(replica)),
      };
    }
  }

  for (const topic of wanted) {
    // Any brokers could be the first to hold a new topic, or a partition that was added to one.
    for (const { replicas } of [...(topics.get(topic)?.partitions ?? []), { replicas: brokers }]) {
      const heard = replicas.filter((address) => address !== undefined && answers.has(address)).length;
      const needed = Math.max(replicas.length - minInsync(topic) + 1, 1);
      if (heard < needed)
        doubts.push(`topic ${topic}: ${heard} of the ${needed} brokers needed said who leads`);
    }
  }
  return { brokers, topics, doubt: doubts[0] };
}

/** Whether both have the same topics and partitions, under the same leaders in the same epochs. */
export function isLedAlike(left: Layout, right: Layout): boolean {
  return JSON.stringify([...left.topics]) === JSON.stringify([...right.topics]);
}
