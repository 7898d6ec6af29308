import {
  applyDecorators,
  HttpCode,
  RequestMapping,
  RequestMethod,
  UseGuards,
  UseInterceptors,
} from '@nestjs/common';
import { Reflector } from '@nestjs/core';
import { z } from 'zod';
import { type Requirement, Requires } from '../common/access.guard.js';
import { ReleaseBody } from './body.js';
import { NoQueryGuard } from './no-query.guard.js';

type Method = 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';

export interface RouteDescription {
  readonly summary: string;
  readonly requires: Requirement;
  readonly query?: z.ZodObject;
  /** The headers that it reads and sets, each with its meaning. */
  readonly headers?: Readonly<Record<string, string>>;
  readonly answerHeaders?: Readonly<Record<string, string>>;
  readonly body?: z.ZodType;
  readonly answer: z.ZodType;
  readonly status?: number;
  /** A failure that comes with the answer's body, not as a problem. */
  readonly failureStatus?: number;
  /** Its failures are a message alone, not a problem. */
  readonly failsAsText?: true;
  /** The body of its 400, where a protocol has one of its own. */
  readonly badRequest?: z.ZodType;
  /** Its failures have this body, in the media type that it gives. */
  readonly failure?: z.ZodType;
  /** For the OpenAPI document, where they are other than JSON alone. */
  readonly takes?: readonly string[];
  readonly gives?: readonly string[];
}

export const Described = Reflector.createDecorator<RouteDescription & { method: Method; path: string }>();

/** Routes a handler, guards it and describes it in the OpenAPI document, so that the three cannot disagree. */
export function Route(line: `${Method} /${string}`, description: RouteDescription): MethodDecorator {
  const [method, path] = line.split(' ') as [Method, string];
  // Probes and scrapers add parameters of their own.
  const takesQuery = description.query !== undefined || description.requires === 'nothing';
  return applyDecorators(
    RequestMapping({ method: RequestMethod[method], path }),
    HttpCode(description.status ?? 200),
    Requires(description.requires),
    ...(takesQuery ? [] : [UseGuards(NoQueryGuard)]),
    UseInterceptors(ReleaseBody),
    Described({ ...description, method, path }),
  );
}
