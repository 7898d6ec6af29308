import { Barrier } from '#cache';
import { messageOf } from '#core';
import type { Brokers } from './brokers.js';
import { errorName } from './kafkajs-internals.js';
import { type Layout, layoutFrom, type Leadership, partitionsOf, isLedAlike } from './layout.js';
import {
  groupBy,
  HIGH_WATERMARK,
  type ListedOffset,
  listOffsets,
  type Metadata,
  metadata,
  NO_ERROR,
} from './protocol.js';

/** An offset for each partition, by topic and then by partition number. */
export type Offsets = ReadonlyMap<string, readonly number[]>;

/** Finds out who leads some topics, and where their partitions start and end. One survey runs at a time. */
export class Surveyor {
  // A broker that is slow or frozen is left with one request, however many surveys pass it by.
  private readonly questions = new Map<string, Barrier<Metadata>>();
  private wanted: readonly string[] = [];
  private latest: Layout | undefined;

  constructor(
    readonly brokers: Brokers,
    private readonly minInsync: (topic: string) => number,
  ) {}

  /** Rests only on answers to questions asked after this call. Rejects if no broker answers. */
  survey(topics: readonly string[]): Promise<Layout> {
    this.wanted = topics;
    return new Promise((resolve, reject) => {
      const answers = new Map<string, Metadata>();
      const asked = new Set<string>();
      const failures: string[] = [];
      let layout: Layout | undefined;
      let done = false;

      const ask = (addresses: readonly string[]): void => {
        for (const address of addresses) {
          if (asked.has(address)) continue;
          asked.add(address);
          this.question(address).then(
            (answer) => consider(() => answers.set(address, answer)),
            (error: unknown) => consider(() => failures.push(messageOf(error))),
          );
        }
      };
      const consider = (note: () => unknown): void => {
        if (done) return;
        note();
        if (answers.size > 0) this.latest = layout = layoutFrom(answers, topics, this.minInsync);
        const certain = layout !== undefined && layout.doubt === undefined;
        if (!certain) ask(layout?.brokers ?? this.brokers.seeds);
        done = certain || answers.size + failures.length === asked.size;
        if (done && layout) resolve(layout);
        else if (done) reject(new Error(failures[0]));
      };
      const known = this.latest?.brokers ?? [];
      ask(known.length > 0 ? known : this.brokers.seeds);
    });
  }

  /**
   * Where the partitions end, by the word of leaders whom a survey confirms. Both questions must start after this
   * call, in either order. So the last known leaders are asked meanwhile, and believed if they still lead.
   */
  async ends(topics: readonly string[]): Promise<{ layout: Layout; offsets: Offsets }> {
    const endsIn = (layout: Layout): Promise<Offsets> => this.offsets(partitionsOf(layout), HIGH_WATERMARK);
    const expected = this.latest;
    const early = expected && !expected.doubt ? endsIn(expected) : undefined;
    early?.catch(() => undefined);
    const layout = await this.survey(topics);
    if (layout.doubt) throw new Error(layout.doubt);
    return { layout, offsets: await ((expected && isLedAlike(expected, layout) && early) || endsIn(layout)) };
  }

  /** `which` is HIGH_WATERMARK or LOG_START. Rejects unless every leader answers for every partition. */
  async offsets(partitions: readonly Leadership[], which: number): Promise<Offsets> {
    const leaderless = partitions.find(({ leader }) => leader === undefined);
    if (leaderless) throw new Error(`${nameOf(leaderless)} has no leader`);
    const byLeader = groupBy(partitions, ({ leader = '' }) => leader);
    const answers = await Promise.all(
      Array.from(byLeader, ([leader, led]) => this.brokers.ask(leader, listOffsets(led, which))),
    );
    const listed = new Map<string, ListedOffset>(answers.flat().map((answer) => [nameOf(answer), answer]));

    const offsets = new Map<string, number[]>();
    for (const asked of partitions) {
      const answer = listed.get(nameOf(asked));
      if (answer?.error !== NO_ERROR || answer.offset < 0) {
        throw new Error(
          `${nameOf(asked)}: ${answer?.error ? errorName(answer.error) : 'no offset was given'}`,
        );
      }
      const ofTopic = offsets.get(asked.topic) ?? [];
      ofTopic[asked.partition] = answer.offset;
      offsets.set(asked.topic, ofTopic);
    }
    return offsets;
  }

  private question(address: string): Promise<Metadata> {
    const barrier =
      this.questions.get(address) ?? new Barrier(() => this.brokers.ask(address, metadata(this.wanted)));
    this.questions.set(address, barrier);
    return barrier.pass();
  }
}

export function nameOf({ topic, partition }: { topic: string; partition: number }): string {
  return `partition ${partition} of ${topic}`;
}
