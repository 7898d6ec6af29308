import { setTimeout as sleep } from 'node:timers/promises';
import { createRemoteJWKSet, errors, type JWTVerifyGetKey } from 'jose';
import { messageOf, SaysoError } from '#api';
import type { Log } from '#engine';
import { Trouble } from '#log';
import type { Issuer } from './issuers.js';

/** Tokens with made-up key ids cause no more fetches than one in this time. */
const COOLDOWN_MS = 500;
const MAX_AGE_MS = 60_000;
const TIMEOUT_MS = 2500;

/** Finds a token's key among the issuer's. If they cannot be had, it rejects with `unavailable`. */
export function signingKeysOf({ issuer, jwksUri }: Issuer, log: Log): JWTVerifyGetKey {
  const keySet = createRemoteJWKSet(new URL(jwksUri), {
    cooldownDuration: COOLDOWN_MS,
    cacheMaxAge: MAX_AGE_MS,
    timeoutDuration: TIMEOUT_MS,
  });
  const outage = new Trouble(log.child({ issuer }), {
    began: "a transmitter's keys cannot be had",
    ended: "a transmitter's keys are back",
  });

  // A refused token is not sent again, so a key is unknown only if a fetch made after the token came lacks it.
  const find: JWTVerifyGetKey = async (header, token) => {
    const { coolingDown } = keySet;
    try {
      return await keySet(header, token);
    } catch (error) {
      if (!coolingDown || !(error instanceof errors.JWKSNoMatchingKey)) throw error;
      await sleep(COOLDOWN_MS);
      return keySet(header, token);
    }
  };

  return async (header, token) => {
    try {
      const key = await find(header, token);
      outage.set(undefined);
      return key;
    } catch (error) {
      if (error instanceof errors.JWKSNoMatchingKey || error instanceof errors.JWKSMultipleMatchingKeys)
        throw error;
      outage.set(messageOf((error as Error).cause ?? error));
      throw new SaysoError('unavailable', `the keys of ${issuer} could not be had`);
    }
  };
}
