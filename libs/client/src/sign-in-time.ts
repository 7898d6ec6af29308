import type { JsonObject } from './json.js';

/** Entra sets `iat` this long before it issues a token, for the sake of slow clocks. */
export const ENTRA_BACKDATES_S = 300;

const CLOCK_TOLERANCE_S = 5;

/** In seconds: `auth_time`, else when the token was really issued. */
export function signInTimeOf({ auth_time: signedIn, iat }: JsonObject, backdatedS = 0): number | undefined {
  if (signedIn !== undefined) return typeof signedIn === 'number' ? signedIn : undefined;
  if (typeof iat !== 'number') return undefined;
  // A token that would then come from the future was not backdated.
  return iat + backdatedS <= Date.now() / 1000 + CLOCK_TOLERANCE_S ? iat + backdatedS : iat;
}

/** The start of the year 10000, which RFC 3339 cannot write. A time in milliseconds lies beyond it. */
const END_OF_TIME_S = 253_402_300_800;

export function timeOfClaim(seconds: unknown): Date | undefined {
  const isTime = typeof seconds === 'number' && seconds >= 0 && seconds < END_OF_TIME_S;
  return isTime ? new Date(seconds * 1000) : undefined;
}
