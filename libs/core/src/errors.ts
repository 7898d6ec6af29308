export type ErrorCode =
  | 'invalid_request'
  | 'invalid_event'
  | 'invalid_policy'
  | 'unknown_role'
  | 'resource_cycle'
  | 'type_conflict'
  | 'unauthenticated'
  | 'forbidden'
  // Why a list's delegation does not stand.
  | 'scope_missing'
  | 'actor_suspended'
  | 'run_stopped'
  | 'session_revoked'
  | 'approval_required'
  | 'not_found'
  | 'revision_gone'
  | 'precondition_failed'
  | 'too_large'
  | 'unavailable'
  | 'feed_unavailable'
  | 'audit_unavailable'
  | 'overloaded'
  | 'internal';

/** The keys and positions that lead to a part of the input. */
export type Place = readonly PropertyKey[];

interface Particulars {
  /** Position of the offending item in the request's array. */
  index?: number;
  place?: Place;
  cause?: unknown;
}

/** A failure whose code and message are fit to show to the caller. A denial is never one. */
export class SaysoError extends Error {
  override readonly name = 'SaysoError';
  readonly index: number | undefined;
  readonly place: Place | undefined;

  constructor(
    readonly code: ErrorCode,
    message: string,
    { index, place, cause }: Particulars = {},
  ) {
    super(message, { cause });
    this.index = index;
    this.place = place;
  }

  /** The same failure, attributed to one item of the array called `list`. */
  at(list: string, index: number): SaysoError {
    return new SaysoError(this.code, `${list}[${index}]: ${this.message}`, {
      index,
      place: [list, index, ...(this.place ?? [])],
    });
  }
}

const QUOTED_LENGTH = 100;

/** Someone else's text, made safe and short enough to stand in a message. */
export function quote(text: string): string {
  return JSON.stringify(text.length > QUOTED_LENGTH ? `${text.slice(0, QUOTED_LENGTH)}…` : text);
}

export function messageOf(error: unknown): string {
  // A refused connection to a name with several addresses has no message of its own.
  if (error instanceof AggregateError) return messageOf(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}
