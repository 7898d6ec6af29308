/** Where SCIM's HTTP differs from Sayso's own: the media type, the errors, and unknown parameters. */
import {
  applyDecorators,
  type ArgumentsHost,
  Catch,
  createParamDecorator,
  type ExceptionFilter,
  type ExecutionContext,
  Header,
  Inject,
} from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { HTTP_STATUSES, type JsonObject, SaysoError } from '#api';
import type { ApiKey } from '#core';
import type { Log } from '#engine';
import type { Settings } from '#settings';
import { callerOf } from '../../transport/common/access.guard.js';
import { problemOf } from '../../transport/common/problems.js';
import { LOG } from '../../transport/common/tokens.js';
import { sendFailure } from '../../transport/http/respond.js';
import { Route, type RouteDescription } from '../../transport/http/route.js';
import { ScimError } from './errors.js';
import { MESSAGES } from './representation.js';
import { errorSchema, resourceSchema } from './schemas.js';

export const BASE_PATH = '/scim/v2';

export const MEDIA_TYPE = 'application/scim+json';

export interface Call {
  readonly caller: ApiKey;
  /** As the request gives it, and so not always a URL. */
  readonly origin: string;
  readonly parameters: JsonObject;
}

export const ScimCall = createParamDecorator((_: unknown, context: ExecutionContext): Call => {
  const request = context.switchToHttp().getRequest<FastifyRequest>();
  const origin = `${request.protocol}://${request.host}`;
  return { caller: callerOf(request), origin, parameters: request.query as JsonObject };
});

export function baseOf({ origin }: Call, { publicUrl = origin }: Settings): string {
  if (!URL.canParse(publicUrl)) throw new SaysoError('invalid_request', 'Host: is not a host');
  return new URL(BASE_PATH, publicUrl).href;
}

export function ScimRoute(
  line: Parameters<typeof Route>[0],
  summary: string,
  description: Partial<RouteDescription> = {},
): MethodDecorator {
  return applyDecorators(
    ...(description.status === 204 ? [] : [Header('content-type', MEDIA_TYPE)]),
    Route(line.replace(' ', ` ${BASE_PATH}`) as typeof line, {
      summary: `SCIM: ${summary}`,
      requires: 'write',
      // Entra adds its feature flags to every URL.
      query: z.object({}),
      answer: resourceSchema,
      failure: errorSchema,
      takes: [MEDIA_TYPE, 'application/json'],
      gives: [MEDIA_TYPE],
      ...description,
    }),
  );
}

function errorJson(status: number, detail: string, scimType?: string): string {
  return JSON.stringify({ schemas: [`${MESSAGES}:Error`], status: String(status), scimType, detail });
}

/** For the statuses that only SCIM uses. */
export function sendError(reply: FastifyReply, status: number, detail: string, scimType?: string): void {
  reply
    .hijack()
    .raw.writeHead(status, { 'content-type': MEDIA_TYPE })
    .end(errorJson(status, detail, scimType));
}

@Catch()
export class ScimFilter implements ExceptionFilter {
  constructor(@Inject(LOG) private readonly log: Log) {}

  catch(error: unknown, host: ArgumentsHost): void {
    const reply = host.switchToHttp().getResponse<FastifyReply>();
    if (error instanceof ScimError) {
      sendError(reply, error.status, error.message, error.scimType);
      return;
    }
    const { code, message } = problemOf(error, this.log);
    const scimType = code === 'invalid_request' ? 'invalidSyntax' : undefined;
    sendFailure(reply.hijack().raw, code, MEDIA_TYPE, errorJson(HTTP_STATUSES[code], message, scimType));
  }
}
