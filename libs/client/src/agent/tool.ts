import type { Provenance } from '../answers.js';
import type { Requirement } from '../requests.js';

export type { Requirement };

/** On whose behalf a tool is called. It comes from your session or a verified token, never from the model. */
export interface Caller {
  readonly principal: string;
  readonly signal?: AbortSignal;
}

/** What a tool's body is told of the call, and of the answer that allowed it. */
export interface ToolCall extends Caller, Readonly<Provenance> {}

export interface ToolDefinition<Args, Result> {
  /** What a call with these arguments needs. Of several, every one must be allowed. */
  readonly requires: (args: Args) => Requirement | readonly Requirement[];
  readonly execute: (args: Args, call: ToolCall) => Result | Promise<Result>;
}

/** Rejects with a `NotEntitledError` if denied, and a `SaysoError` if there was no answer. The body has then not run. */
export type Tool<Args, Result> = (args: Args, caller: Caller) => Promise<Result>;
