import { isInputFault } from './vendor/api-values.js';
import type { Decision, DenialReason, RefusalCode, UnavailableCode } from './wire.js';

export interface Circumstances {
  status?: number;
  index?: number;
  cause?: unknown;
}

/** A program can load this package twice, as ESM and as CommonJS. `instanceof` has to hold across the copies. */
export function shareIdentity(errorClass: { prototype: Error }, name: string): void {
  const mark = Symbol.for(`@sayso/client/${name}`);
  Object.defineProperties(errorClass.prototype, {
    [mark]: { value: true },
    name: { value: name, writable: true, configurable: true },
  });
  Object.defineProperty(errorClass, Symbol.hasInstance, {
    value(this: unknown, candidate: unknown): boolean {
      // A caller's own subclass inherits this method, but has no mark to itself.
      if (this !== errorClass) return Function.prototype[Symbol.hasInstance].call(this, candidate);
      return typeof candidate === 'object' && candidate !== null && mark in candidate;
    },
  });
}

/** The call got no answer. A denial is an answer, and never one of these. */
export abstract class SaysoError<Code extends string = RefusalCode | UnavailableCode> extends Error {
  static {
    shareIdentity(this, 'SaysoError');
  }

  /** Stable, unlike the message. */
  readonly code: Code;
  /** The HTTP status, if a response came. */
  readonly status: number | undefined;
  /** The position of the offending check or event in the call's array. */
  readonly index: number | undefined;

  constructor(code: Code, message: string, { status, index, ...options }: Circumstances = {}) {
    super(message, options);
    this.code = code;
    this.status = status;
    this.index = index;
  }
}

/** The call itself is at fault: its input, its key or an option. It changed nothing, and would fail again. */
export class RefusedError extends SaysoError<RefusalCode> {
  static {
    shareIdentity(this, 'RefusedError');
  }
}

/** No answer could be had or trusted. Trying again may help. A write may or may not have happened. */
export class UnavailableError extends SaysoError<UnavailableCode> {
  static {
    shareIdentity(this, 'UnavailableError');
  }
}

export interface Denial {
  readonly principal: string;
  readonly verb: string;
  /** Undefined for a search. */
  readonly resource?: string;
  readonly reason: DenialReason;
  readonly revision: string;
  /** What to mend in the check, where the reason does not say. */
  readonly detail?: string;
  /** With `approval_required`: the request that a person can settle. */
  readonly approval?: Decision['approval'];
  /** The tool's own `whenDenied`. */
  readonly advice?: string;
  /** The tool's body had begun, and may have done some or all of its work. */
  readonly interrupted?: boolean;
}

/** The answer is no. It is not a `SaysoError`, so that no handler of outages catches it. */
export class NotEntitledError extends Error implements Denial {
  static {
    shareIdentity(this, 'NotEntitledError');
  }

  readonly code = 'not_entitled';
  readonly principal: string;
  readonly verb: string;
  readonly resource: string | undefined;
  readonly reason: DenialReason;
  readonly revision: string;
  readonly detail: string | undefined;
  readonly approval: Decision['approval'];
  readonly advice: string | undefined;
  readonly interrupted: boolean;

  constructor({
    principal,
    verb,
    resource,
    reason,
    revision,
    detail,
    approval,
    advice,
    interrupted = false,
  }: Denial) {
    super(
      `${principal} may not ${verb}${resource === undefined ? '' : ` on ${resource}`} (${reason})${detail === undefined ? '' : `: ${detail}`}`,
    );
    this.principal = principal;
    this.verb = verb;
    this.resource = resource;
    this.reason = reason;
    this.revision = revision;
    this.detail = detail;
    this.approval = approval;
    this.advice = advice;
    this.interrupted = interrupted;
  }
}

/** The run is over: nothing more can be done in the user's name until they sign in again. */
export class SignInRequiredError extends Error {
  static {
    shareIdentity(this, 'SignInRequiredError');
  }

  readonly code = 'sign_in_required';

  constructor(
    why: string,
    /** Entra's claims challenge, which the next sign-in has to carry. */
    readonly claims?: string,
  ) {
    super(`the user must sign in again: ${why}`);
  }
}

/** The message of the innermost cause, since `fetch` itself says only "fetch failed". */
export function rootMessageOf(error: unknown): string {
  let root = Object(error) as { cause?: unknown; errors?: unknown[]; message?: unknown };
  // Bounded, as nothing stops causes from making a circle.
  for (let depth = 0; depth < 8; depth++)
    root = Object(root.cause ?? root.errors?.[0] ?? root) as typeof root;
  return typeof root.message === 'string' ? root.message : String(error);
}

/** Sayso's refusal of what a requirement held. */
export function isRefusedInput(error: unknown): error is RefusedError {
  return error instanceof RefusedError && isInputFault(error);
}
