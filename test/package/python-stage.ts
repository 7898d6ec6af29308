/** What the Python package is tested against: a node, two identity providers, and a guarded service in each language. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { startIdentityProvider } from '../../examples/demo/identity-provider.js';
import { EVENTS } from '../../examples/demo/world.js';
import {
  auth0,
  entra,
  Guard,
  GuardError,
  keycloak,
  okta,
  rfc9068,
} from '../../libs/client/src/guard/index.js';
import { Sayso } from '../../libs/client/src/index.js';
import { apiOf } from '../support/api.js';
import { startIssuer } from '../support/issuer.js';
import { startNode } from '../support/node.js';

const VERBS = ['documents:read', 'documents:delete', 'members:invite', 'members:remove'];
const POLICY = {
  roles: { viewer: { verbs: ['documents:read'] }, admin: { verbs: VERBS } },
  budgets: [{ verbs: ['members:remove'], max: 2, per: '1h' }],
  approvals: [{ verbs: ['documents:delete'] }],
};

/** The same service as sdks/python/tests/service.py. `/idp` takes the provider's tokens, and each preset the issuer's. */
async function startService(sayso: Sayso, issuer: string, idp: string) {
  const options = {
    ...{ sayso, audience: 'workspaces', firstParty: ['web-app'] },
    ...{ machines: { job: 'svc_job' }, requireRun: ['exporter'] },
  };
  const guards = new Map([['idp', new Guard({ ...options, issuer: idp })]]);
  for (const [name, claims] of Object.entries({ rfc9068, keycloak, entra, okta, auth0 }))
    guards.set(name, new Guard({ ...options, issuer, claims }));

  const server = createServer(async (request, response) => {
    const url = new URL(request.url!, 'http://service');
    const [, name, resource] = url.pathname.split('/').map(decodeURIComponent);
    try {
      const guard = guards.get(name)!;
      const caller = await guard.authenticate(request);
      await guard.require(caller, { verb: url.searchParams.get('verb')!, resource });
      const { principal, delegation, excludeEveryone = false } = caller;
      const { actor = null, priorActors = null, run = null } = delegation ?? {};
      response.end(JSON.stringify({ principal, actor, priorActors, run, excludeEveryone }));
    } catch (error) {
      if (!(error instanceof GuardError)) return void response.writeHead(500).end();
      const headers = { ...error.headers, 'content-type': 'application/problem+json' };
      response.writeHead(error.status, headers).end(JSON.stringify(error.body));
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    stop: () => server.close().closeAllConnections(),
  };
}

export async function startStage() {
  const users: Record<string, string[]> = { u_read: VERBS, u_admin: VERBS };
  const [node, issuer, idp] = await Promise.all([
    startNode(),
    startIssuer(),
    startIdentityProvider({ users, clients: { assistant: VERBS }, audiences: ['workspaces'] }),
  ]);
  const api = apiOf(node);
  const grant = (data: object) => ({ type: 'role.granted', data: { role: 'admin', ...data } });
  await api.applyPolicy(POLICY);
  await api.send(
    ...EVENTS.filter(({ data }) => data.role === undefined || data.role in POLICY.roles),
    grant({ principal: 'svc_job', resource: 'ws_finance' }),
    grant({ group: '*', resource: 'ws_open' }),
  );
  const sayso = new Sayso({ url: node.url, key: node.adminKey, timeoutMs: 60_000 });
  const service = await startService(sayso, issuer.url, idp.issuer);

  return {
    ...{ api, sayso, issuer, idp, service },
    environment: {
      SAYSO_URL: node.url,
      SAYSO_KEY: node.adminKey,
      ISSUER: idp.issuer,
      CLIENT_SECRET: idp.credentialsOf('assistant').clientSecret,
      MINTING_ISSUER: issuer.url,
      WORKSPACES_URL: service.url,
    },
    /** A new admin of ws_finance, whom the provider lets have these scopes. */
    async admin(scopes = VERBS) {
      const principal = `user_${Object.keys(users).length}`;
      users[principal] = scopes;
      await api.send(grant({ principal, resource: 'ws_finance' }));
      return principal;
    },
    tokenOf: async (principal: string, audience?: string) =>
      (await idp.signIn(principal, { seconds: 3600, audience })).accessToken,
    stop: () => Promise.all([service.stop(), node.stop(), issuer.stop(), idp.stop()]),
  };
}
