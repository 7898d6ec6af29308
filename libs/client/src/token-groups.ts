/** A token's groups as facts for one check, which the guard and the harness read alike. */
import { isId } from './guard/ids.js';
import { isObject } from './json.js';
import { timeOfClaim } from './sign-in-time.js';
import { LIMITS } from './vendor/api-values.js';
import type { SentFact } from './wire.js';

/** The claim that lists a token's groups, and what goes before each. */
export interface GroupsClaim {
  claim: string;
  prefix?: string;
}

export function isGroupsClaim(value: unknown): boolean {
  if (!isObject(value)) return false;
  const { claim, prefix, ...unknown } = value;
  return isId(claim) && (prefix === undefined || isId(prefix)) && Object.keys(unknown).length === 0;
}

/** A group may be blocked, so a token whose groups cannot all be read is refused, with `invalid`. */
export function membershipsOf(
  principal: string,
  claims: Readonly<Record<string, unknown>>,
  { claim, prefix = '' }: GroupsClaim,
  invalid: (fault: string) => Error,
): SentFact[] {
  // OpenID's distributed claims, and Entra's marks for a person with too many groups.
  const isElsewhere = isObject(claims._claim_names) && claim in claims._claim_names;
  if (isElsewhere || (claim === 'groups' && claims.hasgroups)) throw invalid(`leaves out its "${claim}"`);
  const names = new Set([claims[claim] ?? []].flat());
  if (names.size > LIMITS.factsPerCheck) throw invalid(`has over ${LIMITS.factsPerCheck} groups`);
  // Groups are read as a token is issued, so a later `member.removed` outranks them.
  const timeClaim = claims.iat === undefined ? 'auth_time' : 'iat';
  const time = timeOfClaim(claims[timeClaim]);
  if (!time) throw invalid(`has no valid "${timeClaim}"`);
  return [...names]
    .map((name) => {
      if (isId(name) && isId(prefix + name)) return prefix + name;
      throw invalid('names no valid group');
    })
    .filter((group) => group !== '*')
    .map((group) => ({ type: 'member.added', time, data: { principal, group } }));
}
