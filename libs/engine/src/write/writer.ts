import { type Author, formatStamp, isRevocation, type Receipt, stampOf } from '#api';
import { FactCache } from '#cache';
import { authorOf, type Event, type Policy, type Sender } from '#core';
import { Erasures } from '../erasure/erasures.js';
import type { Counter } from '../ports/telemetry.js';
import type { Runtime } from '../runtime/runtime.js';
import { Changes } from '../store/changes.js';
import type { Transaction } from '../store/transaction.js';
import type { Committed, WriteOptions } from '../store/write-queue.js';
import { admitEvents } from './admission.js';
import { confinementOf } from './confinement.js';
import { Overtaking } from './overtaking.js';
import { parseInSteps } from './parsing.js';
import { receiptOf } from './receipt.js';
import { type Result, Write } from './write.js';

type Via = 'request' | 'feed';

/** A replay can hold thousands of the same oddity. The metrics count them all. */
const LOGGED_PER_WRITE = 10;
/** Within the client's default timeout. */
const ERASURE_WAIT_MS = 5000;
const STILL_ERASING =
  'the id is still being taken out of history and the logs; history will show "erasure.finished"';

/** For a request that takes nothing away. See `Transaction.work`. */
export const MAX_WORK = 500_000;

const takesAway = (events: readonly Event[]): boolean => events.some(({ type }) => isRevocation(type));
const erases = ({ type }: Event): boolean => type === 'principal.erased';
const isErasure = ({ event }: Result): boolean => erases(event);

/** The one way in for events. Every source translates what it has to events, and calls `commit`. */
export class Writer {
  private readonly countEvents: Counter;
  private readonly countLosses: Counter;
  private readonly overtaking = new Overtaking();

  constructor(
    private readonly changes: Changes,
    private readonly cache: FactCache,
    private readonly erasures: Erasures,
    private readonly runtime: Runtime,
  ) {
    const { metrics } = runtime;
    this.countEvents = metrics.counter(
      'sayso_events_total',
      'Events taken, by way in and outcome',
      'via',
      'outcome',
    );
    this.countLosses = metrics.counter(
      'sayso_superseded_revocations_total',
      'Revocations that lost to a newer stamp',
    );
  }

  /** Applies one event or an array of them, all or nothing. */
  async send(caller: Sender, input: unknown): Promise<Receipt> {
    return this.applyFor(caller, await this.admitted(caller, input), Array.isArray(input));
  }

  /** As `send`, for events that have been admitted. */
  applyFor(caller: Sender, events: readonly Event[], isArray: boolean): Promise<Receipt> {
    return this.apply(authorOf(caller), events, isArray, async (write) =>
      write.applyRequest(events, { isArray, ...(await confinementOf(caller, write, this.runtime.clock)) }),
    );
  }

  /** The events, if they are valid and the key may send them. */
  async admitted(caller: Sender, input: unknown): Promise<Event[]> {
    const events = await parseInSteps(input, stampOf(this.runtime.clock.now()), caller.id);
    admitEvents(caller, events, Array.isArray(input));
    return events;
  }

  /** `job` applies the events, and has to be repeatable. */
  async apply(
    author: Author,
    events: readonly Event[],
    isArray = false,
    job = (write: Write) => write.applyRequest(events, { isArray }),
  ): Promise<Receipt> {
    const { result, revision } = await this.commit(
      author,
      events,
      async (write, isOvertaken) => {
        // An overtaken event is given a time, and an event with a time is never refused.
        if (events.some(isOvertaken)) await rehearse(write, author, job);
        return job(write);
      },
      {
        isRepeatable: true,
        maxWork: takesAway(events) ? undefined : MAX_WORK,
      },
    );
    if (!result.some(isErasure) || (await this.erasures.finishedWithin(ERASURE_WAIT_MS, revision)))
      return receiptOf(revision, result);
    return receiptOf(
      revision,
      result.map((each) =>
        isErasure(each) ? { ...each, warnings: [...each.warnings, STILL_ERASING] } : each,
      ),
    );
  }

