/** What a person is shown, and approves, where a requirement names no `arguments`. */
import type { Need } from '../authority.js';
import { fitted, type Showing, shownArguments } from '../call-arguments.js';
import { isObject, type JsonObject } from '../json.js';
import { sha256 } from '../sha256.js';
import type { CheckDetails } from '../wire.js';
import { headerReaderOf, type IncomingRequest } from './headers.js';
import type { Use } from './uses.js';

/** As Node, the frameworks and the Fetch standard have them. */
interface Parts {
  readonly method?: string;
  readonly url?: string;
  readonly originalUrl?: string;
  readonly body?: unknown;
}

export function shownRequest(use: Use, need: Need, showing: Showing): JsonObject | undefined {
  if (!use.request) return undefined;
  use.shown ??= shownArguments(partsOf(use.request, use.token !== undefined, showing), showing);
  const { context, properties } = need as CheckDetails;
  return fitted({ ...use.shown, ...shownArguments({ context, properties }, showing) }, showing);
}

function partsOf(request: IncomingRequest, hasBearer: boolean, { call }: Showing): object {
  const { method, url, originalUrl = url, body } = request as Parts;
  const header = headerReaderOf(request);
  const isUnread =
    body == null
      ? Number(header('content-length')) > 0 || header('transfer-encoding') !== undefined
      : Symbol.asyncIterator in Object(body) || /^multipart\//i.test(header('content-type') ?? '');
  return {
    method,
    // One of the service's own keys may be in the query.
    url: hasBearer ? originalUrl : originalUrl?.replace(/\?.*/s, (query) => `?(SHA-256 ${sha256(query)})`),
    // The approval of one upload must not serve another.
    ...(isUnread ? { unreadBody: call } : { body: repeatable(body ?? undefined) }),
  };
}

/** JSON-RPC gives the same call another `id` each time, and MCP another `_meta`. */
function repeatable(body: unknown): unknown {
  if (!isObject(body) || body.jsonrpc !== '2.0') return body;
  const { params } = body;
  return { ...body, id: undefined, params: isObject(params) ? { ...params, _meta: undefined } : params };
}
