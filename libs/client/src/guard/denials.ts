import type { Denial } from '../errors.js';
import { GuardError } from './guard-error.js';

/** `scopes` are all that the operation needs, so that one new token will do. */
export function errorFor(
  { reason, verb, detail, approval }: Omit<Denial, 'principal' | 'revision'>,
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
    case 'delegation_revoked':
      return new GuardError('delegation_revoked', 'the person has cut off an agent in this chain', {
        reason,
      });
    case 'run_expired':
      return new GuardError('run_expired', 'this run has expired', { reason });
    case 'run_mismatch':
      return new GuardError(
        'run_mismatch',
        'the token, the person or the agent does not belong to the run that Sayso-Run names',
        { reason },
      );
    case 'run_required':
      return new GuardError('run_required', 'this agent acts only in a started run; name one in Sayso-Run', {
        reason,
      });
    case 'outside_task':
      return new GuardError('outside_task', 'this is outside what the run was started for', { reason });
    case 'session_revoked':
      return new GuardError('session_revoked', detail ?? 'the session was revoked; sign in again', {
        reason,
      });
    case 'approval_required':
      return new GuardError('approval_required', wordsForApproval(detail, approval), {
        reason,
        awaited: { verb, repeatable, ...(approval && { approval }) },
      });
    default:
      // The same words whether the resource is missing, blocked or someone else's.
      return new GuardError('originator_not_entitled', 'the originator of this request may not do this', {
        reason,
      });
  }
}

/** A rule's own words would show the caller the policy, and so how to stay just inside it. */
function wordsForApproval(cause: string | undefined, approval: Denial['approval']): string {
  if (approval?.denied) return 'the person has said no to this request';
  return cause === undefined
    ? "the agent's budget is used up; a person must approve more"
    : 'a person must approve this request';
}
