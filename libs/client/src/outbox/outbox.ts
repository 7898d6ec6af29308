import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { untilAborted, validTimeout } from '../deadline.js';
import { RefusedError, UnavailableError } from '../errors.js';
import { refuseStrayOptions } from '../http/options.js';
import { eachOf, sealed, validSource } from '../publisher/inspect.js';
import type { CallOptions } from '../requests.js';
import { Sayso } from '../sayso.js';
import type { SaysoEvent } from '../wire.js';
import { type Destination, relay, type RelayOptions } from './relay.js';
import { DEFAULT_TABLE } from './schema.js';
import { AT_MOST, OutboxTable, type Queryable, type SqlTag } from './table.js';

export interface OutboxOptions {
  /** Your PostgreSQL database: its primary, and not a replica. */
  database: Queryable;
  /** Names your system in its events. By default `outbox`. */
  source?: string;
  /** By default `sayso_outbox`. */
  table?: string;
  /** Asked whether it has applied what went through Kafka. By default `new Sayso()`. */
  sayso?: Pick<Sayso, 'check'>;
}

export interface Written {
  id: string;
  /** Faults that would have had an event refused, were it not a revocation. */
  warnings: string[];
}

const DEFAULT_TIMEOUT_MS = 10_000;
const POLL_MS = 10;
const LONGEST_POLL_MS = 200;
/** Any check will do, since what counts is its wait. */
const AFTER_FEED = { principal: 'outbox', verb: 'outbox', resource: '*', waitForFeed: true } as const;

/**
 * Events that reach Sayso if and only if your own transaction commits, in the order of the commits.
 *
 * @example
 * const written = await outbox.write(client, { type: 'role.revoked', data });
 * await client.query('commit');
 * await outbox.untilInForce(written);
 */
export class Outbox {
  readonly #table: OutboxTable;
  readonly #source: string;
  #sayso: OutboxOptions['sayso'];

  constructor(options: OutboxOptions) {
    refuseStrayOptions(options, ['database', 'source', 'table', 'sayso']);
    const { database, source = 'outbox', table = DEFAULT_TABLE, sayso } = options;
    if (typeof (database as Partial<Queryable> | undefined)?.query !== 'function')
      throw new RefusedError('invalid_option', 'database: must be a pg pool');
    this.#table = new OutboxTable(database, table);
    this.#source = validSource(source);
    this.#sayso = sayso;
  }

  /** Creates the table, unless it exists. Any number of processes may call this at once. */
  install(): Promise<void> {
    return this.#table.create();
  }

  /** Sayso will apply these events together. If one is invalid, none is written. */
  async write(transaction: Queryable | SqlTag, events: SaysoEvent | readonly SaysoEvent[]): Promise<Written> {
    const valid = eachOf(events, (event) => {
      if (event.time != null) throw new Error('time: the outbox sets it, as the transaction commits');
      return sealed(event, this.#source);
    });
    const json = `[${valid.map(({ value }) => value).join()}]`;
    if (valid.length > AT_MOST.events || Buffer.byteLength(json) > AT_MOST.bytes) {
      const limit = `${AT_MOST.events} events and ${AT_MOST.bytes / 1024} KiB`;
      throw new RefusedError('too_large', `a write has at most ${limit}; a transaction may make several`);
    }
    const id = randomUUID();
    await this.#table.insert(transaction, id, json, valid.length);
    return { id, warnings: valid.flatMap(({ warnings }) => warnings) };
  }

  /** Call it after the commit. Once it resolves, every check on any node reflects the write, and all before it. */
  async untilInForce({ id }: Pick<Written, 'id'>, options: CallOptions = {}): Promise<void> {
    refuseStrayOptions(options, ['signal', 'timeoutMs']);
    const { signal, timeoutMs = DEFAULT_TIMEOUT_MS } = options;
    const late = AbortSignal.timeout(Math.ceil(validTimeout(timeoutMs)));
    const ended = signal ? AbortSignal.any([signal, late]) : late;
    let cause = 'is a relay running?';
    try {
      for (let pause = POLL_MS; ; pause = Math.min(pause * 1.2, LONGEST_POLL_MS)) {
        const progress = await untilAborted(this.#table.progressOf(id), ended);
        if (!progress) {
          const causes = 'its transaction is open or was rolled back, or it was sent over an hour ago';
          throw new RefusedError('not_found', `the outbox has no write ${id}: ${causes}`);
        }
        if (progress.isInFeed === false) return;
        if (progress.isInFeed) break;
        cause = progress.problem ?? cause;
        await sleep(pause, undefined, { signal: ended });
      }
      cause = 'Kafka has it, and Sayso has yet to apply it';
      await (this.#sayso ??= new Sayso()).check(AFTER_FEED, { signal: ended, timeoutMs });
    } catch (error) {
      signal?.throwIfAborted();
      if (!late.aborted) throw error;
      throw new UnavailableError('timeout', `the write is not in force after ${timeoutMs} ms: ${cause}`);
    }
  }

  /** Sends each write as it is committed, until the signal fires. No failure ends it. */
  relay(to: Destination, options: RelayOptions = {}): Promise<void> {
    return relay(this.#table, to, options);
  }
}
