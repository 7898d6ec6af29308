import { RefusedError, UnavailableError } from './errors.js';

/** Beyond this, `setTimeout` fires at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

export function validTimeout(timeoutMs: number, option = 'timeoutMs'): number {
  if (timeoutMs > 0 && timeoutMs <= LONGEST_TIMER_MS) return timeoutMs;
  throw new RefusedError('invalid_option', `${option}: must be above 0 and at most ${LONGEST_TIMER_MS}`);
}

export interface Deadline {
  /** Who is being waited for. */
  readonly peer: string;
  readonly timeoutMs: number;
  readonly signal?: AbortSignal;
}

/** Stops waiting at the deadline or the caller's signal, whether or not the work can be stopped. */
export async function within<Value>(
  { peer, timeoutMs, signal }: Deadline,
  work: () => Promise<Value>,
): Promise<Value> {
  validTimeout(timeoutMs);
  signal?.throwIfAborted();
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<never>((_resolve, reject) => {
    timer = setTimeout(() => {
      reject(new UnavailableError('timeout', `${peer} did not answer within ${timeoutMs} ms`));
    }, timeoutMs);
  });
  try {
    return await untilAborted(Promise.race([late, work()]), signal);
  } finally {
    clearTimeout(timer);
  }
}

/** Rejects with the signal's reason as soon as it fires. */
export async function untilAborted<Value>(
  work: Promise<Value>,
  signal: AbortSignal | undefined,
): Promise<Value> {
  if (!signal) return work;
  let giveUp: (reason: unknown) => void;
  const givenUp = new Promise<never>((_resolve, reject) => (giveUp = reject));
  const onAbort = (): void => giveUp(signal.reason);
  signal.addEventListener('abort', onAbort);
  if (signal.aborted) onAbort();
  try {
    return await Promise.race([givenUp, work]);
  } finally {
    signal.removeEventListener('abort', onAbort);
  }
}
