import { type CanActivate, type ExecutionContext, Injectable } from '@nestjs/common';
import type { FastifyRequest } from 'fastify';
import { describeUnknownKeys, SaysoError } from '#api';

/** Ignoring a field that strayed into the URL, such as `waitForFeed`, would weaken the answer unseen. */
@Injectable()
export class NoQueryGuard implements CanActivate {
  canActivate(context: ExecutionContext): boolean {
    const keys = Object.keys(context.switchToHttp().getRequest<FastifyRequest>().query as object);
    if (keys.length > 0) throw new SaysoError('invalid_request', `the query: ${describeUnknownKeys(keys)}`);
    return true;
  }
}
