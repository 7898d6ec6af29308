/** Where AuthZEN's HTTPS binding differs from Sayso's own: the media type, the request's id, and errors as text. */
import {
  type ArgumentsHost,
  Catch,
  createParamDecorator,
  type ExceptionFilter,
  type ExecutionContext,
  Inject,
} from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { SaysoError } from '#api';
import type { Log } from '#engine';
import { problemOf } from '../../transport/common/problems.js';
import { LOG } from '../../transport/common/tokens.js';
import { jsonBodyOf } from '../../transport/http/body.js';
import { sendFailure } from '../../transport/http/respond.js';

/** Also returns the request's id, as every answer must. */
function exchangeOf(host: ArgumentsHost): { request: FastifyRequest; reply: FastifyReply } {
  const http = host.switchToHttp();
  const [request, reply] = [http.getRequest<FastifyRequest>(), http.getResponse<FastifyReply>()];
  const id = request.headers['x-request-id'];
  if (id !== undefined) reply.raw.setHeader('x-request-id', id);
  return { request, reply };
}

export const AuthZenBody = createParamDecorator(
  async (limit: number | undefined, context: ExecutionContext) => {
    const { request } = exchangeOf(context);
    if (!/^application\/json\s*(;|$)/i.test(request.headers['content-type'] ?? '')) {
      throw new SaysoError('invalid_request', 'Content-Type: must be application/json');
    }
    return jsonBodyOf(request, limit);
  },
);

/** The origin that the request was sent to. */
export const Origin = createParamDecorator((_: unknown, context: ExecutionContext) => {
  const { protocol, host } = exchangeOf(context).request;
  if (URL.canParse(`${protocol}://${host}`)) return new URL(`${protocol}://${host}`).origin;
  throw new SaysoError('invalid_request', 'Host: is not a host');
});

@Catch()
export class AuthZenFilter implements ExceptionFilter {
  constructor(@Inject(LOG) private readonly log: Log) {}

  catch(error: unknown, host: ArgumentsHost): void {
    const { code, message, retryAfter } = problemOf(error, this.log);
    sendFailure(exchangeOf(host).reply.hijack().raw, code, 'text/plain; charset=utf-8', message, retryAfter);
  }
}
