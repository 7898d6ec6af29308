/** Express and Fastify are described by their shape, so that neither has to be installed. */
import type { VerifiedCaller } from './caller.js';
import { declaring, type Next } from './declarations.js';
import { GuardError, PROBLEM_TYPE } from './guard-error.js';
import type { Guard } from './guard.js';
import type { IncomingRequest } from './headers.js';
import { type NodeResponse, settleByStatus } from './observer.js';
import { type Declaration, observeOnlyIn, requirementsOf, type RouteOptions } from './requirements.js';

export interface ExpressResponse {
  readonly headersSent: boolean;
  writeHead(status: number, headers: Record<string, string>): { end(body: string): unknown };
}

export interface FastifyReply {
  code(status: number): unknown;
  headers(headers: Record<string, string>): unknown;
  send(body: unknown): unknown;
}

/* eslint-disable @typescript-eslint/no-explicit-any -- Only the route knows these, and `require` validates them. */
/** What a declaration is given, unless it names its framework's own type. */
export interface RoutedRequest extends IncomingRequest {
  readonly params: any;
  readonly query: any;
  readonly body: any;
}
/* eslint-enable @typescript-eslint/no-explicit-any */

type RouteDeclaration<Request> = Declaration<[request: Request, caller: VerifiedCaller]>;

/** Middleware that answers a refusal itself, or sets `request.caller` and goes on. */
export function forExpress<Request extends IncomingRequest = RoutedRequest>(
  guard: Guard,
  declared: RouteDeclaration<Request>,
  options: RouteOptions = {},
): (request: IncomingRequest, response: ExpressResponse, next: Next) => void {
  if (observeOnlyIn(options) ?? guard.observeOnly)
    return observing(guard, declared, (response) => response as NodeResponse);
  return declaring((request, response: ExpressResponse, next) => {
    admit(guard, declared, request as Request).then(
      () => next(),
      (error: unknown) => expressErrorHandler(asError(error), request, response, next),
    );
  });
}

/** For `app.use`, after the routes: answers a `GuardError` that a handler threw. */
export function expressErrorHandler(
  error: Error,
  _request: unknown,
  response: ExpressResponse,
  next: Next,
): void {
  if (error instanceof GuardError && !response.headersSent) {
    const headers = { ...error.headers, 'Content-Type': PROBLEM_TYPE };
    response.writeHead(error.status, headers).end(JSON.stringify(error.body));
  } else next(error);
}

/** A `preHandler`, so that it sees the request as validation and coercion have left it for the handler. */
export function forFastify<Request extends IncomingRequest = RoutedRequest>(
  guard: Guard,
  declared: RouteDeclaration<Request>,
  options: RouteOptions = {},
): (request: IncomingRequest, reply: unknown, done: Next) => void {
  if (observeOnlyIn(options) ?? guard.observeOnly)
    return observing(guard, declared, (reply) => (reply as { raw: NodeResponse }).raw);
  // Not async: Fastify goes on after an async hook unless the reply has ended, which `onSend` can delay.
  return declaring((request, reply: unknown, done) => {
    admit(guard, declared, request as Request).then(
      () => done(),
      (error: unknown) => {
        if (error instanceof GuardError) fastifyErrorHandler(error, request, reply as FastifyReply);
        else done(asError(error));
      },
    );
  });
}

/** For `setErrorHandler`: answers a `GuardError` that a handler threw, and throws any other error on. */
export function fastifyErrorHandler(error: unknown, _request: unknown, reply: FastifyReply): void {
  if (!(error instanceof GuardError)) throw error;
  reply.code(error.status);
  reply.headers({ ...error.headers, 'Content-Type': PROBLEM_TYPE });
  reply.send(JSON.stringify(error.body));
}

/** `request.caller`, with its type. */
export function callerOf(request: IncomingRequest): VerifiedCaller {
  const { caller } = request as { caller?: VerifiedCaller };
  if (caller) return caller;
  throw new TypeError('this request has no caller: its route needs forExpress or forFastify');
}

/** Goes on at once. What comes after it decides, and the response's status tells how. */
function observing<Request extends IncomingRequest>(
  guard: Guard,
  declared: RouteDeclaration<Request>,
  responseOf: (reply: unknown) => NodeResponse,
): (request: IncomingRequest, reply: unknown, next: Next) => void {
  return declaring((request, reply: unknown, next) => {
    // Express gives a request other `params` as it moves on.
    const asItCame = Object.create(request, {
      params: { value: (request as Partial<RoutedRequest>).params as unknown },
    }) as Request;
    const settle = guard.observe(request, (caller) => requirementsOf(declared, [asItCame, caller]));
    settleByStatus(responseOf(reply), settle);
    next();
  });
}

async function admit<Request extends IncomingRequest>(
  guard: Guard,
  declared: RouteDeclaration<Request>,
  request: Request,
): Promise<void> {
  const caller = await guard.authenticate(request);
  await guard.require(caller, await requirementsOf(declared, [request, caller]));
  Object.assign(request, { caller });
}

/** Both frameworks take a falsy error as leave to go on. */
function asError(thrown: unknown): Error {
  return thrown instanceof Error ? thrown : new Error('the route could not be checked', { cause: thrown });
}
