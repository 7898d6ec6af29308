import { type Kafka, Partitioners, type Producer } from 'kafkajs';

/** Half of what a broker takes in one batch by default. */
const BATCH_BYTES = 512 * 1024;
/** A record's header and framing, generously. */
const RECORD_OVERHEAD_BYTES = 128;
/** An idle kafkajs connection re-arms a timer every millisecond, so it is not kept for long. */
const IDLE_MS = 5000;
const RETRIES = 5;
const ALL_REPLICAS = -1;
const headersOf = (value: string): Record<string, string> => ({
  'content-type': `application/cloudevents${value.startsWith('[') ? '-batch' : ''}+json`,
});

export interface KeyedValue {
  key: string;
  value: string;
}

interface Waiting extends KeyedValue {
  /** Fires when its sender no longer waits. */
  abandoned: AbortSignal;
  resolve: () => void;
  reject: (error: unknown) => void;
}

/**
 * Sends records to one topic, in order, and gathers those that arrive during a send into the next.
 *
 * kafkajs takes back a failed request's sequence numbers, though the broker may have written it. Other records
 * sent under those numbers would be acknowledged as duplicates, and lost. Hence two invariants: a producer
 * has one send at a time, and is never used after one has failed.
 */
export class SendQueue {
  readonly #kafka: Pick<Kafka, 'producer'>;
  readonly #topic: string;
  readonly #waiting = new Set<Waiting>();
  #producer: Producer | undefined;
  #draining: Promise<void> | undefined;
  #idleTimer: NodeJS.Timeout | undefined;

  constructor(kafka: Pick<Kafka, 'producer'>, topic: string) {
    this.#kafka = kafka;
    this.#topic = topic;
  }

  /** Resolves once every in-sync replica has the record. */
  send(record: KeyedValue, abandoned: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#waiting.add({ ...record, abandoned, resolve, reject });
      this.#draining ??= this.#drain();
    });
  }

  async close(): Promise<void> {
    await this.#draining;
    await this.#disconnect();
  }

  async #drain(): Promise<void> {
    clearTimeout(this.#idleTimer);
    await Promise.resolve(); // Lets the rest of the caller's records join the first batch.
    for (let batch = this.#take(); batch.length > 0; batch = this.#take()) {
      try {
        await this.#produce(batch);
        for (const { resolve } of batch) resolve();
      } catch (error) {
        for (const { reject } of batch) reject(error);
        await this.#disconnect();
      }
    }
    this.#draining = undefined;
    this.#idleTimer = setTimeout(() => void this.#disconnect(), IDLE_MS).unref();
  }

  #take(): Waiting[] {
    const batch: Waiting[] = [];
    let bytes = 0;
    for (const record of this.#waiting) {
      if (!record.abandoned.aborted) {
        bytes += Buffer.byteLength(record.key) + Buffer.byteLength(record.value) + RECORD_OVERHEAD_BYTES;
        if (bytes > BATCH_BYTES && batch.length > 0) break;
        batch.push(record);
      }
      this.#waiting.delete(record);
    }
    return batch;
  }

  async #produce(batch: readonly KeyedValue[]): Promise<void> {
    if (!this.#producer) {
      this.#producer = this.#kafka.producer({
        idempotent: true,
        // A misspelt topic must fail, not swallow revocations where nobody reads them.
        allowAutoTopicCreation: false,
        // The same choice of partition as the Java client's.
        createPartitioner: Partitioners.DefaultPartitioner,
        retry: { retries: RETRIES },
      });
      await this.#producer.connect();
    }
    const messages = batch.map(({ key, value }) => ({ key, value, headers: headersOf(value) }));
    await this.#producer.send({ topic: this.#topic, acks: ALL_REPLICAS, messages });
  }

  async #disconnect(): Promise<void> {
    clearTimeout(this.#idleTimer);
    const producer = this.#producer;
    this.#producer = undefined;
    // Every sender has its outcome by now, and a failure here changes none.
    await producer?.disconnect().catch(() => undefined);
  }
}
