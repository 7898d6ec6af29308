import { randomBytes } from 'node:crypto';
import { BEFORE_ALL, type Stamp, stampOf } from '#api';
import { FactCache } from '#cache';
import type { Affected, FeedState } from '#core';
import type { FeedRecord, InEpoch } from '../ports/feed.js';
import type { DeadLetter } from '../ports/sessions.js';
import type { Counter } from '../ports/telemetry.js';
import { giveWay } from '../runtime/give-way.js';
import type { Runtime } from '../runtime/runtime.js';
import type { Transaction } from '../store/transaction.js';
import { UNDER_LOCK } from '../store/write-queue.js';
import { affectedBy } from '../write/removals.js';
import { Write } from '../write/write.js';
import { Writer } from '../write/writer.js';
import { partitionIn, topicIn, withPartition, withTopic } from './progress.js';
import { type Accepted, type Reading, RecordReader, type Refused } from './record-reader.js';

/** All the committed records of a partition from offset `from` up to `next`. There may be none. */
export interface Batch extends InEpoch {
  readonly topicId: string;
  readonly from: number;
  readonly next: number;
  readonly records: readonly FeedRecord[];
}

/** The holds are read with every change, so beyond this many a letter holds everyone instead. */
const MAX_HELD_PRINCIPALS = 1000;
const RECORDS_PER_STEP = 100;

/** Applies what the consumer fetched. Every node tries, and the first to reach the store does it. */
export class Batches {
  private readonly countDeadLetters: Counter;

  constructor(
    private readonly reader: RecordReader,
    private readonly writer: Writer,
    private readonly cache: FactCache,
    private readonly runtime: Runtime,
  ) {
    this.countDeadLetters = runtime.metrics.counter(
      'sayso_dead_letters_total',
      'Kafka records that this node refused',
    );
  }

  /** Rejects only for an outage. A record that is refused becomes a dead letter. */
  async apply(batch: Batch): Promise<void> {
    if (!continues(this.cache.feed, batch)) return;
    const readings: Reading[] = [];
    let [from, events] = [batch.from, 0];
    const commitUpTo = async (next: number): Promise<void> => {
      const part = { ...batch, from, next };
      [from, events] = [next, 0];
      if (next > part.from) await this.commit(part, readings.splice(0));
    };
    for (const record of batch.records) {
      if (readings.length % RECORDS_PER_STEP === RECORDS_PER_STEP - 1) await giveWay(batch.topic);
      const reading = await this.reader
        .read(record, stampOf(this.runtime.clock.now()))
        .catch(async (error: unknown) => {
          // What comes before a record that is to be read again does not wait for it.
          await commitUpTo(record.offset);
          throw error;
        });
      const count = 'events' in reading ? reading.events.length : 0;
      // A large record is a commit of its own. One with a refused record reads more than facts, and so holds the lock.
      if (readings.length > 0 && events + count > UNDER_LOCK.events) await commitUpTo(record.offset);
      readings.push(reading);
      events += count;
    }
    await commitUpTo(batch.next);
  }

  private async commit(batch: Batch, readings: readonly Reading[]): Promise<void> {
    const events = readings.flatMap((reading) => ('events' in reading ? reading.events : []));
    const { result: deadLetters } = await this.writer.commit(
      { topic: batch.topic },
      events,
      (write) => applyBatch(write, batch, readings),
      { isRepeatable: readings.every((reading) => 'events' in reading) },
    );
    this.countDeadLetters(deadLetters.length);
    for (const { id, reason, record, holds } of deadLetters) {
      const { topic, partition, offset } = record;
      this.runtime.log.error(
        { id, topic, partition, offset, reason, holds },
        'set a record aside as a dead letter',
      );
    }
  }
}

/** False if another node got there first, if the store went back, or if the log is not known to be the one read so far. */
function continues(feed: FeedState, batch: Batch): boolean {
  const topic = topicIn(feed, batch.topic);
  const { next, epoch } = partitionIn(topic, batch.partition);
  return topic?.id === batch.topicId && epoch === batch.epoch && batch.from <= next && next < batch.next;
}

/** The facts, the dead letters and the offset go into one transaction. */
async function applyBatch(write: Write, batch: Batch, readings: readonly Reading[]): Promise<DeadLetter[]> {
  const { transaction } = write;
  const topic = topicIn(transaction.feed, batch.topic);
  if (!topic || !continues(transaction.feed, batch)) return [];
  const progress = partitionIn(topic, batch.partition);
  const unread = readings.filter(({ record }) => record.offset >= progress.next);

  const accepted = unread.filter((reading) => 'events' in reading);
  const lastPlace = await applyRecords(write, accepted, progress.lastPlace);
  const deadLetters: DeadLetter[] = [];
  for (const refused of unread.filter((reading) => 'refusal' in reading)) {
    const holds = topic.bulk ? [] : await holdsOf(transaction, refused);
    const named = deadLetterOf(refused, holds, transaction.now() / 1000, deadLetters.length);
    const letter = await write.erasing.unnamedLetter(named, refused.inputs);
    deadLetters.push(letter);
    transaction.openDeadLetter(letter);
  }
  transaction.changeFeed((feed) => {
    const current = topicIn(feed, batch.topic);
    if (!continues(feed, batch) || partitionIn(current, batch.partition).next !== progress.next)
      return undefined;
    return current && withTopic(feed, withPartition(current, { ...progress, next: batch.next, lastPlace }));
  });
  return deadLetters;
}

/** Applies records of one partition in order. Each untimed event takes a place after the one before it. */
async function applyRecords(write: Write, records: readonly Accepted[], lastPlace: Stamp): Promise<Stamp> {
  const earliest = records.reduce(
    (least, { recorded }) => Math.min(least, recorded),
    write.transaction.now(),
  );
  await write.prepare(
    records.flatMap(({ events }) => events),
    earliest,
  );
  for (const { record, events, recorded, isPlausible } of records) {
    const partition = `${record.topic}/${record.partition}`;
    for (const event of events) {
      const place = Math.max(isPlausible ? recorded : BEFORE_ALL, lastPlace + 1);
      const { outcome } = await write.apply(event, { via: 'feed', partition, recorded, place });
      if (event.time === undefined && outcome !== 'duplicate') lastPlace = place;
    }
  }
  return lastPlace;
}

async function holdsOf(transaction: Transaction, { inputs }: Refused): Promise<Affected> {
  const affected = await affectedBy(transaction, inputs);
  if (affected === 'anyone' || affected.length === 0) return affected;
  return affected.length + (transaction.feed.holds?.length ?? 0) > MAX_HELD_PRINCIPALS ? 'anyone' : affected;
}

/** Ids sort by age, and within a batch by offset. */
function deadLetterOf(
  { record, refusal }: Refused,
  holds: Affected,
  refusedAt: number,
  index: number,
): DeadLetter {
  const order = refusedAt.toString(36).padStart(9, '0') + index.toString(36).padStart(2, '0');
  return { id: `dl_${order}${randomBytes(4).toString('hex')}`, refusedAt, reason: refusal, record, holds };
}
