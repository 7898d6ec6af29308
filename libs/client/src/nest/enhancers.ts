import {
  type CanActivate,
  type ExecutionContext,
  Inject,
  Injectable,
  type NestInterceptor,
} from '@nestjs/common';
import { catchError, tap } from 'rxjs';
import { GuardError } from '../guard/guard-error.js';
import { Guard } from '../guard/guard.js';
import { authenticate, callOf, currentCall, observe, rethrow } from './calls.js';

/** Marks what has `@Requires` or `@Public`. */
export const DECLARED = 'sayso:declared';
/** Holds a handler's own `observeOnly`. */
export const OBSERVE_ONLY = 'sayso:observe-only';

/** Refuses a handler that declares nothing. A subclass does not inherit its parent's `@Public`. */
export const refuseUndeclared: CanActivate = {
  canActivate(context) {
    const owners = [context.getHandler(), context.getClass()];
    if (owners.some((owner) => Reflect.hasOwnMetadata(DECLARED, owner))) return true;
    return rethrow(new GuardError('undeclared', 'this handler has neither @Requires nor @Public'), context);
  },
};

/** Runs before interceptors and pipes, so that none of them works for a stranger. */
@Injectable()
export class Authentication implements CanActivate {
  constructor(@Inject(Guard) private readonly guard: Guard) {}

  async canActivate(context: ExecutionContext): Promise<true> {
    const own = Reflect.getMetadata(OBSERVE_ONLY, context.getHandler()) as boolean | undefined;
    if (own ?? this.guard.observeOnly) observe(this.guard, context);
    else await authenticate(this.guard, context).catch((error: unknown) => rethrow(error, context));
    return true;
  }
}

/** The outermost interceptor. It lets out no answer without the handler's check. */
export const supervise: NestInterceptor = {
  intercept(context, next) {
    const call = callOf(context);
    return next.handle().pipe(
      tap(() => {
        if (!call || 'request' in call || call.isAllowed) return;
        const handler = `${context.getClass().name}.${context.getHandler().name}`;
        throw new Error(`an interceptor, such as a cache, answered for ${handler} without its @Requires`);
      }),
      catchError((error: unknown) => rethrow(error, context)),
    );
  },
};

/**
 * The innermost interceptor, which brings the call to the handler's check. Any further out could be undone by
 * one that queues requests, and resumes each in the asynchronous context of another.
 */
export const bringCall: NestInterceptor = {
  intercept: (context, next) => currentCall.run(callOf(context), () => next.handle()),
};
