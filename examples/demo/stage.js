import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { start } from '#server';
import { Sayso } from '@sayso/client';
import { Harness, tokenExchange } from '@sayso/client/agent';
import { Guard } from '@sayso/client/guard';
import { startIdentityProvider } from './identity-provider.js';
import { toolsOf } from './tools.js';
import { startConfusedService, startWorkspaceService } from './workspace-service.js';
import { EVENTS, POLICY } from './world.js';

export const ALL_SCOPES = ['documents:read', 'employees:read', 'members:invite'];

/** Starts everything on free loopback ports, with Sayso's data in a folder that goes when this process does. */
export async function setStage() {
  const dataDir = mkdtempSync(join(tmpdir(), 'sayso-demo-'));
  process.once('exit', () => rmSync(dataDir, { recursive: true, force: true }));

  const key = randomUUID();
  // An environment of its own, so that SAYSO_DATABASE_URL in yours cannot point the demo at a real store.
  const environment = { SAYSO_HTTP_PORT: '0', SAYSO_GRPC_PORT: '0', SAYSO_ADMIN_KEY: key };
  const node = await start({ dataDir, logLevel: 'error' }, environment);
  const sayso = new Sayso({ url: node.url, key });
  const headers = { authorization: `Bearer ${key}` };
  const applied = await fetch(`${node.url}/v1/policy`, { method: 'PUT', headers, body: POLICY });
  if (!applied.ok) throw new Error(`The policy was refused: ${await applied.text()}`);
  await sayso.send(EVENTS);

  // The provider knows nothing of workspaces, so it rightly lets both users' tokens carry every scope.
  const identity = await startIdentityProvider({
    users: { u_read: ALL_SCOPES, u_admin: ALL_SCOPES },
    clients: { assistant: ALL_SCOPES, 'web-app': ALL_SCOPES },
    audiences: ['workspaces'],
  });
  const { issuer } = identity;
  const guard = new Guard({ sayso, issuer, audience: 'workspaces', firstParty: ['web-app'] });
  const guarded = await startWorkspaceService({ sayso, guard });
  const confused = await startConfusedService({ sayso, issuer });

  const provider = tokenExchange(identity.credentialsOf('assistant'));
  const harness = new Harness({ sayso, actor: 'assistant', provider });
  const tools = toolsOf(harness, guarded.url);
  const stop = () => Promise.all([guarded, confused, identity, node].map((server) => server.stop()));
  return { sayso, identity, provider, guarded, confused, harness, tools, stop };
}
