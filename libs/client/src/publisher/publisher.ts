import { randomUUID } from 'node:crypto';
import { Kafka, type KafkaConfig, logLevel } from 'kafkajs';
import { validTimeout, within } from '../deadline.js';
import { RefusedError, rootMessageOf, UnavailableError } from '../errors.js';
import { refuseStrayOptions } from '../http/options.js';
import { toJson } from '../json.js';
import type { CallOptions } from '../requests.js';
import { originSchema } from '../vendor/api.js';
import type { SaysoEvent } from '../wire.js';
import { nextTime } from './clock.js';
import { inspect } from './inspect.js';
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
    const problem = originSchema.safeParse(source).error?.issues[0]?.message;
    if (problem) throw new RefusedError('invalid_option', `source: ${problem}`);
    this.#source = source;
    this.#topic = topic ?? listIn('SAYSO_KAFKA_TOPICS')?.[0] ?? DEFAULT_TOPIC;
    this.#timeoutMs = validTimeout(timeoutMs);
    this.#queue = new SendQueue('producer' in kafka ? kafka : kafkaOf(kafka), this.#topic);
  }

  /**
   * Resolves once Kafka has acknowledged every event; from then on, any check with `waitForFeed` reflects them.
   * If one is invalid, none is sent. After an `UnavailableError`, any of them may have been written.
   */
  async publish(events: SaysoEvent | readonly SaysoEvent[], options: CallOptions = {}): Promise<Published[]> {
    refuseStrayOptions(options, ['signal', 'timeoutMs']);
    const { signal, timeoutMs = this.#timeoutMs } = options;
    const records = [events].flat().map((event, index) => {
      try {
        return this.#recordOf(event);
      } catch (error) {
        throw new RefusedError('invalid_event', `events[${index}]: ${rootMessageOf(error)}`, { index });
      }
    });
    const waiting = new AbortController();
    try {
      await within({ peer: 'Kafka', timeoutMs, signal }, () => this.#send(records, waiting.signal));
    } catch (error) {
      waiting.abort();
      throw error;
    }
    return records.map(({ id, time, warnings }) => ({ id, time, warnings }));
  }

  /** Waits for what is being sent, and disconnects. A later `publish` connects again. */
  close(): Promise<void> {
    return this.#queue.close();
  }

  #recordOf(event: SaysoEvent): KeyedValue & Published {
    const envelope = {
      specversion: event.specversion ?? '1.0',
      id: event.id ?? randomUUID(),
      source: event.source ?? this.#source,
      time: event.time ?? nextTime(),
    };
    const value = toJson({ ...event, ...envelope }, 'invalid_event');
    // What is judged is what the server will read, with Dates as text and undefined fields gone.
    const written = JSON.parse(value) as { id: string; time: string };
    return { ...inspect(written, Date.now()), value, id: written.id, time: written.time };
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

function listIn(variable: string): string[] | undefined {
  const list = process.env[variable];
  return list ? list.split(',').map((item) => item.trim()) : undefined;
}

function kafkaOf({ brokers = listIn('SAYSO_KAFKA_BROKERS'), ...config }: Partial<KafkaConfig>): Kafka {
  if (brokers)
    return new Kafka({ clientId: 'sayso-publisher', logLevel: logLevel.NOTHING, ...config, brokers });
  throw new RefusedError('invalid_option', 'kafka.brokers: is required; pass it, or set SAYSO_KAFKA_BROKERS');
}
