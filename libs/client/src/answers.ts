import type { EventType } from './events.js';

/** Later servers may add reasons. */
export type DenialReason =
  | 'unknown_verb'
  | 'scope_missing'
  | 'actor_suspended'
  | 'run_stopped'
  | 'session_revoked'
  | 'principal_suspended'
  | 'blocked'
  | 'originator_not_entitled'
  | 'approval_required'
  /** From the harness: the identity provider gave no token with the scope. */
  | 'provider_refused'
  | (string & {});

export type Decision = ({ allowed: true; reason: 'granted' } | { allowed: false; reason: DenialReason }) & {
  /** What to mend in the check, where the reason does not say. */
  message?: string;
  /** The verb has a budget, and this allow took no unit: the check had no `spend`. */
  uncounted?: true;
};

/** The state that an answer was read from. */
export interface Provenance {
  /** A decimal number, which only grows. */
  revision: string;
  /** Present if the read was to wait for the feed, but an operator's bypass applied. */
  feedBypassed?: true;
}

export type CheckAnswer = Decision & Provenance;

export interface BatchAnswer extends Provenance {
  /** One for each check, in their order. */
  results: Decision[];
}

export interface HeldBlock {
  resource: string;
  /** The group through which it reaches the principal, if it is not their own. */
  group?: string;
}

export interface HeldGrant extends HeldBlock {
  role: string;
  verbs: string[];
  /** Those that it gives only if a condition holds. */
  conditionalVerbs?: string[];
  /** The resource that a customer's role is confined to. */
  under?: string;
  expiresAt?: string;
}

export interface Snapshot extends Provenance {
  suspended: boolean;
  groups: string[];
  grants: HeldGrant[];
  blocks: HeldBlock[];
}

/** A decision, as the audit log keeps it. */
export type AuditEntry = CheckAnswer & {
  time: string;
  principal: string;
  /** Null for a check without a delegation. */
  actor: string | null;
  priorActors: string[];
  run: string | null;
  verb: string;
  /** Null for a delegation check. */
  resource: string | null;
};

export interface AuditPage {
  items: AuditEntry[];
  /** Absent on the last page. Until then, even an empty page is not the end. */
  cursor?: string;
}

export interface EventResult {
  /** `superseded`: a later event had already settled the matter. `duplicate`: its source and id were seen before. */
  outcome: 'applied' | 'superseded' | 'duplicate';
  warning?: string;
  /** It is a removal, and has lost to something newer. */
  accessStands?: true;
  /** It names a role that Sayso has never seen, or an unseen id that is close to a known one. */
  misspelt?: true;
  /** It has an `importid`, and what it would have given back was left out. */
  withheld?: true;
}

export interface Receipt {
  revision: string;
  /** One for each event, in their order. */
  results: EventResult[];
}

export interface ChangeEvent {
  type: EventType | 'policy.applied' | (string & {});
  data: Record<string, unknown>;
  time?: string;
  source?: string;
}

export interface Change {
  type: 'change';
  revision: string;
  events: ChangeEvent[];
}

export interface Heartbeat {
  type: 'heartbeat';
  revision: string;
  /** Whether all that Kafka had acknowledged is proven to be applied. */
  feedCurrent: boolean;
}

export type WatchMessage = Change | Heartbeat;
