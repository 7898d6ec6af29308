import type { IncomingMessage } from 'node:http';
import { createParamDecorator, type ExecutionContext } from '@nestjs/common';
import type { FastifyRequest } from 'fastify';
import { decodeJson, decodeText, LIMITS, SaysoError } from '#api';

/** Handlers read their own bodies, after the guard, so that nothing is buffered for a caller without a key. */
export function readBody(request: IncomingMessage, limit: number): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const refuse = (): void =>
      reject(new SaysoError('too_large', `the body is over the limit of ${limit} bytes`));
    const breakOff = (): void => reject(new SaysoError('invalid_request', 'the body broke off'));
    if (Number(request.headers['content-length']) > limit) {
      refuse();
      return;
    }
    if (request.destroyed) breakOff();
    const chunks: Buffer[] = [];
    let size = 0;
    request
      .on('data', (chunk: Buffer) => {
        size += chunk.length;
        if (size <= limit) chunks.push(chunk);
        else if (size - chunk.length <= limit) refuse();
      })
      .on('end', () => resolve(chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks)))
      .on('error', breakOff);
  });
}

function bodyOf(context: ExecutionContext, limit: number = LIMITS.smallBodyBytes): Promise<Buffer> {
  return readBody(context.switchToHttp().getRequest<FastifyRequest>().raw, limit);
}

/** The body as JSON, whatever its Content-Type, up to the given number of bytes. */
export const JsonBody = createParamDecorator(async (limit: number | undefined, context) =>
  decodeJson(await bodyOf(context, limit), 'the body'),
);

export const TextBody = createParamDecorator(async (limit: number | undefined, context) =>
  decodeText(await bodyOf(context, limit), 'the body'),
);
