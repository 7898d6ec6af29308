/** Marks that say a route has declared itself. They are registered symbols, as a program may load this package twice. */
import { GuardError } from './guard-error.js';
import type { IncomingRequest } from './headers.js';

export type Next = (error?: Error) => void;

type Middleware<Response> = (request: IncomingRequest, response: Response, next: Next) => void;

const DECLARES = Symbol.for('@sayso/client/declares');
const CHECKED = Symbol.for('@sayso/client/checked');
const OPENED = Symbol.for('@sayso/client/opened');

function marking<Response>(mark: symbol, middleware: Middleware<Response>): Middleware<Response> {
  const marked: Middleware<Response> = (request, response, next) => {
    Reflect.set(request, mark, true);
    middleware(request, response, next);
  };
  return asDeclared(marked);
}

export const asDeclared = <Handler extends object>(handler: Handler): Handler =>
  Object.assign(handler, { [DECLARES]: true });

/** For middleware that goes on only if the request may. */
export const declaring = <Response>(middleware: Middleware<Response>): Middleware<Response> =>
  marking(CHECKED, middleware);

/** Opens a route that is for anyone, or whose handler calls the guard itself. Express middleware, or a Fastify `preHandler`. */
export const publicRoute: (request: IncomingRequest, response: unknown, next: Next) => void = marking(
  OPENED,
  (_request, _response, next) => next(),
);

export const declares = (middleware: object): boolean => DECLARES in middleware;
export const wasChecked = (request: object): boolean => CHECKED in request;
export const wasOpened = (request: object): boolean => OPENED in request;
export const close = (request: object): boolean => Reflect.deleteProperty(request, OPENED);

export const undeclared = (middleware: string): GuardError =>
  new GuardError('undeclared', `this route has neither ${middleware} nor publicRoute before its handler`);
