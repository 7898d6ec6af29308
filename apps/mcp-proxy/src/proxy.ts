import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { messageOf } from '#api';
import type { Sayso } from '#client';
import { auth0, entra, Guard, keycloak, okta, rfc9068 } from '#client/enforcement';
import { createLog, logWritten, readSettings } from '#settings';
import { type Config, readConfig } from './config.js';
import { endpointOf } from './endpoint.js';
import { Gate } from './gate.js';
import { accountsFor } from './needs.js';
import type { Parts } from './server.js';
import { Sessions } from './sessions.js';

export interface ProxyFlags {
  host: string;
  port: number;
}

const PRESETS = { rfc9068, keycloak, entra, okta, auth0 };

export async function runProxy(file: string, flags: ProxyFlags, connect: () => Sayso): Promise<never> {
  const signalled = new Promise((resolve) => process.once('SIGINT', resolve).once('SIGTERM', resolve));
  const config = await readConfig(file);
  const sayso = connect();
  const log = await createLog(readSettings({}, { SAYSO_LOG_LEVEL: process.env.SAYSO_LOG_LEVEL }));
  const sessions = new Sessions(config.server, log);
  const parts = { config, gate: new Gate(sayso, config, log), sessions, log };
  const listener = createServer();
  try {
    await sessions.catalog.connect();
    await compareRules(parts);
    await once(listener.listen(flags.port, flags.host), 'listening');
    const { address, family, port } = listener.address() as AddressInfo;
    const local = `http://${family === 'IPv6' ? `[${address}]` : address}:${port}`;
    const url = new URL(config.url ?? `${local}/mcp`);

    const { issuer, audience = url.href, claims } = config;
    const onError = (error: unknown): void => log.warn({ problem: messageOf(error) }, 'a request failed');
    const guard = new Guard({
      sayso,
      issuer,
      audience,
      claims: PRESETS[claims],
      groups: config.groups,
      onError,
    });
    const handle = toNodeHandler({ fetch: endpointOf(url, guard, parts) }, { onerror: onError });
    listener.on('request', (request, response) => void handle(request, response).catch(onError));
    log.info({ url: local + url.pathname, audience }, 'listening');
    await signalled;
  } finally {
    listener.close().closeAllConnections();
    await sessions.close();
  }
  log.info('stopped');
  await logWritten();
  process.exit();
}

/** With a misspelt argument, a caller could send that one for the check, and the real one for the server. */
async function compareRules({ config, sessions }: Parts): Promise<void> {
  const { tools } = await sessions.catalog.ask((client) => client.listTools());
  compare(
    'tool',
    config.tools,
    tools.map(({ name, inputSchema }) => [
      name,
      Object.keys(inputSchema.properties ?? {}),
      inputSchema.required ?? [],
    ]),
  );
  if (config.prompts.size === 0) return;
  const { prompts } = await sessions.catalog.ask((client) => client.listPrompts());
  compare(
    'prompt',
    config.prompts,
    prompts.map(({ name, arguments: args = [] }) => [
      name,
      args.map((each) => each.name),
      args.flatMap((each) => (each.required ? each.name : [])),
    ]),
  );
}

type Offer = [name: string, args: string[], required: string[]];

function compare(kind: string, mapped: Config['tools'], offered: Offer[]): void {
  for (const [name, rules] of mapped) {
    const [, known, required = []] = offered.find(([each]) => each === name) ?? [];
    if (!known) throw new Error(`the server has no ${kind} ${name}`);
    const stray = rules
      .flatMap((rule) => [rule.argument ?? rule.path ?? [], rule.unchecked].flat())
      .find((each) => !known.includes(each));
    if (stray !== undefined) throw new Error(`the ${kind} ${name} has no argument ${stray}`);
    const unmapped = required.find((each) => !accountsFor(rules, each));
    if (unmapped !== undefined)
      throw new Error(
        `the ${kind} ${name} requires ${unmapped}: give it a rule, or list it in "unchecked" if it names no resource`,
      );
  }
}
