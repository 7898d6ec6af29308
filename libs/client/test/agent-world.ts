import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { afterAll, beforeAll } from '@jest/globals';
import { decodeJwt } from 'jose';
import { startIdentityProvider } from '../../../examples/demo/identity-provider.js';
import { apiOf } from '../../../test/support/api.js';
import { startNode } from '../../../test/support/node.js';
import { Harness, tokenExchange } from '../src/agent/index.js';
import { Sayso } from '../src/index.js';

export const [READ, WRITE, INVITE] = ['documents:read', 'documents:write', 'members:invite'];

/** Keeps each request's headers, says whose token it got, and redirects or refuses when the query says so. */
async function startService(name: string) {
  const requests: Record<string, any>[] = []; // eslint-disable-line @typescript-eslint/no-explicit-any
  const server = createServer((request, response) => {
    const query = new URL(request.url!, 'http://service').searchParams;
    const token = request.headers.authorization?.replace('Bearer ', '');
    requests.push({ ...request.headers, token, claims: token && decodeJwt(token) });
    if (query.has('to')) return void response.writeHead(307, { location: query.get('to')! }).end();
    const body = query.has('echo') ? request.headers : { user: token ? decodeJwt(token).sub : null };
    response.writeHead(Number(query.get('status') ?? 200)).end(JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { audience: { name, url }, url, requests, stop: () => server.close().closeAllConnections() };
}

async function startWorld() {
  const users: Record<string, string[]> = {};
  const options = {
    users,
    clients: { assistant: [READ, WRITE, INVITE] },
    audiences: ['workspaces', 'files'],
  };
  const [node, idp, workspaces, files] = await Promise.all([
    startNode(),
    startIdentityProvider(options),
    startService('workspaces'),
    startService('files'),
  ]);
  await apiOf(node).applyPolicy();
  const connect = (more = {}) => new Sayso({ url: node.url, key: node.adminKey, timeoutMs: 30_000, ...more });
  const sayso = connect();
  const provider = tokenExchange({ ...idp.credentialsOf('assistant'), timeoutMs: 30_000 });
  const harnessWith = (more = {}) =>
    new Harness({ sayso, actor: 'assistant', provider, maxUnconfirmedMs: 30_000, ...more });

  return {
    ...{ node, idp, users, workspaces, files, sayso, provider, connect, harnessWith },
    harness: harnessWith(),
    /** Someone new, signed in, who has the role on `ws` and may have the scopes. */
    async user({ role = 'admin', scopes = [READ, WRITE, INVITE], seconds = 300 } = {}) {
      const principal = `user_${Object.keys(users).length}`;
      users[principal] = scopes;
      const grant = { principal, role, resource: 'ws' };
      await sayso.send({ type: 'role.granted', data: grant });
      const signedIn = await idp.signIn(principal, { seconds });
      return { ...signedIn, grant, revoke: () => sayso.send({ type: 'role.revoked', data: grant }) };
    },
    exchangesOf: ({ principal }) => idp.exchanges.filter(({ user }) => user === principal),
    stop: () => Promise.all([node.stop(), idp.stop(), workspaces.stop(), files.stop()]),
  };
}

/** A node, an identity provider and two services, for the tests of a file. Filled before the first test. */
export function useAgentWorld() {
  const world = {} as Awaited<ReturnType<typeof startWorld>>;
  beforeAll(async () => void Object.assign(world, await startWorld()));
  afterAll(() => world.stop());
  return world;
}

export const on =
  (verb: string, resource = 'ws') =>
  () => ({ verb, resource });
