import type { IncomingMessage } from 'node:http';
import {
  type CallHandler,
  createParamDecorator,
  type ExecutionContext,
  Injectable,
  type NestInterceptor,
} from '@nestjs/common';
import type { FastifyRequest } from 'fastify';
import { finalize, type Observable } from 'rxjs';
import { decodeText, LIMITS, SaysoError } from '#api';
import { partyOf } from '../common/access.guard.js';
import { Allowance } from '../common/allowance.js';
import { parseBody } from './json.js';

const allowances = new WeakMap<FastifyRequest, Allowance>();

/** Handlers read their own bodies, after the guard, so that nothing is buffered for a caller without a key. */
export function readBody(request: IncomingMessage, limit: number, allowance: Allowance): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    let body: Buffer | undefined = Buffer.alloc(0);
    let size = 0;
    const fail = (error: Error): void => {
      body = undefined;
      reject(error);
    };
    const makeRoomFor = (bytes: number): void => {
      try {
        if (bytes > limit) throw new SaysoError('too_large', `the body is over the limit of ${limit} bytes`);
        allowance.growTo(bytes);
      } catch (error) {
        fail(error as Error);
      }
    };
    const breakOff = (): void => fail(new SaysoError('invalid_request', 'the body broke off'));
    const declared = Number(request.headers['content-length'] ?? 0);
    makeRoomFor(declared);
    if (request.destroyed) breakOff();
    request
      // Each chunk is copied as it comes, since to join them at the end would hold up checks.
      .on('data', (chunk: Buffer) => {
        if (body) makeRoomFor(size + chunk.length);
        if (!body) return;
        if (size + chunk.length > body.length) {
          const larger = Buffer.allocUnsafe(
            Math.max(declared, size + chunk.length, Math.min(2 * size, limit)),
          );
          body.copy(larger, 0, 0, size);
          body = larger;
        }
        size += chunk.copy(body, size);
      })
      .on('end', () => {
        if (body) resolve(body.subarray(0, size));
        // The request outlives its bytes' use.
        body = undefined;
      })
      .on('error', breakOff);
  });
}

export function bodyOf(request: FastifyRequest, limit: number = LIMITS.smallBodyBytes): Promise<Buffer> {
  const allowance = new Allowance(partyOf(request));
  allowances.set(request, allowance);
  return readBody(request.raw, limit, allowance);
}

export async function jsonBodyOf(request: FastifyRequest, limit?: number): Promise<unknown> {
  return parseBody(await bodyOf(request, limit), partyOf(request));
}

const requestOf = (context: ExecutionContext): FastifyRequest => context.switchToHttp().getRequest();

/** The body as JSON, whatever its Content-Type, up to the given number of bytes. */
export const JsonBody = createParamDecorator((limit: number | undefined, context) =>
  jsonBodyOf(requestOf(context), limit),
);

export const TextBody = createParamDecorator(async (limit: number | undefined, context) =>
  decodeText(await bodyOf(requestOf(context), limit), 'the body'),
);

/** A body counts until its handler is done with it, even if its sender has hung up. */
@Injectable()
export class ReleaseBody implements NestInterceptor {
  intercept(context: ExecutionContext, next: CallHandler): Observable<unknown> {
    return next.handle().pipe(finalize(() => allowances.get(requestOf(context))?.release()));
  }
}
