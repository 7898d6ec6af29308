/** Installs the guard in a whole Express application, so that whatever declares nothing is refused. */
import { close, declares, type Next, undeclared, wasChecked, wasOpened } from './declarations.js';
import { PROBLEM_TYPE } from './guard-error.js';
import type { Guard } from './guard.js';
import { expressErrorHandler, type ExpressResponse } from './middleware.js';

/** As Express 4 and 5 both have them. */
interface Layer {
  readonly method?: string;
  readonly route?: ExpressRoute;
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

interface ExpressApp {
  readonly _router?: Pick<ExpressRoute, 'stack'>;
  readonly router: Pick<ExpressRoute, 'stack'>;
  readonly handle: (...input: unknown[]) => void;
}

interface NodeResponse extends Record<'writeHead' | 'write' | 'end', (...input: unknown[]) => unknown> {
  readonly headersSent: boolean;
  readonly statusCode: number;
  getHeaderNames(): string[];
  removeHeader(name: string): void;
}

/** Where a request is on its way through the layers. */
interface Passage {
  opensNext?: boolean;
}

/** Holds the `Passage` of a request that has come into an application with the guard. A router may also serve one without. */
const GATED = Symbol.for('@sayso/client/gated');

/**
 * Refuses each route and handler of the application that comes after neither `forExpress` nor `publicRoute`, whenever
 * it was added, and also in the routers and applications that are mounted on it.
 *
 * @example
 * const app = installInExpress(guard, express());
 */
export function installInExpress<App extends object>(guard: Guard, app: App): App {
  if (guard.observeOnly) return app;
  const { handle } = app as ExpressApp;
  return Object.assign(app, {
    handle(request: ExpressRequest, response: NodeResponse, ...rest: unknown[]): void {
      gateLayersOf(app as ExpressApp);
      gateAnswer(request, response);
      Reflect.set(request, GATED, {});
      // Express has no hook between matching a route and running it, but it does set `request.route` there.
      let matched: ExpressRoute | undefined;
      Object.defineProperty(request, 'route', {
        configurable: true,
        enumerable: true,
        get: () => matched,
        set: (route: ExpressRoute | undefined) => addGate((matched = route)),
      });
      handle.call(app, request, response, ...rest);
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
  if (isDeclared || !(GATED in request)) next();
  else expressErrorHandler(undeclared('forExpress'), request, response, next);
}

/**
 * Nor has Express a hook before what is no route, so this wraps the method by which its layers run. That does nothing
 * to a request of an application without the guard.
 */
function gateLayersOf(app: ExpressApp): void {
  const [first] = (app._router ?? app.router).stack;
  if (!first || GATED in first) return;
  const layers = Object.getPrototypeOf(first) as Record<string | symbol, unknown>;
  const name = 'handleRequest' in layers ? 'handleRequest' : 'handle_request';
  const run = layers[name] as (this: Layer, ...input: unknown[]) => void;
  layers[GATED] = true;
  layers[name] = function (this: Layer, request: object, response: ExpressResponse, next: Next): void {
    if (mayRun(this, request)) run.call(this, request, response, next);
    else expressErrorHandler(undeclared('forExpress'), request, response, next);
  };
}

function mayRun(layer: Layer, request: object): boolean {
  const passage = Reflect.get(request, GATED) as Passage | undefined;
  if (!passage) return true;
  // `publicRoute` opens the rest of its route or, in `use`, the one function after it.
  const isInRoute = 'method' in layer;
  if (!isInRoute && (!passage.opensNext || layer.route)) close(request);
  passage.opensNext = !isInRoute && declares(layer.handle);
  // What takes no `next` is a handler. What takes only rest arguments may be either.
  return wasChecked(request) || wasOpened(request) || ![1, 2].includes(layer.handle.length);
}

/** Middleware cannot be told from a handler until it answers. Without a declaration, it may answer only with an error. */
function gateAnswer(request: ExpressRequest, response: NodeResponse): void {
  const plain = { writeHead: response.writeHead, write: response.write, end: response.end };
  let isRefused = false;
  for (const name of ['writeHead', 'write', 'end'] as const) {
    response[name] = (...input) => {
      if (isRefused) return response;
      const status = name === 'writeHead' ? Number(input[0]) : response.statusCode;
      const isPreflight = request.method === 'OPTIONS' && status === 204;
      if (response.headersSent || wasChecked(request) || wasOpened(request) || status >= 400 || isPreflight)
        return plain[name].apply(response, input);
      isRefused = true;
      for (const header of response.getHeaderNames()) response.removeHeader(header);
      const { status: refusal, body } = undeclared('forExpress');
      plain.writeHead.call(response, refusal, { 'Content-Type': PROBLEM_TYPE });
      return plain.end.call(response, JSON.stringify(body));
    };
  }
}
