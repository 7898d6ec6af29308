import { createParamDecorator, type ExecutionContext, SetMetadata, UseGuards } from '@nestjs/common';
import type { VerifiedCaller } from '../guard/caller.js';
import { type Declaration, observeOnlyIn, requirementsOf, type RouteOptions } from '../guard/requirements.js';
import { type Call, callOf, currentCall, whileObserving } from './calls.js';
import { Authentication, DECLARED, OBSERVE_ONLY } from './enhancers.js';

/** Accepts a method whose first parameters are `Input`. */
type HandlerDecorator<Input extends unknown[]> = <
  Handler extends (...input: [...Input, ...never[]]) => unknown,
>(
  target: object,
  name: string | symbol,
  descriptor: TypedPropertyDescriptor<Handler>,
) => void;

/**
 * Says what a handler requires. A function is given the handler's own arguments, as the pipes have left them,
 * so the resource that is checked is the one that is acted on. A Nest guard could see only the raw request.
 */
export function Requires<Input extends unknown[] = []>(
  declared: Declaration<Input>,
  options: RouteOptions = {},
): HandlerDecorator<Input> {
  const observeOnly = observeOnlyIn(options);
  return (target, name, descriptor?: PropertyDescriptor) => {
    if (typeof descriptor?.value !== 'function') throw new TypeError('@Requires goes on a method');
    const handler = descriptor.value as (...input: Input) => unknown;

    async function checked(this: unknown, ...input: Input): Promise<unknown> {
      const call = currentCall.getStore();
      const handle = (): unknown => handler.apply(this, input);
      if (call && 'request' in call && (observeOnly ?? call.guard.observeOnly)) {
        return whileObserving(call, () => requirementsOf(declared, input), handle);
      }
      if (observeOnly) return handle();
      if (!call || 'request' in call)
        throw new Error(`${String(name)} has @Requires, but was called outside an authenticated call`);
      await check(String(name), call, declared, input);
      return handle();
    }

    // Nest keeps a route's path and enhancers on the function, and finds its parameters by the function's name.
    for (const key of Reflect.getOwnMetadataKeys(handler)) {
      Reflect.defineMetadata(key, Reflect.getOwnMetadata(key, handler), checked);
    }
    descriptor.value = Object.defineProperty(checked, 'name', { value: name });
    SetMetadata(DECLARED, true)(target, name, descriptor);
    SetMetadata(OBSERVE_ONLY, observeOnly)(target, name, descriptor);
    UseGuards(Authentication)(target, name, descriptor);
  };
}

async function check<Input extends unknown[]>(
  name: string,
  call: Call,
  declared: Declaration<Input>,
  input: Input,
): Promise<void> {
  if (call.isClientStream && typeof declared === 'function' && declared.length > 0) {
    throw new Error(
      `${name} takes a stream, so its @Requires must be constant; check each message inside it`,
    );
  }
  await call.guard.require(call.caller, await requirementsOf(declared, input));
  call.isAllowed = true;
}

/** Opens a handler to anyone. On a class, it opens those of its handlers that have no `@Requires`. */
export function Public(): ClassDecorator & MethodDecorator {
  return SetMetadata(DECLARED, true);
}

export function callerIn(_data: unknown, context: ExecutionContext): VerifiedCaller {
  const call = callOf(context);
  if (call && 'caller' in call) return call.caller;
  throw new Error(`${context.getHandler().name} has @Caller, which needs @Requires`);
}

/** The `VerifiedCaller`, as a parameter of a handler that has `@Requires`. */
export const Caller: () => ParameterDecorator = createParamDecorator(callerIn);
