import { RefusedError, UnavailableError } from './errors.js';

/** Beyond this, `setTimeout` fires at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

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
  let giveUp: (reason: unknown) => void;
  const givenUp = new Promise<never>((_resolve, reject) => (giveUp = reject));
  const onAbort = (): void => giveUp(signal?.reason);
  const timer = setTimeout(() => {
    giveUp(new UnavailableError('timeout', `${peer} did not answer within ${timeoutMs} ms`));
  }, timeoutMs);
  signal?.addEventListener('abort', onAbort);
  try {
    return await Promise.race([givenUp, work()]);
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', onAbort);
  }
}
