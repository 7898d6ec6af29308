/** How a run and its actors travel beside a token that lacks them. They can only deny or annotate. */
import type { Delegation } from './requests.js';

export const RUN_HEADER = 'sayso-run';
export const PRIOR_ACTORS_HEADER = 'sayso-prior-actors';
export const MAX_PRIOR_ACTORS = 16;

/** Unlike those, these two say for whom a call is made. So a guard takes them only from a worker that it trusts. */
export const ORIGINATOR_HEADER = 'sayso-on-behalf-of';
export const SIGNED_IN_HEADER = 'sayso-signed-in-at';

/**
 * Ids are any Unicode, so each is percent-encoded. The chain includes the actor, since a token from the
 * provider names its client and not the sub-agent that holds it.
 */
export function chainHeadersOf({ run, actor, priorActors = [] }: Delegation): Record<string, string> {
  return {
    ...(run !== undefined && { [RUN_HEADER]: encodeURIComponent(run) }),
    [PRIOR_ACTORS_HEADER]: [actor, ...priorActors].map(encodeURIComponent).join(', '),
  };
}
