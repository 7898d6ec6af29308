import { shareIdentity } from '../errors.js';
import type { Decision, DenialReason } from '../wire.js';

const TITLES = { 400: 'Bad Request', 401: 'Unauthorized', 403: 'Forbidden', 503: 'Service Unavailable' };

const STATUSES = {
  invalid_request: 400,
  unauthenticated: 401,
  invalid_token: 401,
  session_revoked: 401,
  insufficient_scope: 403,
  originator_not_entitled: 403,
  actor_suspended: 403,
  run_stopped: 403,
  delegation_revoked: 403,
  run_expired: 403,
  run_mismatch: 403,
  run_required: 403,
  outside_task: 403,
  approval_required: 403,
  undeclared: 403,
  unavailable: 503,
} as const;

export type GuardErrorCode = keyof typeof STATUSES;

/** An RFC 9457 problem. */
export interface GuardProblem {
  type: 'about:blank';
  title: string;
  status: number;
  code: GuardErrorCode;
  detail: string;
  /** With `approval_required`: the verb that needs it. */
  verb?: string;
  /** With `approval_required`: the request that a person can settle. */
  approval?: Decision['approval'];
  /** With `approval_required`: nothing of the request had been allowed, so it can be sent again. */
  repeatable?: boolean;
}

interface Grounds {
  reason?: DenialReason;
  scopes?: readonly string[];
  awaited?: Pick<GuardProblem, 'verb' | 'repeatable' | 'approval'>;
  cause?: unknown;
}

/** What RFC 6749 lets a scope be made of. Any other verb would break out of the header's quotes. */
const SCOPE_TOKEN = /^[\x21\x23-\x5b\x5d-\x7e]+$/;

function headersOf(code: GuardErrorCode, scopes: readonly string[]): Record<string, string> {
  switch (code) {
    case 'invalid_request':
      return { 'WWW-Authenticate': 'Bearer error="invalid_request"' };
    case 'unauthenticated':
      return { 'WWW-Authenticate': 'Bearer' };
    case 'invalid_token':
    case 'session_revoked':
      return { 'WWW-Authenticate': 'Bearer error="invalid_token"' };
    case 'insufficient_scope': {
      const scope = scopes.filter((name) => SCOPE_TOKEN.test(name)).join(' ');
      return { 'WWW-Authenticate': `Bearer error="insufficient_scope", scope="${scope}"` };
    }
    case 'unavailable':
      return { 'Retry-After': '1' };
    default:
      // A challenge would send the client for a new token, which cannot help.
      return {};
  }
}

/** The request must not go ahead. `status`, `headers`, `body` and `message` are fit for the caller to see. */
export class GuardError extends Error {
  static {
    shareIdentity(this, 'GuardError');
  }

  readonly code: GuardErrorCode;
  readonly status: (typeof STATUSES)[GuardErrorCode];
  readonly headers: Readonly<Record<string, string>>;
  readonly body: GuardProblem;
  /** Sayso's own reason, for your log. It can tell of a block or a suspension, so the body leaves it out. */
  readonly reason: DenialReason | undefined;

  constructor(
    code: GuardErrorCode,
    detail: string,
    { reason, scopes = [], awaited, ...options }: Grounds = {},
  ) {
    super(detail, options);
    this.code = code;
    this.status = STATUSES[code];
    this.headers = headersOf(code, scopes);
    this.body = {
      type: 'about:blank',
      title: TITLES[this.status],
      status: this.status,
      code,
      detail,
      ...awaited,
    };
    this.reason = reason;
  }
}

export const PROBLEM_TYPE = 'application/problem+json';
