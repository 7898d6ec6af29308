/** Installs the guard in a whole Fastify application, so that a route which declares nothing is refused. */
import { type Next, undeclared, wasChecked, wasOpened } from './declarations.js';
import { GuardError } from './guard-error.js';
import type { Guard } from './guard.js';
import { fastifyErrorHandler, type FastifyReply } from './middleware.js';

interface FastifyRoute {
  config?: object;
  preHandler?: unknown;
}

interface FastifyRequest {
  readonly is404: boolean;
  readonly routeOptions: { readonly config: object };
}

const GATED = Symbol.for('@sayso/client/gated');

/**
 * Refuses each route that has neither `forFastify` nor `publicRoute` among its own or its plugin's `preHandler`s.
 * Call it before any route is added.
 *
 * @example
 * const app = installInFastify(guard, Fastify());
 */
export function installInFastify<App extends object>(guard: Guard, app: App): App {
  if (guard.observeOnly) return app;
  const hooks = app as { addHook(name: string, hook: (...input: never[]) => void): unknown };
  hooks.addHook('onRoute', (route: FastifyRoute) => {
    route.config = { ...route.config, [GATED]: true };
    route.preHandler = [route.preHandler ?? [], fastifyGate].flat();
  });
  // Unlike `onRoute`, this reaches the routes that were there before.
  hooks.addHook('onRequest', (request: FastifyRequest, reply: FastifyReply, done: Next) => {
    if (request.is404 || GATED in request.routeOptions.config) done();
    else
      fastifyErrorHandler(
        new GuardError('undeclared', 'this route was added before installInFastify'),
        request,
        reply,
      );
  });
  return app;
}

function fastifyGate(request: FastifyRequest, reply: FastifyReply, done: Next): void {
  if (wasChecked(request) || wasOpened(request)) done();
  else fastifyErrorHandler(undeclared('forFastify'), request, reply);
}
