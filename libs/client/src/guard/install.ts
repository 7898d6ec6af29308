/** Installs the guard in a whole application, so that a route which declares nothing is refused. */
import { declares, type Next, wasChecked, wasOpened } from './declarations.js';
import { GuardError } from './guard-error.js';
import type { Guard } from './guard.js';
import {
  expressErrorHandler,
  type ExpressResponse,
  fastifyErrorHandler,
  type FastifyReply,
} from './middleware.js';

/** As Express 4 and 5 both have them. */
interface Layer {
  readonly method?: string;
  readonly handle: (...input: never[]) => unknown;
}

interface ExpressRoute {
  readonly stack: Layer[];
  readonly methods: Readonly<Record<string, boolean | undefined>>;
}

interface ExpressRequest {
  readonly method: string;
  readonly route: ExpressRoute;
}

interface FastifyRoute {
  config?: object;
  preHandler?: unknown;
}

interface FastifyRequest {
  readonly is404: boolean;
  readonly routeOptions: { readonly config: object };
}

const GATED = Symbol.for('@sayso/client/gated');

/** The requests that have come into an application with the guard. A router may also serve one without. */
const guarded = new WeakSet();

const undeclared = (middleware: string): GuardError =>
  new GuardError('undeclared', `this route has neither ${middleware} nor publicRoute before its handler`);

/**
 * Refuses each route of the application that has neither `forExpress` nor `publicRoute`, whenever it was added, and
 * also in the routers and applications that are mounted on it.
 *
 * @example
 * const app = installInExpress(guard, express());
 */
export function installInExpress<App extends object>(guard: Guard, app: App): App {
  if (guard.observeOnly) return app;
  const { handle } = app as { handle: (...input: unknown[]) => void };
  return Object.assign(app, {
    handle(request: object, ...rest: unknown[]): void {
      guarded.add(request);
      // Express has no hook between matching a route and running it, but it does set `request.route` there.
      let matched: ExpressRoute | undefined;
      Object.defineProperty(request, 'route', {
        configurable: true,
        enumerable: true,
        get: () => matched,
        set: (route: ExpressRoute | undefined) => addGate((matched = route)),
      });
      handle.call(app, request, ...rest);
    },
  });
}

function addGate(route: ExpressRoute | undefined): void {
  const first = route?.stack[0];
  if (!first || first.handle === expressGate) return;
  route.stack.unshift(
    Object.assign(Object.create(first) as Layer, { method: undefined, handle: expressGate }),
  );
}

function expressGate(request: ExpressRequest, response: ExpressResponse, next: Next): void {
  const { stack, methods } = request.route;
  const method = request.method === 'HEAD' && !methods.head ? 'get' : request.method.toLowerCase();
  const layers = stack.slice(1).filter((layer) => (layer.method ?? method) === method);
  // Behind the handler, a declaration would never run. Error handlers, which take four arguments, come later still.
  const steps = layers.filter(({ handle }) => handle.length < 4);
  const inTime = steps.length > 1 ? steps.slice(0, -1) : steps;
  // A `publicRoute` that the request has passed on its way does not count: it opens only its own route.
  const isDeclared =
    wasChecked(request) || steps.length === 0 || inTime.some(({ handle }) => declares(handle));
  if (isDeclared || !guarded.has(request)) next();
  else expressErrorHandler(undeclared('forExpress'), request, response, next);
}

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
