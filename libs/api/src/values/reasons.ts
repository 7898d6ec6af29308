/** Why a delegation does not stand. */
export const DELEGATION_FLAWS = [
  'scope_missing',
  'actor_suspended',
  'run_stopped',
  'session_revoked',
  'delegation_revoked',
  'run_expired',
  'run_mismatch',
  'run_required',
  'outside_task',
] as const;

export type Flaw = (typeof DELEGATION_FLAWS)[number];

export function isFlaw(reason: string): reason is Flaw {
  return DELEGATION_FLAWS.includes(reason as Flaw);
}

/** A decision gives the first that applies. */
export const REASONS = [
  'unknown_verb',
  ...DELEGATION_FLAWS,
  'principal_suspended',
  'blocked',
  'originator_not_entitled',
  'approval_required',
  'granted',
] as const;

export type Reason = (typeof REASONS)[number];

/** What an explanation can find in the way. */
export const OBSTACLES = [
  // Of the question as a whole.
  'unknown_verb',
  ...DELEGATION_FLAWS,
  'principal_suspended',
  'blocked',
  'resource_deleted',
  'parent_deleted',
  'cycle',
  'too_deep',
  'no_grant',
  'rule_unmet',
  'requirement_unmet',
  'approval_required',
  // Of one grant.
  'membership_ended',
  'membership_expired',
  'membership_not_started',
  'not_a_holder',
  'everyone_excluded',
  'grant_ended',
  'grant_expired',
  'grant_not_started',
  'moved',
  'not_inherited',
  'role_undefined',
  'role_lacks_verb',
  'role_confined',
  'condition_unmet',
  'overridden',
  // Of one link.
  'link_ended',
  'link_expired',
  'link_not_started',
] as const;
