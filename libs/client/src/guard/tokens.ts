import type { JWTVerifyGetKey, JWTVerifyResult } from 'jose';
import { UnavailableError } from '../errors.js';
import { timeOfClaim } from '../sign-in-time.js';
import { membershipsOf } from '../token-groups.js';
import { errors, jwtVerify } from '../vendor/jose.js';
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
      ...(groups && { facts: membershipsOf(principal, claims, groups, invalid) }),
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

function dateOf(claims: Claims, name: string): Date {
  const time = timeOfClaim(claims[name]);
  if (time) return time;
  throw invalid(`has no valid "${name}"`);
}
