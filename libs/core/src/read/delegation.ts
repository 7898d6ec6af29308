import { principalKey, runKey } from '../facts/keys.js';
import type { Stamp } from '../time.js';
import type { SubjectRecord, World } from './records.js';

/** An agent acting for a principal. It can only take away from what the principal may do. */
export interface Delegation {
  readonly actor: string;
  /** Each covers the verb that it equals. */
  readonly scopes: readonly string[];
  readonly priorActors?: readonly string[] | null;
  /** When the principal signed in. */
  readonly issuedAt?: Stamp | null;
  readonly run?: string | null;
}

export const DELEGATION_FLAWS = [
  'scope_missing',
  'actor_suspended',
  'run_stopped',
  'session_revoked',
] as const;

/** The first reason why the delegation does not stand for this verb, if there is one. */
export function flawOf(
  world: World,
  { actor, scopes, priorActors, issuedAt, run }: Delegation,
  { sessionsEndedAt }: SubjectRecord,
  verb: string,
): (typeof DELEGATION_FLAWS)[number] | undefined {
  const isSuspended = (agent: string): boolean => world(principalKey(agent)).suspended;
  if (!scopes.includes(verb)) return 'scope_missing';
  if (isSuspended(actor) || priorActors?.some(isSuspended)) return 'actor_suspended';
  if (run != null && world(runKey(run)).stopped) return 'run_stopped';
  if (issuedAt != null && sessionsEndedAt !== undefined && issuedAt <= sessionsEndedAt)
    return 'session_revoked';
  return undefined;
}
