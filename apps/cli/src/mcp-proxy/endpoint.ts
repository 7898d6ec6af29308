import {
  createMcpHandler,
  getOAuthProtectedResourceMetadataUrl,
  originValidationResponse,
} from '@modelcontextprotocol/server';
import { z } from 'zod';
import { type AuthInfo, type Guard, mcpAuth, responseOf } from '#client/enforcement';
import type { Config } from './config.js';
import { needOfUri } from './needs.js';
import { type Parts, serverFor } from './server.js';

const callSchema = z.object({
  method: z.string(),
  params: z.object({ name: z.string().default(''), uri: z.string().default('') }),
});

/** All that the proxy serves over HTTP: MCP at `url`, and the RFC 9728 metadata that names its issuer. */
export function endpointOf(url: URL, guard: Guard, parts: Parts): (request: Request) => Promise<Response> {
  const { config, gate } = parts;
  const resourceMetadataUrl = getOAuthProtectedResourceMetadataUrl(url);
  const authenticate = mcpAuth(guard, { resourceMetadataUrl });
  const mcp = createMcpHandler(({ authInfo }) => serverFor((authInfo as AuthInfo).extra.caller, parts));

  return async (request) => {
    const { pathname } = new URL(request.url);
    if (pathname === new URL(resourceMetadataUrl).pathname) return Response.json(metadataOf(url, config));
    if (pathname !== url.pathname) return new Response(null, { status: 404 });
    const authInfo = originValidationResponse(request, [url.hostname]) ?? (await authenticate(request));
    if (authInfo instanceof Response) return authInfo;

    // A handler cannot set the status, and a client asks for more scopes only on a 403. The handler checks again.
    const rules = rulesOf(
      await request
        .clone()
        .json()
        .catch(() => undefined),
      config,
    );
    const challenge = await gate.challenge(authInfo.extra.caller, rules).catch(() => undefined);
    return challenge ? responseOf(challenge, resourceMetadataUrl) : mcp.fetch(request, { authInfo });
  };
}

function metadataOf(url: URL, { issuer, tools, prompts, resources }: Config): object {
  const rules = [...tools.values(), ...prompts.values(), Object.values(resources)].flat();
  return {
    resource: url.href,
    authorization_servers: [issuer],
    scopes_supported: [...new Set(rules.map(({ verb }) => verb))],
    bearer_methods_supported: ['header'],
  };
}

function rulesOf(message: unknown, config: Config): readonly { verb: string }[] {
  const { data } = callSchema.safeParse(message);
  if (data?.method === 'tools/call') return config.tools.get(data.params.name) ?? [];
  if (data?.method === 'prompts/get') return config.prompts.get(data.params.name) ?? [];
  return data?.method === 'resources/read' ? [needOfUri(data.params.uri, config) ?? []].flat() : [];
}
