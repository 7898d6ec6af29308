import type { Needs, Place } from '../authority.js';
import type { Delegation, Provenance } from '../wire.js';
import type { Caller } from './run.js';

/** What a tool's body is told of the call, and of the answer that allowed it. Pass it on to a nested tool. */
export interface ToolCall extends Caller, Readonly<Provenance> {
  /** Fires when the authority is revoked, expires or can no longer be confirmed, or the caller gives up. */
  readonly signal: AbortSignal;
  /** Those of the tool's scopes that its token has. Empty without an audience. */
  readonly scopes: readonly string[];
  /** For a list that the tool asks Sayso for, which then keeps to the run's task. Pass `facts` too. Undefined outside a run. */
  readonly delegation: Delegation | undefined;
  /** Resolves a path against the audience, adds the credential for that origin alone, and obeys `signal`. */
  readonly fetch: typeof fetch;
}

/** The service that a tool calls. */
export interface Audience {
  /** As the identity provider knows it. */
  readonly name: string;
  readonly url: string;
}

export interface ToolPolicy<Args, Result> {
  /** Without one the tool is undelegated: it is checked like any other, and gets no credential. */
  readonly audience?: Audience;
  /** What a call with these arguments needs. Of several, every one must be allowed. The verbs are its scopes. */
  readonly requires: (args: Args) => Needs;
  /** For a search, whose result is an array: the resource of a row. Rows that the user may not see are dropped. */
  readonly filter?: (row: Result extends readonly (infer Row)[] ? Row : never) => Place;
  /** Asked for too, and done without if the run or the provider withholds them. */
  readonly optionalScopes?: readonly string[];
  /** What the model is to tell a user who lacks the entitlement. */
  readonly whenDenied?: string | ((args: Args) => string);
}

export interface ToolDefinition<Args, Result> extends ToolPolicy<Args, Result> {
  readonly execute: (args: Args, call: ToolCall) => Result | Promise<Result>;
}

export interface StreamingToolDefinition<Args, Part> extends ToolPolicy<Args, Part> {
  readonly execute: (args: Args, call: ToolCall) => AsyncIterable<Part>;
}
