import type { DenialReason } from '../answers.js';
import { GuardError } from './guard-error.js';

/** The reasons that hold whatever the resource, in Sayso's order of precedence. */
const GENERAL_REASONS: readonly DenialReason[] = [
  'unknown_verb',
  'scope_missing',
  'actor_suspended',
  'run_stopped',
  'session_revoked',
  'principal_suspended',
];

export function isAboutResource(reason: DenialReason): boolean {
  return reason === 'originator_not_entitled' || reason === 'blocked';
}

/** Throws if there is any reason. `verbs` are all that the operation needs, so that one new token will do. */
export function refuseFor(reasons: readonly DenialReason[], verbs: readonly string[]): void {
  const reason = GENERAL_REASONS.find((general) => reasons.includes(general)) ?? reasons[0];
  if (reason !== undefined) throw errorFor(reason, [...new Set(verbs)]);
}

function errorFor(reason: DenialReason, scopes: readonly string[]): GuardError {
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
      return new GuardError('session_revoked', 'the session was revoked; sign in again', { reason });
    default:
      // The same words whether the resource is missing, blocked or someone else's.
      return new GuardError('originator_not_entitled', 'the originator of this request may not do this', {
        reason,
      });
  }
}
