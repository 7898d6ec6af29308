import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { LOOPBACK } from '../servers/ports.js';

const RELAYED_HEADERS = ['authorization', 'content-type'];

/**
 * Relays HTTP to a server of the test's. To delay or replace answers, set `intercept(url, forward)`, which gives a
 * `{ status, body }` as `forward` does.
 */
export async function startHttpRelay(target) {
  const server = createServer(async (request, response) => {
    async function forward() {
      const answer = await fetch(target + request.url, {
        method: request.method,
        headers: Object.entries(request.headers).filter(([name]) => RELAYED_HEADERS.includes(name)),
        body: (await text(request)) || undefined,
      });
      return { status: answer.status, body: await answer.json() };
    }
    try {
      const { status, body } = await (relay.intercept?.(new URL(request.url, target), forward) ?? forward());
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    } catch {
      response.destroy();
    }
  });
  await once(server.listen(0, LOOPBACK), 'listening');
  const relay = {
    url: `http://${LOOPBACK}:${server.address().port}`,
    intercept: undefined,
    close: () => server.close().closeAllConnections(),
  };
  return relay;
}
