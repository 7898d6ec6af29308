/** The guard in front of an MCP server. The SDK's own verifier sees only the token, and has no 503. */
import { RefusedError } from '../errors.js';
import type { VerifiedCaller } from '../guard/caller.js';
import { declaring } from '../guard/declarations.js';
import { GuardError, PROBLEM_TYPE } from '../guard/guard-error.js';
import type { Guard } from '../guard/guard.js';
import { bearerOf, headerReaderOf, type IncomingRequest } from '../guard/headers.js';
import { refuseStrayOptions, webUrlOf } from '../http/options.js';

export interface McpAuthOptions {
  /** The clients whose tokens are taken. Where anyone can register one, `any` lets a suspended agent back under a new id. */
  clients: readonly string[] | 'any';
  /** Where the server's RFC 9728 metadata is. A 401 points there, so that a client can find the provider. */
  resourceMetadataUrl?: string;
}

/** As both versions of the SDK declare it. */
export interface AuthInfo {
  token: string;
  clientId: string;
  scopes: string[];
  expiresAt?: number;
  resourceMetadataUrl?: string;
  extra: { caller: VerifiedCaller };
}

interface NodeResponse {
  writeHead(status: number, headers: Record<string, string>): { end(body: string): unknown };
}

/**
 * Gives who is calling, for `handler.fetch(request, { authInfo })`, or the response that refuses them.
 * It allows no tool: each asks for itself, through `forMcp`.
 */
export function mcpAuth(
  guard: Pick<Guard, 'authenticate'>,
  options: McpAuthOptions,
): (request: IncomingRequest) => Promise<AuthInfo | Response> {
  const { clients } = Object(options) as Partial<McpAuthOptions>;
  if (clients !== 'any' && !Array.isArray(clients))
    throw new RefusedError(
      'invalid_option',
      'clients: must list the ids of the clients that may call, or be "any"',
    );
  refuseStrayOptions(options, ['clients', 'resourceMetadataUrl']);
  const resourceMetadataUrl =
    options.resourceMetadataUrl && webUrlOf('resourceMetadataUrl', options.resourceMetadataUrl).href;
  return async (request) => {
    try {
      const caller = await guard.authenticate(request);
      if (clients !== 'any' && caller.client !== undefined && !clients.includes(caller.client))
        throw new GuardError('actor_suspended', 'this client is not one that the server takes');
      return {
        token: bearerOf(headerReaderOf(request)) ?? '',
        clientId: caller.client ?? caller.delegation?.actor ?? '',
        scopes: [...caller.scopes],
        expiresAt: caller.expiresAt && Math.floor(caller.expiresAt.getTime() / 1000),
        resourceMetadataUrl,
        extra: { caller },
      };
    } catch (error) {
      if (!(error instanceof GuardError)) throw error;
      return responseOf(error, resourceMetadataUrl);
    }
  };
}

export function responseOf(error: GuardError, resourceMetadataUrl: string | undefined): Response {
  const headers = new Headers({ ...error.headers, 'Content-Type': PROBLEM_TYPE });
  const challenge = headers.get('WWW-Authenticate');
  if (challenge && resourceMetadataUrl) {
    const separator = challenge.includes('=') ? ', ' : ' ';
    headers.set('WWW-Authenticate', `${challenge}${separator}resource_metadata="${resourceMetadataUrl}"`);
  }
  return new Response(JSON.stringify(error.body), { status: error.status, headers });
}

/** `mcpAuth` as middleware. It sets `request.auth`, where the SDK's Node transports look. */
export function mcpAuthForExpress(
  guard: Pick<Guard, 'authenticate'>,
  options: McpAuthOptions,
): (request: IncomingRequest, response: NodeResponse, next: (error?: unknown) => void) => void {
  const authenticate = mcpAuth(guard, options);
  return declaring((request, response: NodeResponse, next) => {
    authenticate(request)
      .then(async (auth) => {
        if (auth instanceof Response) {
          response.writeHead(auth.status, Object.fromEntries(auth.headers)).end(await auth.text());
        } else {
          Object.assign(request, { auth });
          next();
        }
      })
      .catch(next);
  });
}
