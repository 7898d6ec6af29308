import { isInputFault, SaysoError } from '#api';
import { NotEntitledError, RefusedError, UnavailableError } from '#client';
import { asDenied } from '#client/enforcement';
import type { Log } from '#log';
import { UpstreamError } from './upstream.js';

const OUTAGE = 'Authority cannot be confirmed at the moment.';

/** What the model is told of a call that the proxy did not complete. Any other error is thrown on. */
export function wordsFor(error: unknown, log: Log): string {
  if (error instanceof NotEntitledError) return asDenied(error).message;
  if (error instanceof SaysoError || error instanceof UpstreamError) return error.message;
  if (error instanceof RefusedError && isInputFault(error)) return error.message;
  if (!(error instanceof UnavailableError || error instanceof RefusedError)) throw error;
  log.warn({ problem: error.message }, 'Sayso gave no answer');
  return error.code === 'unconfirmed'
    ? `${OUTAGE} The call was stopped, and may be partly or wholly done.`
    : OUTAGE;
}
