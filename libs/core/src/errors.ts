export type ErrorCode =
  | 'invalid_request'
  | 'invalid_event'
  | 'invalid_policy'
  | 'unsupported'
  | 'unknown_role'
  | 'resource_cycle'
  | 'type_conflict'
  | 'unauthenticated'
  | 'forbidden'
  | 'not_found'
  | 'revision_gone'
  | 'precondition_failed'
  | 'too_large'
  | 'unavailable'
  | 'feed_unavailable'
  | 'audit_unavailable'
  | 'overloaded'
  | 'internal';

interface Circumstances {
  /** Position of the offending item in the request's array. */
  index?: number;
  cause?: unknown;
}

/** A failure whose code and message are fit to show to the caller. A denial is never one. */
export class SaysoError extends Error {
  override readonly name = 'SaysoError';
  readonly index: number | undefined;

  constructor(
    readonly code: ErrorCode,
    message: string,
    { index, cause }: Circumstances = {},
  ) {
    super(message, { cause });
    this.index = index;
  }

  /** The same failure, attributed to one item of the array called `list`. */
  at(list: string, index: number): SaysoError {
    return new SaysoError(this.code, `${list}[${index}]: ${this.message}`, { index });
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
