import { status as Grpc } from '@grpc/grpc-js';
import { type ErrorCode, HTTP_STATUSES, SaysoError } from '#api';
import type { Log } from '#engine';

const GRPC_STATUSES = {
  400: Grpc.INVALID_ARGUMENT,
  401: Grpc.UNAUTHENTICATED,
  403: Grpc.PERMISSION_DENIED,
  404: Grpc.NOT_FOUND,
  409: Grpc.ABORTED,
  410: Grpc.OUT_OF_RANGE,
  412: Grpc.FAILED_PRECONDITION,
  413: Grpc.RESOURCE_EXHAUSTED,
  429: Grpc.RESOURCE_EXHAUSTED,
  500: Grpc.INTERNAL,
  503: Grpc.UNAVAILABLE,
};

export const grpcCodeOf = (code: ErrorCode): Grpc => GRPC_STATUSES[HTTP_STATUSES[code]];

/** What the caller is told. Anything unforeseen is logged, and its message kept from them. */
export function problemOf(error: unknown, log: Log): SaysoError {
  if (error instanceof SaysoError) return error;
  log.error({ stack: error instanceof Error ? error.stack : String(error) }, 'a request failed unexpectedly');
  return new SaysoError('internal', "an unexpected error; see the server's log");
}
