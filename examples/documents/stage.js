/** Starts what you would have running already, and the product on it. Everything is on loopback. */
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { start } from '#server';
import { Sayso } from '@sayso/client';
import { Outbox } from '@sayso/client/outbox';
import pg from 'pg';
import { startPgvector } from '../../test/servers/pgvector.js';
import { startIdentityProvider } from '../demo/identity-provider.js';
import { createApp } from './app.js';
import { prepareAssistant } from './assistant/launch.js';
import { seed } from './seed.js';
import { PEOPLE, TENANTS } from './world.js';

/** Gives the product's URL. `atEnd` is told how to stop each thing that has started. */
export async function setStage(atEnd) {
  const postgres = await startPgvector();
  atEnd(postgres.stop);
  const runAssistant = await prepareAssistant();
  const { url, createKey } = await startSayso(atEnd);
  const identity = await startIdentityProvider({
    users: Object.fromEntries(PEOPLE.map(({ id }) => [id, ['documents:read']])),
    clients: { assistant: ['documents:read'] },
    audiences: ['documents'],
  });
  atEnd(identity.stop);

  const scopes = ['check', 'write'];
  const sayso = new Sayso({ url, key: await createKey({ name: 'backend', scopes }) });
  const database = new pg.Pool({ connectionString: postgres.url });
  database.on('error', (error) => console.error(error.message));
  atEnd(() => database.end());

  const outbox = new Outbox({ database, sayso, source: 'urn:example:documents' });
  await outbox.install();
  const relaying = new AbortController();
  const relay = outbox.relay(sayso, { signal: relaying.signal });
  atEnd(() => {
    relaying.abort();
    return relay;
  });
  await seed(database, outbox);

  const saysoOfTenant = new Map();
  for (const tenant of TENANTS) {
    const key = await createKey({ name: tenant, scopes, under: tenant, idPrefix: `${tenant}/` });
    saysoOfTenant.set(tenant, new Sayso({ url, key }));
  }

  const assistant = {
    SAYSO_URL: url,
    SAYSO_KEY: await createKey({ name: 'assistant', scopes: ['check'] }),
    ISSUER: identity.issuer,
    CLIENT_SECRET: identity.credentialsOf('assistant').clientSecret,
  };
  const ask = (request) => runAssistant({ ...assistant, DOCUMENTS_URL: productUrl }, request);
  const server = createApp({ identity, sayso, saysoOfTenant, database, outbox, ask }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  atEnd(() => server.close().closeAllConnections());
  const productUrl = `http://127.0.0.1:${server.address().port}`;
  return productUrl;
}

async function startSayso(atEnd) {
  const dataDir = await mkdtemp(join(tmpdir(), 'sayso-documents-'));
  atEnd(() => rm(dataDir, { recursive: true, force: true }));
  const key = randomUUID();
  // An environment of its own, so that SAYSO_DATABASE_URL in yours cannot point the example at a real store.
  const environment = { SAYSO_HTTP_PORT: '0', SAYSO_GRPC_PORT: '0', SAYSO_ADMIN_KEY: key };
  const node = await start({ dataDir, logLevel: 'error' }, environment);
  atEnd(() => node.stop());

  async function administer(method, path, body) {
    const response = await fetch(node.url + path, {
      method,
      body,
      headers: { authorization: `Bearer ${key}` },
    });
    if (!response.ok) throw new Error(`${method} ${path} was refused: ${await response.text()}`);
    return response.json();
  }
  await administer('PUT', '/v1/policy', await readFile(new URL('policy.yaml', import.meta.url)));
  const createKey = async (wanted) => (await administer('POST', '/v1/keys', JSON.stringify(wanted))).key;
  return { url: node.url, createKey };
}
