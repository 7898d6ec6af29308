import type { JWTVerifyGetKey } from 'jose';
import { rootMessageOf, UnavailableError } from '../errors.js';
import { secureUrlOf } from '../http/options.js';
import { fromJson, isObject } from '../json.js';
import { createRemoteJWKSet, customFetch, errors } from '../vendor/jose.js';
import type { Settings } from './options.js';

const TIMEOUT_MS = 5000;
/** A new key works within this time, and tokens with made-up key ids cause no more fetches than one in it. */
const COOLDOWN_MS = 1000;

/** Finds a token's key among the issuer's. If they cannot be had, it rejects with an `UnavailableError`. */
export function keysOf(settings: Settings): JWTVerifyGetKey {
  const keySet = keySetSourceOf(settings);
  return async (header, token) => {
    try {
      const keyOf = await keySet();
      return await keyOf(header, token);
    } catch (error) {
      const isTokensFault =
        error instanceof errors.JWKSNoMatchingKey || error instanceof errors.JWKSMultipleMatchingKeys;
      if (isTokensFault) throw error;
      const message = `the keys of ${settings.issuer} could not be had: ${rootMessageOf(error)}`;
      throw new UnavailableError('unreachable', message);
    }
  };
}

function keySetSourceOf(settings: Settings): () => Promise<JWTVerifyGetKey> {
  if (settings.jwksUri !== undefined) {
    const keySet = keySetAt(secureUrlOf('jwksUri', settings.jwksUri, settings), settings);
    return () => Promise.resolve(keySet);
  }
  const issuer = secureUrlOf('issuer', settings.issuer, settings);
  let discovered: Promise<JWTVerifyGetKey> | undefined;
  return () =>
    (discovered ??= discover(issuer, settings).catch((error: unknown) => {
      discovered = undefined;
      throw error;
    }));
}

/** OpenID puts its metadata after the issuer's path, and RFC 8414 before it. */
async function discover({ origin, pathname }: URL, settings: Settings): Promise<JWTVerifyGetKey> {
  const path = pathname.replace(/\/$/, '');
  const faults: string[] = [];
  for (const url of [
    `${origin}${path}/.well-known/openid-configuration`,
    `${origin}/.well-known/oauth-authorization-server${path}`,
  ]) {
    const response = await settings.fetch(url, {
      redirect: 'manual',
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    const metadata = fromJson(await response.text());
    if (!response.ok || !isObject(metadata)) {
      faults.push(`${url} answered ${response.status} without a discovery document`);
      continue;
    }
    if (metadata.issuer !== settings.issuer)
      throw new Error(`discovery names the issuer ${JSON.stringify(metadata.issuer)}`);
    return keySetAt(secureUrlOf('jwks_uri', String(metadata.jwks_uri), settings), settings);
  }
  throw new Error(faults.join(', and '));
}

function keySetAt(url: URL, { keysMaxAgeMs, fetch }: Settings): JWTVerifyGetKey {
  return createRemoteJWKSet(url, {
    cacheMaxAge: keysMaxAgeMs,
    cooldownDuration: COOLDOWN_MS,
    timeoutDuration: TIMEOUT_MS,
    [customFetch]: fetch,
  });
}
