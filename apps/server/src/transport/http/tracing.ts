import type { IncomingMessage, RequestListener } from 'node:http';
import { endSpan, startServerSpan } from '../common/tracing.js';
import { CHECK_ROUTES } from './check-routes.js';

/** The pattern of the route that took each request. A path may hold an id. */
export const routes = new WeakMap<IncomingMessage, string>();

export function withSpans(listener: RequestListener): RequestListener {
  return (request, response) => {
    const { method = '', headers } = request;
    const span = startServerSpan(method, headers);
    response.once('close', () => {
      const route = CHECK_ROUTES.get(request.url)?.path ?? routes.get(request);
      if (route !== undefined) span.updateName(`${method} ${route}`).setAttribute('http.route', route);
      const { statusCode } = response;
      endSpan(
        span,
        { 'http.request.method': method, 'http.response.status_code': statusCode },
        statusCode >= 500,
      );
    });
    listener(request, response);
  };
}
