import { createMcpHandler, getOAuthProtectedResourceMetadataUrl } from '@modelcontextprotocol/server';
import { z } from 'zod';
import { type AuthInfo, type Guard, GuardError, mcpAuth, responseOf } from '#client/enforcement';
import type { Config } from './config.js';
import { needOfUri } from './needs.js';
import { allowingOrigins } from './origins.js';
import { type Parts, serverFor } from './server.js';

const callSchema = z.object({
  method: z.string(),
  params: z.object({ name: z.string().default(''), uri: z.string().default('') }),
});

/** All that the proxy serves over HTTP: MCP at `url`, and the RFC 9728 metadata that names its issuer. */
export function endpointOf(url: URL, guard: Guard, parts: Parts): (request: Request) => Promise<Response> {
  const { config, gate } = parts;
  const resourceMetadataUrl = getOAuthProtectedResourceMetadataUrl(url);
  // The clients are checked below, where a refusal can be audited.
  const authenticate = mcpAuth(guard, { clients: 'any', resourceMetadataUrl });
  const mcp = createMcpHandler(({ authInfo }) =>
    serverFor(gate.through((authInfo as AuthInfo).extra.caller), parts),
  );
  const scopesOf = (rules: readonly { verb: string }[]): string[] => scopesAt(url, config, rules);

  return allowingOrigins(url, config.origins, async (request) => {
    const { pathname } = new URL(request.url);
    if (pathname === new URL(resourceMetadataUrl).pathname) return Response.json(metadataOf(url, config));
    if (pathname !== url.pathname) return new Response(null, { status: 404 });
    const authInfo = await authenticate(request);
    if (authInfo instanceof Response) return authInfo;
    const caller = gate.through(authInfo.extra.caller);
    if (config.clients !== 'any' && !config.clients.includes(authInfo.clientId)) {
      const problem = 'this client is not one that the proxy serves';
      await gate.record(caller, 'client', authInfo.clientId, problem);
      return responseOf(new GuardError('actor_suspended', problem), resourceMetadataUrl);
    }

    // A handler cannot set the status, and a client asks for more scopes only on a 403. The handler checks again.
    const rules = rulesOf(
      await request
        .clone()
        .json()
        .catch(() => undefined),
      config,
    );
    const challenge = await gate.challenge(caller, rules, scopesOf).catch(() => undefined);
    return challenge ? responseOf(challenge, resourceMetadataUrl) : mcp.fetch(request, { authInfo });
  });
}

/** As a client has to ask for them. Entra wants the API's name before each, though its tokens have the verb alone. */
function scopesAt(url: URL, config: Config, rules: readonly { verb: string }[]): string[] {
  const { claims, audience = url.href } = config;
  const entraName = audience.includes(':') ? audience : `api://${audience}`;
  const name = config.applicationIdUri ?? (claims === 'entra' ? entraName : undefined);
  return [
    ...new Set(rules.map(({ verb }) => (name === undefined ? verb : `${name.replace(/\/$/, '')}/${verb}`))),
  ];
}

function metadataOf(url: URL, config: Config): object {
  const { issuer, tools, prompts, resources } = config;
  const rules = [...tools.values(), ...prompts.values(), Object.values(resources)].flat();
  return {
    resource: url.href,
    authorization_servers: [issuer],
    scopes_supported: scopesAt(url, config, rules),
    bearer_methods_supported: ['header'],
  };
}

function rulesOf(message: unknown, config: Config): readonly { verb: string }[] {
  const { data } = callSchema.safeParse(message);
  if (data?.method === 'tools/call') return config.tools.get(data.params.name) ?? [];
  if (data?.method === 'prompts/get') return config.prompts.get(data.params.name) ?? [];
  return data?.method === 'resources/read' ? [needOfUri(data.params.uri, config) ?? []].flat() : [];
}
