/** How each provider says who is calling. */
import { isObject } from '../json.js';
import { ENTRA_BACKDATES_S, signInTimeOf } from '../sign-in-time.js';

export type Claims = Readonly<Record<string, unknown>>;

/** What a preset found in a token. The values are raw claims: the guard validates them. */
export type TokenFacts = {
  /** The OAuth client that the token was issued to. */
  client: unknown;
  /** An array, or one string with spaces between them. */
  scopes: unknown;
  /** The agents of `act`, the current one first. */
  actors?: readonly unknown[];
  /** In seconds, where that is not simply `auth_time`, else `iat`. */
  issuedAt?: number;
} &
  /** An `unmarked` token may be a person's or a machine's. Its subject gets none of the grants of group `*`. */
  ({ kind: 'person' | 'unmarked'; principal: unknown } | { kind: 'machine' });

/**
 * Reads a token whose signature, issuer, audience and expiry are verified.
 * Gives undefined for one that is not an access token, such as an ID token.
 */
export type ClaimsPreset = (claims: Claims, header: Claims) => TokenFacts | undefined;

/** RFC 8693 nests each earlier actor in the later one. A malformed level gives undefined, which is refused. */
function actorsOf(claims: Claims, nameOf = (act: Claims): unknown => act.sub): unknown[] {
  const actors: unknown[] = [];
  for (let { act } = claims; act !== undefined; { act } = act) {
    if (!isObject(act)) return [undefined];
    actors.push(nameOf(act));
  }
  return actors;
}

function isTypedAsAccessToken({ typ }: Claims): boolean {
  return typeof typ === 'string' && /^(application\/)?at\+jwt$/i.test(typ);
}

/** The marks of every provider, since several of them can be set to issue RFC 9068 tokens. */
function hasMachineMark(claims: Claims): boolean {
  const { sub, gty, grant_type: grantType, idtyp, clientHost } = claims;
  return (
    [gty, grantType]
      .flat()
      .some((grant) => grant === 'client_credentials' || grant === 'client-credentials') ||
    (typeof sub === 'string' &&
      (sub.endsWith('@clients') || [claims.client_id, claims.azp, claims.cid].includes(sub))) ||
    idtyp === 'app' ||
    clientHost !== undefined
  );
}

/** Only a sign-in gives these. */
const PERSON_MARKS = ['auth_time', 'amr', 'acr', 'sid'];

export const rfc9068: ClaimsPreset = (claims, header) => {
  if (!isTypedAsAccessToken(header)) return undefined;
  const facts = { client: claims.client_id, scopes: claims.scope, actors: actorsOf(claims) };
  if (hasMachineMark(claims)) return { kind: 'machine', ...facts };
  const isPerson = PERSON_MARKS.some((name) => claims[name] != null);
  return { kind: isPerson ? 'person' : 'unmarked', principal: claims.sub, ...facts };
};

export const keycloak: ClaimsPreset = (claims) => {
  if (claims.typ !== 'Bearer') return undefined;
  // In `act`, `sub` is the id of a service account's user, which nobody knows the agent by.
  const actors = actorsOf(claims, (act) => act.client_id ?? act.sub);
  const facts = { client: claims.azp, scopes: claims.scope, actors };
  // A delegated token has no session. A service account has one if it may refresh, but `clientHost` tells.
  const isPerson = (claims.sid !== undefined || actors.length > 0) && !hasMachineMark(claims);
  if (isPerson) return { kind: 'person', principal: claims.sub, ...facts };
  return claims.client_id === claims.azp ? { kind: 'machine', ...facts } : undefined;
};

export const entra: ClaimsPreset = (claims) => {
  const facts = {
    client: claims.azp ?? claims.appid,
    actors: actorsOf(claims),
    issuedAt: signInTimeOf(claims, ENTRA_BACKDATES_S),
  };
  // `sub` differs for each application, so no directory event would name it.
  if (claims.scp !== undefined && claims.idtyp !== 'app') {
    return { kind: 'person', principal: claims.oid, scopes: claims.scp, ...facts };
  }
  // An ID token can have `roles` too.
  const hasAppRoles = claims.idtyp === undefined && claims.roles !== undefined && claims.nonce === undefined;
  return claims.idtyp === 'app' || hasAppRoles
    ? { kind: 'machine', scopes: claims.roles, ...facts }
    : undefined;
};

export const okta: ClaimsPreset = (claims) => {
  if (claims.cid === undefined || claims.scp === undefined) return undefined;
  const facts = { client: claims.cid, scopes: claims.scp, actors: actorsOf(claims) };
  // `sub` is the login name, which can change hands.
  if (claims.uid === undefined || hasMachineMark(claims)) return { kind: 'machine', ...facts };
  return { kind: 'person', principal: claims.uid, ...facts };
};

export const auth0: ClaimsPreset = (claims, header) => {
  const facts = { client: claims.azp ?? claims.client_id, scopes: claims.scope, actors: actorsOf(claims) };
  if (hasMachineMark(claims)) return { kind: 'machine', ...facts };
  // In Auth0's default profile, only `scope` sets an access token apart from an ID token.
  if (claims.scope === undefined && !isTypedAsAccessToken(header)) return undefined;
  return { kind: 'person', principal: claims.sub, ...facts };
};
