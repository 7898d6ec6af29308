import { ALL, type Check, type Flaw } from '#api';
import { principalKey, runKey, tokenKey } from '../facts/keys.js';
import type { Path } from './path.js';
import type { World } from './records.js';
import type { Limits } from './run-record.js';

/** An agent acting for a principal. It can only take away from what the principal may do. */
export interface Delegation extends Omit<NonNullable<Check['delegation']>, 'scopes'> {
  /** Each covers the verb that it equals. `unscoped` is for a protocol that names an agent but no token. */
  readonly scopes: readonly string[] | 'unscoped';
}

export function chainOf({ actor, priorActors }: Pick<Delegation, 'actor' | 'priorActors'>): string[] {
  return priorActors ? [actor, ...priorActors] : [actor];
}

/** The first reason why the delegation does not stand for this verb, or without one for any, if there is one. */
export function flawOf(
  world: World,
  delegation: Delegation,
  { principal, verb }: { readonly principal: string; readonly verb?: string },
  now: number,
): Flaw | undefined {
  const { scopes, issuedAt, token } = delegation;
  const { sessionsEndedAt, revokedAgents } = world(principalKey(principal));
  const chain = chainOf(delegation);
  const run = delegation.run == null ? undefined : world(runKey(delegation.run));
  if (verb !== undefined && scopes !== 'unscoped' && !scopes.includes(verb)) return 'scope_missing';
  // What kept an erased agent out names it by an id that is gone.
  if (
    chain.map((agent) => world(principalKey(agent))).some(({ suspended, isErased }) => suspended || isErased)
  )
    return 'actor_suspended';
  if (run?.stopped) return 'run_stopped';
  if (sessionsEndedAt !== undefined && (issuedAt == null || issuedAt <= sessionsEndedAt))
    return 'session_revoked';
  if (revokedAgents && chain.some((agent) => revokedAgents.has(agent))) return 'delegation_revoked';
  if (run && run.expiresAt <= now) return 'run_expired';
  if (token != null && world(tokenKey(token)).runs.some((bound) => bound !== delegation.run))
    return 'run_mismatch';
  if (run?.principal === undefined) {
    const { requireRun } = world('policy');
    const isRequired =
      delegation.requireRun === true || requireRun.has(ALL) || chain.some((agent) => requireRun.has(agent));
    return isRequired ? 'run_required' : undefined;
  }
  if (run.principal !== principal || !run.actors.every((agent) => chain.includes(agent)))
    return 'run_mismatch';
  return verb === undefined || run.limits.every((limits) => limits.has(verb)) ? undefined : 'outside_task';
}

export function limitsOf(world: World, delegation: Delegation | null | undefined): readonly Limits[] {
  return delegation?.run == null ? [] : world(runKey(delegation.run)).limits;
}

export function isWithinLimits(all: readonly Limits[], verb: string, { steps }: Path): boolean {
  return all.every((limits) => {
    const resources = limits.get(verb);
    for (const step of steps.keys()) if (resources?.has(step)) return true;
    return false;
  });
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
