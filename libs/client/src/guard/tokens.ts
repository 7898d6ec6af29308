import type { JWTVerifyGetKey, JWTVerifyResult } from 'jose';
import { UnavailableError } from '../errors.js';
import { isObject } from '../json.js';
import { errors, jwtVerify } from '../vendor/jose.js';
import { LIMITS } from '../vendor/api-values.js';
import type { SentFact } from '../wire.js';
import type { VerifiedCaller } from './caller.js';
import type { Claims, TokenFacts } from './claims.js';
import { GuardError } from './guard-error.js';
import type { Originator } from './headers.js';
import { isId } from './ids.js';
import { keysOf } from './keys.js';
import type { Settings } from './options.js';

/** Turns the issuer's access tokens into callers. */
export class Tokens {
  readonly #settings: Settings;
  readonly #keys: JWTVerifyGetKey;
  readonly #firstParty: ReadonlySet<string>;
  readonly #machines: ReadonlyMap<string, string>;

  constructor(settings: Settings) {
    this.#settings = settings;
    this.#keys = keysOf(settings);
    this.#firstParty = new Set(settings.firstParty);
    this.#machines = new Map(Object.entries(settings.machines));
  }

  async callerOf(token: string, originator: Originator | undefined): Promise<VerifiedCaller> {
    const { payload: claims, protectedHeader } = await this.#verify(token);
    // Taking it as a bearer token would undo the binding that DPoP or mutual TLS gave it.
    if (claims.cnf !== undefined)
      throw invalid('is bound to a key, and this service verifies no proof of one');
    const facts = this.#settings.claims(claims, protectedHeader);
    if (!facts) throw invalid('is not an access token of a person or a machine');

    const client = idOf('client', facts.client);
    const scopes = scopesOf(facts.scopes);
    if (originator) {
      if (facts.kind !== 'machine' || !this.#settings.trustedWorkers.includes(client))
        throw invalid('is not of a worker that is trusted to act for others');
      // Without claims, nothing takes the worker's token for the person's, and exchanges it.
      const delegation = { actor: client, scopes, issuedAt: originator.issuedAt };
      return { ...originator, client, scopes, expiresAt: dateOf(claims, 'exp'), delegation };
    }
    const principal = this.#principalOf(facts, client);
    const timeClaim = claims.auth_time === undefined ? 'iat' : 'auth_time';
    const issuedAt = dateOf({ [timeClaim]: facts.issuedAt ?? claims[timeClaim] }, timeClaim);
    const { groups } = this.#settings;
    const caller = {
      principal,
      client,
      scopes,
      issuedAt,
      expiresAt: dateOf(claims, 'exp'),
      claims,
      ...(groups && { facts: membershipsOf(principal, claims, groups) }),
      ...(facts.kind === 'unmarked' && { excludeEveryone: true as const }),
    };

    // Most providers send no `act`, so its absence alone does not show that a person is calling.
    const isDirect = facts.kind !== 'machine' && claims.act === undefined && this.#firstParty.has(client);
    const actors = (facts.actors ?? []).map((actor) => idOf('actor', actor));
    if (isDirect && actors.length === 0) return caller;
    // `act` need not name the client, whose suspension must stop its tokens all the same.
    const [actor = client, ...priorActors] = actors.includes(client) ? actors : [...actors, client];
    return { ...caller, delegation: { actor, priorActors, scopes, issuedAt } };
  }

  async #verify(token: string): Promise<JWTVerifyResult> {
    const { issuer, audience, algorithms, clockToleranceMs } = this.#settings;
    try {
      return await jwtVerify(token, this.#keys, {
        issuer,
        audience: [audience].flat(),
        algorithms: [...algorithms],
        clockTolerance: clockToleranceMs / 1000,
        requiredClaims: ['exp'],
      });
    } catch (error) {
      // jose's error is not kept as the cause, since it holds the token's claims.
      throw error instanceof UnavailableError ? error : invalid(faultOf(error));
    }
  }

  #principalOf(facts: TokenFacts, client: string): string {
    if (facts.kind !== 'machine') return idOf('subject', facts.principal);
    const principal = this.#machines.get(client);
    if (principal !== undefined) return principal;
    throw invalid('has no person behind it, and its client is not a machine that this service knows');
  }
}

function invalid(fault: string): GuardError {
  return new GuardError('invalid_token', `the token ${fault}`);
}

function faultOf(error: unknown): string {
  if (error instanceof errors.JWTExpired) return 'has expired';
  if (error instanceof errors.JWTClaimValidationFailed) return `has no valid "${error.claim}"`;
  if (error instanceof errors.JOSEAlgNotAllowed) return 'uses an algorithm that is not allowed';
  if (error instanceof errors.JWKSNoMatchingKey) return 'is signed with an unknown key';
  if (error instanceof errors.JWKSMultipleMatchingKeys) return 'does not say which key signed it';
  if (error instanceof errors.JWSSignatureVerificationFailed) return 'has a wrong signature';
  return 'is malformed';
}

function idOf(what: string, value: unknown): string {
  if (isId(value)) return value;
  throw invalid(`names no valid ${what}`);
}

/** A scope that is not an id can equal no verb, so it is left out. */
function scopesOf(scopes: unknown = []): string[] {
  const listed: unknown = typeof scopes === 'string' ? scopes.split(' ') : scopes;
  if (Array.isArray(listed)) return listed.filter(isId);
  throw invalid('has malformed scopes');
}

/** A group may be blocked, so a token whose groups cannot all be read is refused. */
function membershipsOf(
  principal: string,
  claims: Claims,
  { claim, prefix = '' }: NonNullable<Settings['groups']>,
): SentFact[] {
  // OpenID's distributed claims, and Entra's marks for a person with too many groups.
  const isElsewhere = isObject(claims._claim_names) && claim in claims._claim_names;
  if (isElsewhere || (claim === 'groups' && claims.hasgroups)) throw invalid(`leaves out its "${claim}"`);
  const names = new Set([claims[claim] ?? []].flat());
  if (names.size > LIMITS.factsPerCheck) throw invalid(`has over ${LIMITS.factsPerCheck} groups`);
  // Groups are read as a token is issued, so a later `member.removed` outranks them.
  const time = dateOf(claims, claims.iat === undefined ? 'auth_time' : 'iat');
  return [...names]
    .map((name) => idOf('group', prefix + idOf('group', name)))
    .filter((group) => group !== '*')
    .map((group) => ({ type: 'member.added', time, data: { principal, group } }));
}

/** The start of the year 10000, which RFC 3339 cannot write. A time in milliseconds lies beyond it. */
const END_OF_TIME_S = 253_402_300_800;

function dateOf(claims: Claims, name: string): Date {
  const seconds = claims[name];
  if (typeof seconds === 'number' && seconds >= 0 && seconds < END_OF_TIME_S) return new Date(seconds * 1000);
  throw invalid(`has no valid "${name}"`);
}
