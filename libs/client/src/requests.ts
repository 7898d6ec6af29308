import type { Time } from './events.js';

export type Properties = Readonly<Record<string, unknown>>;

export interface SaysoOptions {
  /** By default `SAYSO_URL`, else `http://127.0.0.1:7710`. It may end in a path prefix. */
  url?: string;
  /** By default `SAYSO_KEY`. */
  key?: string;
  /** The deadline of each call, to the last byte of its answer. By default 10 s. */
  timeoutMs?: number;
  /** Sends the requests in place of `node:http` and its global agents, for a proxy, a private CA or tracing. */
  fetch?: (url: string, init: RequestInit) => Promise<Response>;
}

export interface CallOptions {
  /** Once it fires, the call rejects with its reason. */
  signal?: AbortSignal;
  /** Replaces the client's deadline for this call. */
  timeoutMs?: number;
}

export interface Freshness {
  /** Also reflect all that Kafka had acknowledged when the read began. */
  waitForFeed?: boolean;
  /** Accept an answer that was proven fresh this long ago, and so may miss a revocation since. */
  maxStaleMs?: number;
}

export interface ReadOptions extends CallOptions, Freshness {}

export interface BatchOptions extends ReadOptions {
  /** No unit of a budget is spent unless every check is allowed. */
  allOrNothing?: boolean;
}

/** What a check may say besides who, what and where. */
export interface CheckDetails {
  /** Places a resource that was never registered. */
  parent?: string;
  /** For conditions. Where a key is also stored, a condition must hold for both values. */
  properties?: { principal?: Properties; resource?: Properties; action?: Properties };
  context?: Properties;
  /** Leaves out the grants of group `*`. Its blocks still apply. */
  excludeEveryone?: boolean;
}

/** Something that the principal must be allowed. */
export interface Requirement extends CheckDetails {
  verb: string;
  resource: string;
}

/** An agent acting for the principal, as a token that you verified has it. */
export interface Delegation {
  actor: string;
  /** Each covers the verb that it equals. */
  scopes: readonly string[];
  /** The other agents in the chain, the latest first. A suspended one denies, as `actor` does. */
  priorActors?: readonly string[];
  /** When the principal signed in. Without it, any `sessions.revoked` of the principal denies. */
  issuedAt?: Time;
  run?: string;
  /** With it, an allow uses a unit of the verb's budget, once for each key and resource. */
  spend?: string;
  /** The check belongs to a use that has had its unit, so it needs none. */
  counted?: boolean;
  /** The agent of the chain whose budget applies. By default the actor. */
  budgetOf?: string;
  /** Keeps the unit that `spend` takes under this name, for a later check of the same use. */
  reserveAs?: string;
  /** `spend` takes over a unit that is kept under this name, if there is one, in place of a new unit. */
  reservation?: string;
}

export interface DelegatedDetails {
  /** Makes the check wait for the feed, unless it says otherwise, and puts it in the audit log. */
  delegation?: Delegation;
  /** Repeats a check that allowed work still in progress, so the audit log takes it only if it denies. */
  recheck?: boolean;
}

export interface Check extends Requirement, DelegatedDetails, Freshness {
  principal: string;
}

/** A check without a resource, for work that filters its own results. */
export interface DelegationCheck extends DelegatedDetails, Freshness {
  principal: string;
  verb: string;
  delegation: Delegation;
}

/** An entry has to pass every filter that is given. */
export interface AuditQuery {
  principal?: string;
  /** An agent anywhere in the chain. */
  actor?: string;
  run?: string;
  resource?: string;
  allowed?: boolean;
  /** At or after this time. */
  since?: Time;
  /** Before this time. */
  until?: Time;
  /** Up to 1,000. By default 100. */
  limit?: number;
  /** From the page before. Send the same filters with it. */
  cursor?: string;
}

export interface WatchOptions {
  /** The last revision that was seen. By default the watch starts from now. */
  since?: string;
  /** Once it fires, the iteration rejects with its reason. */
  signal?: AbortSignal;
  /** How long the stream may be silent. The server sends a heartbeat each second. */
  timeoutMs?: number;
}
