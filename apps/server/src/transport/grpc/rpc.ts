import { applyDecorators } from '@nestjs/common';
import { GrpcMethod, GrpcStreamCall } from '@nestjs/microservices';
import type { Needed } from '#engine';
import { Requires } from '../common/access.guard.js';
import { SERVICE } from './definition.js';

/** A method that takes one message. */
export function Rpc(method: string, scope: Needed): MethodDecorator {
  return applyDecorators(GrpcMethod(SERVICE, method), Requires(scope));
}

/** A method that takes a stream. */
export function StreamRpc(method: string, scope: Needed): MethodDecorator {
  return applyDecorators(GrpcStreamCall(SERVICE, method), Requires(scope));
}
