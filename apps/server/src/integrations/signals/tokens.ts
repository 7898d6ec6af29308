import { Inject, Injectable } from '@nestjs/common';
import {
  decodeJwt,
  errors,
  jwtVerify,
  type JWTVerifyGetKey,
  type JWTVerifyOptions,
  type JWTVerifyResult,
} from 'jose';
import { z } from 'zod';
import { idSchema, validate } from '#api';
import type { Log } from '#engine';
import type { Settings } from '#settings';
import { LOG, SETTINGS_TOKEN } from '../../transport/common/tokens.js';
import { type Issuer, readIssuers } from './issuers.js';
import { TokenRefusal } from './refusal.js';
import { signingKeysOf } from './signing-keys.js';

const ALGORITHMS = ['RS256', 'RS384', 'RS512', 'PS256', 'PS384', 'PS512', 'ES256', 'ES384', 'ES512', 'EdDSA'];

// Their absence is what tells a security event token from an ID or access token of the same issuer.
const forbidden = z.never('must not be in a security event token').optional();

const claimsSchema = z.object({
  jti: idSchema,
  iat: z.number().positive(),
  sub: forbidden,
  exp: forbidden,
  sub_id: z.unknown().optional(),
  events: z
    .record(z.string(), z.unknown())
    .refine((events) => Object.keys(events).length > 0, 'must not be empty'),
});

export interface SecurityEventToken {
  readonly issuer: Issuer;
  readonly claims: z.infer<typeof claimsSchema>;
}

/** Verifies security event tokens against the configured issuers. */
@Injectable()
export class Tokens {
  private readonly trusted: ReadonlyMap<unknown, { issuer: Issuer; keys: JWTVerifyGetKey }>;

  constructor(@Inject(SETTINGS_TOKEN) settings: Settings, @Inject(LOG) log: Log) {
    this.trusted = new Map(
      readIssuers(settings).map((issuer) => [issuer.issuer, { issuer, keys: signingKeysOf(issuer, log) }]),
    );
  }

  async verify(token: string): Promise<SecurityEventToken> {
    try {
      const trusted = this.trusted.get(decodeJwt(token).iss);
      if (!trusted)
        throw new TokenRefusal('invalid_issuer', 'iss: is not exactly one of the configured issuers');
      const { issuer, keys } = trusted;
      const { payload } = await verifyWithAny(token, keys, {
        algorithms: ALGORITHMS,
        audience: issuer.audience,
        typ: issuer.allowUntypedTokens ? undefined : 'secevent+jwt',
      });
      return { issuer, claims: validate(claimsSchema, payload, 'invalid_request') };
    } catch (error) {
      throw error instanceof errors.JOSEError ? refusalOf(error) : error;
    }
  }
}

/** While keys rotate, a token without a key id fits several. */
async function verifyWithAny(
  token: string,
  keys: JWTVerifyGetKey,
  options: JWTVerifyOptions,
): Promise<JWTVerifyResult> {
  try {
    return await jwtVerify(token, keys, options);
  } catch (error) {
    if (!(error instanceof errors.JWKSMultipleMatchingKeys)) throw error;
    for await (const key of error) {
      try {
        return await jwtVerify(token, key, options);
      } catch (fault) {
        if (!(fault instanceof errors.JWSSignatureVerificationFailed)) throw fault;
      }
    }
    throw new errors.JWSSignatureVerificationFailed();
  }
}

function refusalOf(error: errors.JOSEError): TokenRefusal {
  if (error instanceof errors.JWTClaimValidationFailed && error.claim === 'aud')
    return new TokenRefusal('invalid_audience', "aud: lacks the issuer's configured audience");
  const isAboutKey = [
    errors.JOSEAlgNotAllowed,
    errors.JWKSNoMatchingKey,
    errors.JWSSignatureVerificationFailed,
  ].some((kind) => error instanceof kind);
  // This one would repeat a part of a header that nobody has signed.
  const problem = error instanceof errors.JOSENotSupported ? 'its header is not supported' : error.message;
  return new TokenRefusal(isAboutKey ? 'invalid_key' : 'invalid_request', `the token: ${problem}`);
}
