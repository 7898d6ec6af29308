/** Every error's code, and its status over HTTP. gRPC's is derived from that. */
export const HTTP_STATUSES = {
  invalid_request: 400,
  invalid_event: 400,
  invalid_policy: 400,
  unknown_role: 400,
  resource_cycle: 400,
  type_conflict: 400,
  unauthenticated: 401,
  forbidden: 403,
  scope_missing: 403,
  actor_suspended: 403,
  run_stopped: 403,
  session_revoked: 403,
  delegation_revoked: 403,
  run_expired: 403,
  run_mismatch: 403,
  run_required: 403,
  outside_task: 403,
  approval_required: 403,
  not_found: 404,
  already_settled: 409,
  approval_lapsed: 410,
  revision_gone: 410,
  precondition_failed: 412,
  too_large: 413,
  rate_limited: 429,
  internal: 500,
  unavailable: 503,
  feed_unavailable: 503,
  audit_unavailable: 503,
  overloaded: 503,
} as const;

export type ErrorCode = keyof typeof HTTP_STATUSES;

/** Whether an error refuses what was asked. Any other, such as of the key, is not the asker's doing. */
export function isInputFault({ code }: { readonly code: string }): boolean {
  return code === 'invalid_request' || code === 'too_large';
}

/** The keys and positions that lead to a part of the input. */
export type Place = readonly PropertyKey[];

interface Particulars {
  /** Position of the offending item in the request's array. */
  index?: number;
  place?: Place;
  /** In seconds. */
  retryAfter?: number;
  cause?: unknown;
}

/** A failure whose code and message are fit to show to the caller. A denial is never one. */
export class SaysoError extends Error {
  override readonly name = 'SaysoError';
  readonly index: number | undefined;
  readonly place: Place | undefined;
  readonly retryAfter: number | undefined;

  constructor(
    readonly code: ErrorCode,
    message: string,
    { index, place, retryAfter, cause }: Particulars = {},
  ) {
    super(message, { cause });
    this.index = index;
    this.place = place;
    this.retryAfter = retryAfter;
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
