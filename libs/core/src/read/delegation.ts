import type { Check, Flaw } from '#api';
import { principalKey, runKey } from '../facts/keys.js';
import type { World } from './records.js';
import type { SubjectRecord } from './subject-record.js';

/** An agent acting for a principal. It can only take away from what the principal may do. */
export interface Delegation extends Omit<NonNullable<Check['delegation']>, 'scopes'> {
  /** Each covers the verb that it equals. `unscoped` is for a protocol that names an agent but no token. */
  readonly scopes: readonly string[] | 'unscoped';
}

/** The first reason why the delegation does not stand for this verb, or without one for any, if there is one. */
export function flawOf(
  world: World,
  { actor, scopes, priorActors, issuedAt, run }: Delegation,
  { sessionsEndedAt }: SubjectRecord,
  verb: string | undefined,
): Flaw | undefined {
  const isSuspended = (agent: string): boolean => world(principalKey(agent)).suspended;
  if (verb !== undefined && scopes !== 'unscoped' && !scopes.includes(verb)) return 'scope_missing';
  if (isSuspended(actor) || priorActors?.some(isSuspended)) return 'actor_suspended';
  if (run != null && world(runKey(run)).stopped) return 'run_stopped';
  if (sessionsEndedAt !== undefined && (issuedAt == null || issuedAt <= sessionsEndedAt))
    return 'session_revoked';
  return undefined;
}

/** What the caller has to mend, where the reason alone would send them the wrong way. */
export function adviceOn(reason: string, delegation: Delegation | null | undefined): string | undefined {
  return reason === 'session_revoked' && delegation?.issuedAt == null
    ? "issuedAt is missing, so the delegation cannot be shown to be newer than the revocation of the principal's sessions"
    : undefined;
}

/** For a list, which has no reason to give for each item. */
export function describeFlaw(flaw: string, delegation: Delegation | null | undefined): string {
  const advice = adviceOn(flaw, delegation);
  return `the delegation does not stand: ${flaw}${advice === undefined ? '' : `; ${advice}`}`;
}
