import { originValidationResponse } from '@modelcontextprotocol/server';

type Handler = (request: Request) => Promise<Response>;

/** Serves pages of these origins by CORS, and refuses those of any other host than the proxy's own. */
export function allowingOrigins(url: URL, origins: readonly string[], handle: Handler): Handler {
  return async (request) => {
    const origin = request.headers.get('origin');
    if (origin === null || !origins.includes(origin))
      return originValidationResponse(request, [url.hostname]) ?? handle(request);

    const answer = request.method === 'OPTIONS' ? preflightOf(request) : await handle(request);
    const response = new Response(answer.body, answer);
    response.headers.set('Access-Control-Allow-Origin', origin);
    response.headers.set(
      'Access-Control-Expose-Headers',
      'WWW-Authenticate, Mcp-Session-Id, Mcp-Protocol-Version',
    );
    response.headers.append('Vary', 'Origin');
    return response;
  };
}

function preflightOf({ headers }: Request): Response {
  return new Response(null, {
    status: 204,
    headers: {
      'Access-Control-Allow-Methods': 'GET, POST, DELETE',
      // A tool may name headers of its own, so there is no fixed list.
      'Access-Control-Allow-Headers': headers.get('access-control-request-headers') ?? '',
      'Access-Control-Max-Age': '600',
    },
  });
}
