import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { start } from '#server';
import { Sayso } from '@sayso/client';
import { Harness, tokenExchange } from '@sayso/client/agent';
import { Guard } from '@sayso/client/guard';
import { startIdentityProvider } from './identity-provider.js';
import { toolsOf } from './tools.js';
import { startConfusedService, startWorkspaceService } from './workspace-service.js';
import { EVENTS, POLICY } from './world.js';

export const ALL_SCOPES = [
  'documents:read',
  'employees:read',
  'members:invite',
  'members:remove',
  'mail:send',
];

/** Starts everything on free loopback ports, with Sayso's data in a folder that goes when this process does. */
export async function setStage() {
  const dataDir = mkdtempSync(join(tmpdir(), 'sayso-demo-'));
  process.once('exit', () => rmSync(dataDir, { recursive: true, force: true }));

  const key = randomUUID();
  // An environment of its own, so that SAYSO_DATABASE_URL in yours cannot point the demo at a real store.
  const environment = { SAYSO_HTTP_PORT: '0', SAYSO_GRPC_PORT: '0', SAYSO_ADMIN_KEY: key };
  const node = await start({ dataDir, logLevel: 'error' }, environment);
  const startingSecond = startSecondNode({ ...environment, SAYSO_DATA_DIR: dataDir });
  const sayso = new Sayso({ url: node.url, key });
  const headers = { authorization: `Bearer ${key}` };
  async function call(method, path, body) {
    const response = await fetch(node.url + path, { method, headers, body });
    if (!response.ok) throw new Error(`${method} ${path} was refused: ${await response.text()}`);
    return response.json();
  }
  await call('PUT', '/v1/policy', POLICY);
  await sayso.send(EVENTS);

  // The provider knows nothing of workspaces, so it rightly lets both users' tokens carry every scope.
  const identity = await startIdentityProvider({
    users: { u_read: ALL_SCOPES, u_admin: ALL_SCOPES },
    clients: { assistant: ALL_SCOPES, 'web-app': ALL_SCOPES },
    audiences: ['workspaces'],
  });
  const { issuer } = identity;
  const serviceOn = (sayso) =>
    startWorkspaceService({
      sayso,
      guard: new Guard({ sayso, issuer, audience: 'workspaces', firstParty: ['web-app'] }),
    });
  const secondNode = await startingSecond;
  const guarded = await serviceOn(sayso);
  const replica = await serviceOn(new Sayso({ url: secondNode.url, key }));
  const confused = await startConfusedService({ sayso, issuer });

  const provider = tokenExchange(identity.credentialsOf('assistant'));
  const { key: agentKey } = await call(
    'POST',
    '/v1/keys',
    JSON.stringify({ name: 'assistant', scopes: ['check'] }),
  );
  const harness = new Harness({
    sayso: new Sayso({ url: node.url, key: agentKey }),
    actor: 'assistant',
    provider,
  });
  const [tools, replicaTools] = [guarded, replica].map(({ url }) => toolsOf(harness, url));
  const { budgets } = await call('GET', '/v1/policy');
  const stop = () =>
    Promise.all([guarded, replica, confused, identity, node, secondNode].map((server) => server.stop()));
  return { sayso, identity, provider, guarded, confused, harness, tools, replicaTools, budgets, stop };
}

/** A process of its own, on the same store. */
async function startSecondNode(env) {
  const command = fileURLToPath(new URL('../../apps/cli/dist/main.js', import.meta.url));
  const child = spawn(process.execPath, [command, 'serve'], { env, stdio: ['ignore', 'pipe', 'inherit'] });
  process.once('exit', () => child.kill('SIGKILL'));
  for await (const line of createInterface(child.stdout)) {
    const { msg, url } = JSON.parse(line);
    if (msg === 'listening') return { url, stop: () => child.kill() && once(child, 'exit') };
  }
  throw new Error('The second node did not start.');
}
