import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { expect } from '@jest/globals';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { cleanEnvironment, SAYSO_BIN } from '../../../test/support/node.js';

const COLLECTING = ['--expose-gc', '--import', 'data:text/javascript,process.on("SIGUSR2", () => gc())'];

/** Runs `sayso mcp-proxy` on a free port. It rejects with the standard error of one that does not start. */
export async function startProxy(file: string, { node, issuer }, env = {}) {
  const child = spawn(process.execPath, [...COLLECTING, SAYSO_BIN, 'mcp-proxy', file, '--port', '0'], {
    env: { ...cleanEnvironment(), SAYSO_URL: node.url, SAYSO_KEY: node.adminKey, ...env },
  });
  const exited = once(child, 'close');
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (output += chunk));
  const { url, audience } = await new Promise<{ url: string; audience: string }>((resolve, reject) => {
    createInterface(child.stdout).on(
      'line',
      (line) => line.includes('"listening"') && resolve(JSON.parse(line)),
    );
    void exited.then(([code]) => reject(new Error(`exit ${code}: ${output}`)));
  });

  const clients: Client[] = [];
  const headersOf = async (sub, scope, aud = audience, claims = {}) => ({
    authorization: `Bearer ${await issuer.mint({ sub, scope, aud, ...claims })}`,
  });
  return {
    url,
    headersOf,
    output: () => output,
    collectGarbage: () => child.kill('SIGUSR2'),
    async connect(
      sub: string,
      scope = 'documents:read documents:write',
      mode: 'auto' | 'legacy' = 'auto',
      claims = {},
      { capabilities = {}, headers = {} } = {},
    ) {
      const client = new Client(
        { name: 'test', version: '1' },
        { versionNegotiation: { mode }, capabilities },
      );
      const requestInit = { headers: { ...(await headersOf(sub, scope, audience, claims)), ...headers } };
      await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));
      clients.push(client);
      return client;
    },
    async stop() {
      await Promise.all(clients.map((client) => client.close()));
      child.kill();
      return (await exited)[0];
    },
  };
}

export const refusal = (text: string) => ({
  isError: true,
  content: [{ text: expect.stringContaining(text) }],
});
