import { status as Grpc } from '@grpc/grpc-js';
import { type ErrorCode, SaysoError } from '#core';
import type { Log } from './log.js';

/** How each error code travels. */
export const STATUSES: Readonly<Record<ErrorCode, { http: number; grpc: Grpc }>> = {
  invalid_request: { http: 400, grpc: Grpc.INVALID_ARGUMENT },
  invalid_event: { http: 400, grpc: Grpc.INVALID_ARGUMENT },
  invalid_policy: { http: 400, grpc: Grpc.INVALID_ARGUMENT },
  unknown_role: { http: 400, grpc: Grpc.INVALID_ARGUMENT },
  resource_cycle: { http: 400, grpc: Grpc.INVALID_ARGUMENT },
  type_conflict: { http: 400, grpc: Grpc.INVALID_ARGUMENT },
  unauthenticated: { http: 401, grpc: Grpc.UNAUTHENTICATED },
  forbidden: { http: 403, grpc: Grpc.PERMISSION_DENIED },
  scope_missing: { http: 403, grpc: Grpc.PERMISSION_DENIED },
  actor_suspended: { http: 403, grpc: Grpc.PERMISSION_DENIED },
  run_stopped: { http: 403, grpc: Grpc.PERMISSION_DENIED },
  session_revoked: { http: 403, grpc: Grpc.PERMISSION_DENIED },
  approval_required: { http: 403, grpc: Grpc.PERMISSION_DENIED },
  not_found: { http: 404, grpc: Grpc.NOT_FOUND },
  revision_gone: { http: 410, grpc: Grpc.OUT_OF_RANGE },
  precondition_failed: { http: 412, grpc: Grpc.FAILED_PRECONDITION },
  too_large: { http: 413, grpc: Grpc.RESOURCE_EXHAUSTED },
  internal: { http: 500, grpc: Grpc.INTERNAL },
  unavailable: { http: 503, grpc: Grpc.UNAVAILABLE },
  feed_unavailable: { http: 503, grpc: Grpc.UNAVAILABLE },
  audit_unavailable: { http: 503, grpc: Grpc.UNAVAILABLE },
  overloaded: { http: 503, grpc: Grpc.UNAVAILABLE },
};

/** What the caller is told. Anything unforeseen is logged, and its message kept from them. */
export function problemOf(error: unknown, log: Log): SaysoError {
  if (error instanceof SaysoError) return error;
  log.error({ stack: error instanceof Error ? error.stack : String(error) }, 'a request failed unexpectedly');
  return new SaysoError('internal', "an unexpected error; see the server's log");
}
