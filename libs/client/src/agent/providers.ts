import { RefusedError } from '../errors.js';
import { ENTRA_BACKDATES_S } from '../sign-in-time.js';
import type { ExchangeRequest, Provider } from './provider.js';
import { type ProviderOptions, TokenEndpoint } from './token-endpoint.js';

const ACCESS_TOKEN = 'urn:ietf:params:oauth:token-type:access_token';

export interface TokenExchangeOptions extends ProviderOptions {
  /** More parameters for an exchange, such as `resource`, or `actor_token` with `actor_token_type`. */
  parameters?: (audience: string) => Record<string, string> | Promise<Record<string, string>>;
}

/** RFC 8693, as Keycloak, Okta and Auth0 offer it. */
export function tokenExchange(options: TokenExchangeOptions): Provider {
  const endpoint = new TokenEndpoint(options, 'ClientSecretBasic', ['parameters']);
  return {
    async exchange({ subjectToken, audience, scopes }: ExchangeRequest) {
      const granted = await endpoint.grant('urn:ietf:params:oauth:grant-type:token-exchange', {
        ...(await options.parameters?.(audience)),
        subject_token: subjectToken,
        subject_token_type: ACCESS_TOKEN,
        requested_token_type: ACCESS_TOKEN,
        audience,
        scope: scopes.join(' '),
      });
      // The answer names its scopes only if they differ from those asked for.
      return typeof granted === 'string'
        ? granted
        : { ...granted, scopes: granted.scope?.split(' ') ?? scopes };
    },
    refresh: (token) => endpoint.refresh(token),
  };
}

/** For a worker, which resumes runs under its own credential. `parameters` may replace `audience` and `scope`. */
export function clientCredentials(options: TokenExchangeOptions): Provider {
  const endpoint = new TokenEndpoint(options, 'ClientSecretBasic', ['parameters']);
  const refuse = (): Promise<never> =>
    Promise.reject(
      new RefusedError(
        'invalid_option',
        "provider: clientCredentials serves only harness.resume(), and takes no user's token",
      ),
    );
  return {
    async ownToken({ audience, scopes }) {
      const parameters = { audience, scope: scopes.join(' '), ...(await options.parameters?.(audience)) };
      const granted = await endpoint.grant('client_credentials', parameters);
      // There is no user's token that could be at fault.
      if (granted === 'stale' || granted === 'invalid')
        throw endpoint.misconfigured(granted === 'stale' ? 'invalid_grant' : 'invalid_request');
      return granted === 'refused' ? granted : { ...granted, scopes: granted.scope?.split(' ') ?? scopes };
    },
    exchange: refuse,
    refresh: refuse,
  };
}

/** Microsoft Entra ID's flow. An audience's name is its Application ID URI, such as `api://workspaces`. */
export function onBehalfOf(options: ProviderOptions): Provider {
  const endpoint = new TokenEndpoint(options, 'ClientSecretPost');
  return {
    backdatesSeconds: ENTRA_BACKDATES_S,
    async exchange({ subjectToken, audience, scopes }: ExchangeRequest) {
      const qualified = (scope: string): string => `${audience}/${scope}`;
      const granted = await endpoint.grant('urn:ietf:params:oauth:grant-type:jwt-bearer', {
        requested_token_use: 'on_behalf_of',
        assertion: subjectToken,
        scope: scopes.map(qualified).join(' '),
      });
      if (typeof granted === 'string') return granted;
      const named = granted.scope?.split(' ') ?? scopes;
      return {
        ...granted,
        scopes: scopes.filter((scope) => named.includes(qualified(scope)) || named.includes(scope)),
      };
    },
    refresh: (token) => endpoint.refresh(token),
  };
}
