import { within } from '../deadline.js';
import { RefusedError, rootMessageOf, UnavailableError } from '../errors.js';
import { formatStamp } from '../vendor/api.js';
import type { SaysoEvent } from '../wire.js';
import { outboxSchema, quoted } from './schema.js';

/** A `pg` pool or client. */
export interface Queryable {
  query(text: string, values?: unknown[]): Promise<{ rows: unknown[] }>;
}

/** Runs the statement of a template literal, with its values bound. */
export type SqlTag = (strings: TemplateStringsArray, ...values: (string | number)[]) => PromiseLike<unknown>;

export interface Unsent {
  readonly id: string;
  readonly events: readonly SaysoEvent[];
}

export interface Progress {
  /** Null until it has been sent. */
  readonly isInFeed: boolean | null;
  /** What keeps the relay from sending the oldest write. */
  readonly problem: string | null;
}

/** Of one write, and of all that the relay sends at once. That much fits in a Kafka record. */
export const AT_MOST = { events: 1000, bytes: 512 * 1024 };
const QUERY_TIMEOUT_MS = 30_000;
/** How long a caller can still ask about a write that has been sent. */
const KEPT_FOR = '1 hour';

/** The outbox's statements. None keeps state in its session, so they work through any pooler. */
export class OutboxTable {
  readonly #database: Queryable;
  readonly #table: string;

  constructor(
    database: Queryable,
    readonly name: string,
  ) {
    this.#database = database;
    this.#table = quoted(name);
  }

  async create(): Promise<void> {
    await this.#query(`do $create$ begin
      perform pg_advisory_xact_lock(hashtext('${this.#table}'), 0);
      if to_regclass('${this.#table}') is null then ${outboxSchema(this.name)} end if;
    end $create$`);
  }

  /** The driver's errors pass unchanged, since the caller may retry its transaction by them. */
  async insert(transaction: Queryable | SqlTag, id: string, events: string, count: number): Promise<void> {
    const start = `insert into ${this.#table} (id, events, count) values (`;
    if (typeof transaction === 'function') {
      const strings = [start, ', ', ', ', ')'];
      await transaction(Object.assign([...strings], { raw: strings }), id, events, count);
    } else if ('idleCount' in transaction || !('query' in transaction)) {
      // A pool would commit the events by themselves.
      const problem = 'transaction: must be the pg client that is in it, or an SQL tag, and not a pool';
      throw new RefusedError('invalid_option', problem);
    } else {
      await transaction.query(`${start}$1, $2, $3)`, [id, events, count]);
    }
  }

  /** The oldest writes that have not been sent, in the order of their commits. */
  async unsent(): Promise<Unsent[]> {
    const rows = await this.#query<Record<'id' | 'events' | 'stamp', string>>(`
      select id, events, stamp::text from (
        select *, sum(count) over earlier as all_events, sum(octet_length(events)) over earlier as all_bytes
        from (select * from ${this.#table} where sent_at is null and stamp is not null
          order by stamp limit ${AT_MOST.events}) as oldest
        window earlier as (order by stamp)
      ) as summed
      where all_events = count or all_events <= ${AT_MOST.events} and all_bytes <= ${AT_MOST.bytes}
      order by summed.stamp`);
    return rows.map(({ id, events, stamp }) => ({
      id,
      events: (JSON.parse(events) as SaysoEvent[]).map((event, index) => ({
        ...event,
        time: formatStamp(Number(stamp) + index),
      })),
    }));
  }

  /** Rows that are locked are in the hands of another relay, which would otherwise deadlock with this one. */
  async markSent(writes: readonly Unsent[], isInFeed: boolean): Promise<void> {
    await this.#query(
      `with forgotten as (
        delete from ${this.#table} where id in (
          select id from ${this.#table} where sent_at < now() - interval '${KEPT_FOR}'
          limit ${AT_MOST.events} for update skip locked))
      update ${this.#table} set events = null, problem = null, sent_at = now(), is_in_feed = $2 where id in (
        select id from ${this.#table} where id = any($1) and sent_at is null for update skip locked)`,
      [writes.map(({ id }) => id), isInFeed],
    );
  }

  async noteProblem(id: string, problem: string): Promise<void> {
    await this.#query(`update ${this.#table} set problem = $2 where id = $1`, [id, problem]);
  }

  async progressOf(id: string): Promise<Progress | undefined> {
    const [progress] = await this.#query<Progress>(
      `select is_in_feed as "isInFeed",
        (select problem from ${this.#table} where sent_at is null order by stamp limit 1) as problem
      from ${this.#table} where id = $1`,
      [id],
    );
    return progress;
  }

  async #query<Row>(text: string, values?: unknown[]): Promise<Row[]> {
    const { rows } = await within({ peer: 'PostgreSQL', timeoutMs: QUERY_TIMEOUT_MS }, () =>
      this.#database.query(text, values).catch((cause: unknown) => {
        throw new UnavailableError('unreachable', `the outbox's database: ${rootMessageOf(cause)}`, {
          cause,
        });
      }),
    );
    return rows as Row[];
  }
}
