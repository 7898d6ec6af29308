import { applyDecorators } from '@nestjs/common';
import { GrpcMethod, GrpcStreamCall } from '@nestjs/microservices';
import type { Needed } from '#engine';
import { Requires } from '../common/access.guard.js';
import { SERVICE } from './definition.js';

/** By method. A call's key is checked before Nest knows of it. */
export const SCOPES_NEEDED = new Map<string, Needed>();

/** A method that takes one message. */
export function Rpc(method: string, scope: Needed): MethodDecorator {
  SCOPES_NEEDED.set(method, scope);
  return applyDecorators(GrpcMethod(SERVICE, method), Requires(scope));
}

/** A method that takes a stream. */
export function StreamRpc(method: string, scope: Needed): MethodDecorator {
  SCOPES_NEEDED.set(method, scope);
  return applyDecorators(GrpcStreamCall(SERVICE, method), Requires(scope));
}
