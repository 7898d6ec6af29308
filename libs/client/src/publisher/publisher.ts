import { Kafka, type KafkaConfig, logLevel } from 'kafkajs';
import { validTimeout, within } from '../deadline.js';
import { RefusedError, rootMessageOf, UnavailableError } from '../errors.js';
import { refuseStrayOptions } from '../http/options.js';
import type { CallOptions } from '../requests.js';
import type { SaysoEvent } from '../wire.js';
import { nextTime } from './clock.js';
import { eachOf, type Sealed, sealed, validSource } from './inspect.js';
import { type KeyedValue, SendQueue } from './send-queue.js';

const DEFAULT_TOPIC = 'sayso.events';
const DEFAULT_TIMEOUT_MS = 30_000;

export interface PublisherOptions {
  /** Names your system in its events, such as `urn:example:identity`. */
  source: string;
  /** It has to exist. By default the first of `SAYSO_KAFKA_TOPICS`, else `sayso.events`. */
  topic?: string;
  /** Your kafkajs client, or the configuration for one, whose `brokers` are by default `SAYSO_KAFKA_BROKERS`. */
  kafka?: Pick<Kafka, 'producer'> | Partial<KafkaConfig>;
  /** The deadline of each `publish`. By default 30 s. */
  timeoutMs?: number;
}

/** An event that Kafka has acknowledged. */
export interface Published {
  id: string;
  time: string;
  /** Faults that would have had it refused, were it not a revocation. */
  warnings: string[];
}

/**
 * Publishes events to the topic that Sayso consumes, as structured CloudEvents.
 *
 * @example
 * const publisher = new Publisher({ source: 'urn:example:identity', kafka: { brokers: ['kafka:9092'] } });
 * await publisher.publish({ type: 'principal.suspended', data: { principal: 'u_read' } });
 */
export class Publisher {
  readonly #source: string;
  readonly #topic: string;
  readonly #timeoutMs: number;
  readonly #queue: SendQueue;

  constructor(options: PublisherOptions) {
    refuseStrayOptions(options, ['source', 'topic', 'kafka', 'timeoutMs']);
    const { source, topic, kafka = {}, timeoutMs = DEFAULT_TIMEOUT_MS } = options;
    this.#source = validSource(source);
    this.#topic = topic ?? listIn('SAYSO_KAFKA_TOPICS')?.[0] ?? DEFAULT_TOPIC;
    this.#timeoutMs = validTimeout(timeoutMs);
    this.#queue = new SendQueue('producer' in kafka ? kafka : kafkaOf(kafka), this.#topic);
  }

  /**
   * Resolves once Kafka has acknowledged every event; from then on, any check with `waitForFeed` reflects them.
   * If one is invalid, none is sent. After an `UnavailableError`, any of them may have been written.
   */
  async publish(events: SaysoEvent | readonly SaysoEvent[], options: CallOptions = {}): Promise<Published[]> {
    const records = this.#sealed(events);
    await this.#deliver(records, options);
    return records.map(published);
  }

  /**
   * As `publish`, in one record, which Sayso applies in one commit. Records with the same key keep their order. A broker
   * takes about 1 MB in one, by default.
   */
  async publishTogether(
    key: string,
    events: readonly SaysoEvent[],
    options: CallOptions = {},
  ): Promise<Published[]> {
    const all = this.#sealed(events);
    await this.#deliver([{ key, value: `[${all.map(({ value }) => value).join()}]` }], options);
    return all.map(published);
  }

  /** Waits for what is being sent, and disconnects. A later `publish` connects again. */
  close(): Promise<void> {
    return this.#queue.close();
  }

  #sealed(events: SaysoEvent | readonly SaysoEvent[]): Sealed[] {
    return eachOf(events, (event) => sealed({ ...event, time: event.time ?? nextTime() }, this.#source));
  }

  async #deliver(records: readonly KeyedValue[], options: CallOptions): Promise<void> {
    refuseStrayOptions(options, ['signal', 'timeoutMs']);
    const { signal, timeoutMs = this.#timeoutMs } = options;
    const waiting = new AbortController();
    try {
      await within({ peer: 'Kafka', timeoutMs, signal }, () => this.#send(records, waiting.signal));
    } catch (error) {
      waiting.abort();
      throw error;
    }
  }

  async #send(records: readonly KeyedValue[], abandoned: AbortSignal): Promise<void> {
    try {
      await Promise.all(records.map((record) => this.#queue.send(record, abandoned)));
    } catch (cause) {
      const message = `Kafka did not acknowledge the events for ${this.#topic}: ${rootMessageOf(cause)}`;
      throw new UnavailableError('publish_failed', message, { cause });
    }
  }
}

function published({ id, time, warnings }: Sealed): Published {
  return { id, time: time as string, warnings };
}

function listIn(variable: string): string[] | undefined {
  const list = process.env[variable];
  return list ? list.split(',').map((item) => item.trim()) : undefined;
}

function kafkaOf({ brokers = listIn('SAYSO_KAFKA_BROKERS'), ...config }: Partial<KafkaConfig>): Kafka {
  if (brokers)
    return new Kafka({ clientId: 'sayso-publisher', logLevel: logLevel.NOTHING, ...config, brokers });
  throw new RefusedError('invalid_option', 'kafka.brokers: is required; pass it, or set SAYSO_KAFKA_BROKERS');
}
