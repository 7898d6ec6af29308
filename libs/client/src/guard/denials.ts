import type { Denial } from '../errors.js';
import { GuardError } from './guard-error.js';

/** `scopes` are all that the operation needs, so that one new token will do. */
export function errorFor(
  { reason, verb, detail }: Denial,
  scopes: readonly string[],
  repeatable = false,
): GuardError {
  switch (reason) {
    case 'scope_missing':
      return new GuardError('insufficient_scope', `the token needs these scopes: ${scopes.join(' ')}`, {
        reason,
        scopes,
      });
    case 'actor_suspended':
      return new GuardError('actor_suspended', 'an agent in this chain is suspended', { reason });
    case 'run_stopped':
      return new GuardError('run_stopped', 'this run was stopped', { reason });
    case 'session_revoked':
      return new GuardError('session_revoked', detail ?? 'the session was revoked; sign in again', {
        reason,
      });
    case 'approval_required':
      return new GuardError(
        'approval_required',
        "the agent's budget is used up; a person must approve more",
        { reason, budget: { verb, repeatable } },
      );
    default:
      // The same words whether the resource is missing, blocked or someone else's.
      return new GuardError('originator_not_entitled', 'the originator of this request may not do this', {
        reason,
      });
  }
}
