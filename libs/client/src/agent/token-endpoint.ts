import { validTimeout } from '../deadline.js';
import { RefusedError, SignInRequiredError, UnavailableError } from '../errors.js';
import { refuseStrayOptions, secureUrlOf } from '../http/options.js';
import type * as OpenId from '../vendor/openid-client.js';
import type { UserTokens } from './provider.js';

export interface ProviderOptions {
  /** Its token endpoint is found in its OpenID or RFC 8414 metadata. It must be https, or on loopback. */
  issuer: string;
  clientId: string;
  clientSecret?: string;
  /** In place of a secret, one of openid-client's methods, such as `PrivateKeyJwt(key)`. */
  clientAuth?: (...args: never[]) => unknown;
  /** Lets users' tokens and the secret travel to an http issuer that is not on loopback. */
  allowInsecureHttp?: boolean;
  /** For each request. By default 10 s. */
  timeoutMs?: number;
  /** Replaces the global `fetch`, for a proxy, a private CA or tracing. */
  fetch?: (url: string, init: RequestInit) => Promise<Response>;
}

export interface Granted extends UserTokens {
  readonly scope: string | undefined;
}

type Refusal = 'refused' | 'stale' | 'invalid';

const OPTIONS = [
  'issuer',
  'clientId',
  'clientSecret',
  'clientAuth',
  'allowInsecureHttp',
  'timeoutMs',
  'fetch',
];

const WITHHOLDS = new Set(['invalid_scope', 'access_denied']);
const WANTS_THE_USER = new Set(['interaction_required', 'login_required', 'mfa_required']);
const OUR_FAULT = new Set(['invalid_client', 'unauthorized_client', 'unsupported_grant_type']);
const PASSING = new Set(['server_error', 'temporarily_unavailable']);

/** One client at one provider. No error from here keeps a cause or a description, which may quote a token. */
export class TokenEndpoint {
  readonly #issuer: URL;
  readonly #options: ProviderOptions;
  readonly #secretMethod: 'ClientSecretBasic' | 'ClientSecretPost';
  #configuration: Promise<OpenId.Configuration> | undefined;

  constructor(
    options: ProviderOptions,
    secretMethod: 'ClientSecretBasic' | 'ClientSecretPost',
    more: readonly string[] = [],
  ) {
    refuseStrayOptions(options, [...OPTIONS, ...more]);
    const { clientId, clientSecret, clientAuth, timeoutMs = 10_000 } = options;
    this.#issuer = secureUrlOf('issuer', options.issuer, options);
    if (!clientId) throw new RefusedError('invalid_option', 'clientId: is required');
    if (!clientSecret === !clientAuth) {
      throw new RefusedError('invalid_option', 'clientSecret and clientAuth: exactly one is required');
    }
    this.#options = { ...options, timeoutMs: validTimeout(timeoutMs) };
    this.#secretMethod = secretMethod;
  }