  /** Runs `job` as if under the store's lock, all or nothing, and resolves once that is durable. `events` are known beforehand. */
  async commit<Value>(
    author: Author,
    events: readonly Event[],
    job: (write: Write, isOvertaken: (event: Event) => boolean) => Promise<Value>,
    options: WriteOptions = {},
  ): Promise<Committed<Value>> {
    const { overtaking } = this;
    const arrived = overtaking.arrive(stampOf(this.runtime.clock.now()));
    const run = async (
      policy: Policy,
      transaction: Transaction,
    ): Promise<{ value: Value; results: Result[] }> => {
      const write = new Write(transaction, policy, author, (event) =>
        overtaking.asOfArrival(arrived, event, transaction.draft),
      );
      const value = await job(write, (event) => overtaking.concerns(arrived, event));
      // A result names an erased person by the pseudonym, and the writes that wait do so by the id.
      overtaking.note(arrived, [...write.results.map(({ event }) => event), ...events.filter(erases)]);
      return { value, results: write.results };
    };
    const placing = {
      party: author.key ?? author.topic,
      onlyGives: events.length > 0 && !takesAway(events),
      ...options,
      // The rest of the store is rewritten up to the revision that an erasure has read.
      isRepeatable: options.isRepeatable === true && !events.some(erases),
    };
    const { result, revision } = await this.policyFor(events)
      .then((policy) => this.changes.commit((transaction) => run(policy, transaction), events, placing))
      .finally(() => overtaking.leave(arrived));
    this.report(author.topic === undefined ? 'request' : 'feed', result.results);
    if (result.results.some(isErasure)) void this.erasures.resume();
    return { result: result.value, revision };
  }

  /** Not read under the write's lock: an event and a change of policy that overlap may count in either order. */
  private async policyFor(events: readonly Event[]): Promise<Policy> {
    // These two do nothing to a role of the policy's. For the rest, an old policy changes only a warning or a refusal.
    if (events.some(({ type }) => type === 'role.defined' || type === 'role.deleted'))
      await this.cache.catchUp();
    return (await this.cache.read((world) => world('policy'))).value;
  }

  private report(via: Via, results: readonly Result[]): void {
    for (const outcome of ['applied', 'superseded', 'duplicate']) {
      const count = results.filter((result) => result.outcome === outcome).length;
      if (count > 0) this.countEvents(count, via, outcome);
    }
    const lost = results.filter((result) => 'accessStands' in result && result.accessStands);
    this.countLosses(lost.length);
    for (const result of lost.slice(0, LOGGED_PER_WRITE)) {
      this.runtime.log.warn(describe(result), "a revocation lost to a newer stamp; check its sender's clock");
    }
    // The sender of a request gets its warnings in the answer. Nobody is there to hear the feed's.
    const warned = via === 'feed' ? results.filter((result) => result.warnings.length > 0) : [];
    for (const result of warned.slice(0, LOGGED_PER_WRITE)) {
      this.runtime.log.warn(
        { ...describe(result), warnings: result.warnings },
        'took an event with a warning',
      );
    }
  }
}

class Rehearsed extends Error {}

/** Throws what the events, as they were sent, are refused with. It leaves nothing behind. */
async function rehearse(
  { transaction, policy }: Write,
  author: Author,
  job: (write: Write) => Promise<unknown>,
): Promise<void> {
  try {
    await transaction.allOrNothing(async () => {
      await job(new Write(transaction, policy, author));
      throw new Rehearsed();
    });
  } catch (error) {
    if (!(error instanceof Rehearsed)) throw error;
  }
}

function describe(result: Result): { event: object } {
  const { type, data, origin }: Event = result.event;
  const time = 'stamp' in result ? formatStamp(result.stamp) : undefined;
  return {
    event: {
      type,
      time,
      source: origin.source,
      id: origin.eventId,
      data: { ...data, properties: undefined },
    },
  };
}
