import { UnavailableError } from './errors.js';
import { serverSentEvents } from './http/server-sent-events.js';
import type { Transport } from './http/transport.js';
import { fromJson } from './json.js';
import type { WatchOptions } from './requests.js';
import { isChange, isHeartbeat, isProblem } from './shapes.js';
import type { WatchMessage } from './wire.js';

/** A problem in mid-stream has no status to say whose fault it is. Resuming would not get past these. */
const REFUSALS = new Set(['unauthenticated', 'forbidden', 'revision_gone']);

export async function* watch(
  transport: Transport,
  { since, signal, timeoutMs }: WatchOptions,
): AsyncGenerator<WatchMessage, void> {
  const path = since === undefined ? '/v1/watch' : `/v1/watch?since=${encodeURIComponent(since)}`;
  const chunks = transport.stream({ method: 'GET', path, accept: 'text/event-stream', signal, timeoutMs });
  for await (const { event = 'message', data } of serverSentEvents(chunks)) {
    signal?.throwIfAborted();
    const body = fromJson(data);
    switch (event) {
      case 'change':
        if (!isChange(body)) throw transport.badResponse('a malformed change');
        yield { ...body, type: 'change' };
        break;
      case 'heartbeat':
        if (!isHeartbeat(body)) throw transport.badResponse('a malformed heartbeat');
        yield { ...body, type: 'heartbeat' };
        break;
      case 'problem':
        if (!isProblem(body)) throw transport.badResponse('a malformed problem');
        throw transport.errorOf(body, REFUSALS.has(body.code));
    }
  }
  // A loop that just ended would pass for one in which nothing more was revoked.
  throw new UnavailableError('unreachable', `${transport.url} ended the watch`);
}