  async grant(type: string, parameters: Record<string, string>): Promise<Granted | Refusal> {
    // Loaded late, so that a harness without a provider starts without it.
    const openId = await import('../vendor/openid-client.js');
    const configuration = await (this.#configuration ??= this.#discover(openId));
    const askedAt = Date.now();
    let answer: OpenId.TokenEndpointResponse;
    try {
      answer = await openId.genericGrantRequest(configuration, type, parameters);
    } catch (error) {
      return this.#refusalIn(openId, error);
    }
    if (answer.token_type !== 'bearer' || !/^[\x21-\x7e]+$/.test(answer.access_token)) {
      throw new UnavailableError(
        'bad_response',
        `${this.#issuer.href} issued something other than a bearer token`,
      );
    }
    return {
      accessToken: answer.access_token,
      refreshToken: answer.refresh_token,
      scope: answer.scope,
      expiresAt: answer.expires_in === undefined ? undefined : new Date(askedAt + answer.expires_in * 1000),
    };
  }

  async refresh(token: string): Promise<UserTokens | 'refused'> {
    const granted = await this.grant('refresh_token', { refresh_token: token });
    if (granted === 'invalid') throw this.misconfigured('invalid_request');
    return granted === 'stale' ? 'refused' : granted;
  }

  misconfigured(code: string): RefusedError {
    const said = /^[a-z_]{1,40}$/.test(code) ? code : 'an unknown error';
    return new RefusedError(
      'provider_misconfigured',
      `${this.#issuer.href} answers ${said} to the client ${this.#options.clientId}; check its audiences, grants and consent there`,
    );
  }

  async #discover(openId: typeof OpenId): Promise<OpenId.Configuration> {
    const { clientId, clientSecret, clientAuth, timeoutMs = 0, fetch } = this.#options;
    const authentication =
      (clientAuth as OpenId.ClientAuth | undefined) ?? openId[this.#secretMethod](clientSecret);
    const discover = (algorithm: 'oidc' | 'oauth2'): Promise<OpenId.Configuration> =>
      openId.discovery(this.#issuer, clientId, undefined, authentication, {
        algorithm,
        timeout: timeoutMs / 1000,
        [openId.customFetch]: fetch as OpenId.CustomFetch | undefined,
        // eslint-disable-next-line @typescript-eslint/no-deprecated -- Marked so only to stand out.
        execute: this.#issuer.protocol === 'http:' ? [openId.allowInsecureRequests] : [],
      });
    try {
      return await discover('oidc').catch((error: unknown) => {
        // An issuer that did not answer would not answer at its other address either.
        if (!(error instanceof openId.ClientError) || error.code === 'OAUTH_TIMEOUT') throw error;
        return discover('oauth2').catch(() => Promise.reject(error));
      });
    } catch (error) {
      this.#configuration = undefined;
      throw this.#unavailable(openId, error);
    }
  }

  #refusalIn(openId: typeof OpenId, error: unknown): Refusal {
    const refusesUs = (code: string): RefusedError =>
      new RefusedError(
        'unauthenticated',
        `${this.#issuer.href} refuses the client ${this.#options.clientId} (${code})`,
      );
    if (error instanceof openId.WWWAuthenticateChallengeError && error.status === 401)
      throw refusesUs('invalid_client');
    if (!(error instanceof openId.ResponseBodyError) || error.status === 429 || PASSING.has(error.error)) {
      throw this.#unavailable(openId, error);
    }
    const { claims, suberror } = error.cause;
    if (WANTS_THE_USER.has(error.error) || typeof claims === 'string') {
      throw new SignInRequiredError(
        'the identity provider asks for it',
        typeof claims === 'string' ? claims : undefined,
      );
    }
    if (OUR_FAULT.has(error.error)) throw refusesUs(error.error);
    // Keycloak's words for a token that was not issued for this client.
    if (error.error_description === 'Client is not within the token audience')
      throw this.misconfigured(error.error);
    if (WITHHOLDS.has(error.error)) return 'refused';
    // Entra has one code for an expired token and for a scope that nobody has consented to.
    if (suberror === 'consent_required') throw this.misconfigured(suberror);
    if (error.error === 'invalid_grant') return 'stale';
    if (error.error !== 'invalid_request') throw this.misconfigured(error.error);
    // Keycloak has this code for a signed-out user and a withheld scope too, so only its words tell them apart.
    if (error.error_description === 'Invalid token') return 'stale';
    return error.error_description?.startsWith('Requested audience not available') ? 'refused' : 'invalid';
  }

  #unavailable(openId: typeof OpenId, error: unknown): UnavailableError {
    const { cause, status = (cause as Partial<Response> | undefined)?.status } = Object(error) as {
      cause?: unknown;
      status?: number;
    };
    const systemCode = /^[A-Z_]+$/.exec(String((Object(cause) as { code?: unknown }).code))?.[0];
    const what = error instanceof openId.ClientError ? error.message : (systemCode ?? 'the request failed');
    const message = `${this.#issuer.href} gave no usable answer: ${status === undefined ? what : `status ${status}`}`;
    return new UnavailableError('provider_unavailable', message, { status });
  }
}
