/** How a run, its actors and its limits travel beside a token that lacks them. They can only deny or annotate. */
import { LIMITS } from './vendor/api-values.js';
import type { Delegation } from './wire.js';

export const RUN_HEADER = 'sayso-run';
export const PRIOR_ACTORS_HEADER = 'sayso-prior-actors';
/** A provider may put more scopes in a token than were asked for, as Entra does. */
export const SCOPES_HEADER = 'sayso-scopes';
export const EXCLUDE_EVERYONE_HEADER = 'sayso-exclude-everyone';
export const MAX_PRIOR_ACTORS = LIMITS.priorActors;

/** Names the units of a budget that the harness has taken for the call. Sayso hands each over once. */
export const RESERVATION_HEADER = 'sayso-reservation';

/** Unlike those, these two say for whom a call is made. So a guard takes them only from a worker that it trusts. */
export const ORIGINATOR_HEADER = 'sayso-on-behalf-of';
export const SIGNED_IN_HEADER = 'sayso-signed-in-at';

/**
 * Ids are any Unicode, so each is percent-encoded. The chain includes the actor, since a token from the
 * provider names its client and not the sub-agent that holds it.
 */
export function chainHeadersOf({ run, actor, priorActors = [], scopes }: Delegation): Record<string, string> {
  return {
    ...(run !== undefined && { [RUN_HEADER]: encodeURIComponent(run) }),
    [PRIOR_ACTORS_HEADER]: [actor, ...priorActors].map(encodeURIComponent).join(', '),
    [SCOPES_HEADER]: scopes.map(encodeURIComponent).join(', '),
  };
}
