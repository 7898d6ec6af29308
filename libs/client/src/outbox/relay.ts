import { setTimeout as sleep } from 'node:timers/promises';
import { RefusedError } from '../errors.js';
import { refuseStrayOptions } from '../http/options.js';
import type { SaysoEvent } from '../wire.js';
import type { OutboxTable, Unsent } from './table.js';

/** A `Publisher`, a `Sayso` or an embedded engine. */
export type Destination =
  | { publishTogether(key: string, events: readonly SaysoEvent[]): Promise<unknown> }
  | { send(events: readonly SaysoEvent[]): Promise<unknown> };

export interface RelayOptions {
  /** Ends the relay, once it has finished what it is sending. */
  signal?: AbortSignal;
  /** Hears of each failure, after which the relay tries again. By default it emits a warning. */
  onError?: (error: Error) => void;
}

const POLL_MS = 25;
const LONGEST_RETRY_MS = 2000;

/**
 * Invariant: each round starts at the oldest write that is not known to have been sent, and is applied whole. Sayso
 * drops the events that it has had. So the order holds whenever a relay is killed, and however many run: it takes no lock.
 */
export async function relay(table: OutboxTable, to: Destination, options: RelayOptions): Promise<void> {
  refuseStrayOptions(options, ['signal', 'onError']);
  const { signal, onError = (error: Error): void => process.emitWarning(error) } = options;
  for (let failures = 0; !signal?.aborted;) {
    try {
      const writes = await table.unsent();
      if (writes.length > 0) await deliver(table, to, writes);
      failures = 0;
      if (writes.length > 0) continue;
    } catch (error) {
      failures++;
      onError(error as Error);
    }
    const pause = Math.min(POLL_MS * 2 ** failures, LONGEST_RETRY_MS);
    await sleep(pause, undefined, { signal }).catch(() => undefined);
  }
}

async function deliver(table: OutboxTable, to: Destination, writes: readonly Unsent[]): Promise<void> {
  const events = writes.flatMap((write) => write.events);
  try {
    // One key, and so one partition: what `access.revoked` covers depends on the moves that came before it.
    if (events.length > 0)
      await ('send' in to ? to.send(events) : to.publishTogether(`outbox:${table.name}`, events));
  } catch (error) {
    // Those before the write that is at fault need not wait for it.
    if (error instanceof RefusedError && writes.length > 1)
      return deliver(table, to, writes.slice(0, Math.ceil(writes.length / 2)));
    const [{ id }] = writes as [Unsent];
    const problem = `the outbox's write ${id} could not be sent: ${(error as Error).message}`;
    await table.noteProblem(id, problem).catch(() => undefined);
    throw new Error(problem, { cause: error });
  }
  await table.markSent(writes, !('send' in to));
}
