import { Metadata, type StatusObject } from '@grpc/grpc-js';
import type { SaysoError } from '#api';
import { grpcCodeOf } from '../common/problems.js';

export function grpcStatusOf({ code, message, retryAfter }: SaysoError): StatusObject {
  const metadata = new Metadata();
  metadata.set('sayso-code', code);
  if (retryAfter !== undefined) metadata.set('retry-after', String(retryAfter));
  return { code: grpcCodeOf(code), details: message, metadata };
}
