import { createHash } from 'node:crypto';
import { within } from '../deadline.js';
import { RefusedError, SignInRequiredError } from '../errors.js';
import { misspeltIn, refuseStrayOptions } from '../http/options.js';
import { fromJson, isObject, type JsonObject } from '../json.js';
import { signInTimeOf } from '../sign-in-time.js';
import { digestOfToken } from '../token-digest.js';
import { type GroupsClaim, membershipsOf } from '../token-groups.js';
import type { Delegation, SentFact } from '../wire.js';
import type { Provider, UserTokens } from './provider.js';

/** The person whom a run acts for, from your session or a token that you verified. A guard's caller fits. */
export interface User extends Partial<UserTokens> {
  readonly principal: string;
  /** When they signed in. By default the delegation's, or the token's `auth_time` or `iat`. With neither, the run's start. */
  readonly issuedAt?: Date;
  /** In place of `refreshToken`, where your own session store renews the tokens. Undefined if it cannot. */
  readonly refresh?: () => Promise<UserTokens | undefined>;
  /** Present if the request came through another agent. The run can then only narrow that one's. */
  readonly delegation?: Delegation;
  /** As a guard's caller has it: the grants of group `*` do not count. */
  readonly excludeEveryone?: boolean;
  /** They go with each of the run's checks, as do those of a guard's caller. */
  readonly facts?: readonly SentFact[];
}

const USER_FIELDS = [
  'principal',
  'accessToken',
  'refreshToken',
  'refresh',
  'issuedAt',
  'expiresAt',
  'delegation',
  'excludeEveryone',
  'facts',
];
const DELEGATION_FIELDS = [
  'actor',
  'scopes',
  'priorActors',
  'issuedAt',
  'run',
  'token',
  'requireRun',
  'look',
  'silent',
  'spend',
  'counted',
  'budgetOf',
  'reserveAs',
  'reservation',
];

/** A user may be a session, with fields of its own. But one that looks like a limit must be one. */
export function refuseFalseLimits(user: User): void {
  const [given, meant] = misspeltIn(user, USER_FIELDS) ?? [];
  if (given !== undefined)
    throw new RefusedError(
      'invalid_option',
      `${given}: is not a field of a user; did you mean ${String(meant)}?`,
    );
  const { delegation, client, scopes } = user as User & { client?: unknown; scopes?: { length: number } };
  // A guard's caller has `scopes`, which are its delegation's, or else do not apply.
  const isOfCaller = delegation !== undefined || client !== undefined || scopes?.length === 0;
  const misplaced = ['deadline', 'signal', 'limits', ...(isOfCaller ? [] : ['scopes', 'scope'])].find(
    (name) => name in user,
  );
  if (misplaced)
    throw new RefusedError('invalid_option', `${misplaced}: belongs in the run's options, not in its user`);
  if (user.facts !== undefined && !Array.isArray(user.facts))
    throw new RefusedError('invalid_option', 'facts: must be an array');
  if (delegation === undefined) return;
  refuseStrayOptions(delegation, DELEGATION_FIELDS);
  if (!Array.isArray(delegation.scopes))
    throw new RefusedError('invalid_option', 'delegation: needs an array of scopes');
}

/** So that a token does not expire on its way to the provider. */
const RENEW_EARLY_MS = 5000;
/** For a provider or a `refresh` hook that sets no deadline of its own. */
const PATIENCE_MS = 60_000;

/** A user's tokens, kept alive for a run and its sub-agents. */
export class SignIn {
  readonly principal: string;
  readonly excludeEveryone: true | undefined;
  /** Undefined if it is not known. A refresh does not move it, or it would outlast `sessions.revoked`. */
  readonly issuedAt: Date | undefined;
  /** When the user's session is stated to end. A verified token's own expiry is not that: queued work outlives tokens. */
  readonly endsAt: Date | undefined;
  /** The same for all runs that began with one token. */
  readonly fingerprint: string;
  /** The digest of that token, which may itself be bound to a run. */
  readonly token: string | undefined;
  readonly #ending = new AbortController();
  readonly #renew: (() => Promise<UserTokens | 'refused' | undefined>) | undefined;
  readonly #given: readonly SentFact[];
  readonly #groups: GroupsClaim | undefined;
  #tokens: Partial<UserTokens>;
  #renewing: Promise<void> | undefined;

  constructor(
    user: User,
    { provider, groups }: { provider?: Provider; groups?: GroupsClaim },
    /** A worker has taken the run from a queue, and has no token of the user's. */
    readonly isResumed = false,
  ) {
    const { principal, accessToken, expiresAt, refreshToken, refresh } = user;
    if (refreshToken !== undefined && !provider) {
      throw new RefusedError('invalid_option', 'refreshToken: the harness has no provider to take it to');
    }
    this.principal = principal;
    this.excludeEveryone = user.excludeEveryone ? true : undefined;
    this.#given = structuredClone(user.facts ?? []);
    this.#groups = groups;
    this.issuedAt = issuedAtOf(user, provider);
    this.fingerprint = createHash('sha256')
      .update(accessToken ?? '')
      .digest('base64');
    this.token = accessToken ? digestOfToken(accessToken) : undefined;
    this.#tokens = { accessToken, refreshToken, expiresAt: expiresAt ?? expiryOf(accessToken) };
    this.#renew =
      refresh ??
      (refreshToken === undefined
        ? undefined
        : async () => provider?.refresh(this.#tokens.refreshToken ?? refreshToken));
    this.endsAt = this.#renew || 'claims' in user ? undefined : expiresAt;
  }

  get isRenewable(): boolean {
    return this.#renew !== undefined;
  }

  /** Those that were given, and the groups of the token as it stands. */
  get facts(): readonly SentFact[] | undefined {
    const { accessToken } = this.#tokens;
    const invalid = (fault: string): Error => new RefusedError('invalid_request', `accessToken: ${fault}`);
    const memberships =
      this.#groups && accessToken !== undefined
        ? membershipsOf(this.principal, claimsOf(accessToken), this.#groups, invalid)
        : [];
    // A guard's caller brings the same groups as its token.
    const distinct = new Map([...this.#given, ...memberships].map((fact) => [JSON.stringify(fact), fact]));
    return distinct.size > 0 ? [...distinct.values()] : undefined;
  }

  /** As `facts`, after any renewal that is due, since an expired token no longer says what the groups are. */
  async currentFacts(signal: AbortSignal): Promise<readonly SentFact[] | undefined> {
    if (this.#groups) await this.accessToken(signal);
    return this.facts;
  }

  /** Fires with a `SignInRequiredError`. */
  get ended(): AbortSignal {
    return this.#ending.signal;
  }

  /** Waits for work at the provider, which other calls may share and so must not be cancelled. */
  async waitFor<Value>(work: Promise<Value>, signal: AbortSignal): Promise<Value> {
    work.catch((error: unknown) => {
      if (error instanceof SignInRequiredError) this.end(error);
    });
    return within({ peer: 'the identity provider', timeoutMs: PATIENCE_MS, signal }, () => work);
  }

  /** Undefined if the run was started without one. */
  async accessToken(signal: AbortSignal): Promise<string | undefined> {
    signal.throwIfAborted();
    const left = (this.#tokens.expiresAt?.getTime() ?? Infinity) - Date.now();
    if (!(left > (this.#renew ? RENEW_EARLY_MS : 0))) {
      // One at a time: a provider that rotates refresh tokens takes a second use for theft.
      this.#renewing ??= this.#refresh().finally(() => (this.#renewing = undefined));
      await this.waitFor(this.#renewing, signal);
    }
    return this.#tokens.accessToken;
  }

  /** The provider no longer takes this token, so the next use refreshes it or ends the run. */
  expire(accessToken: string): void {
    if (this.#tokens.accessToken === accessToken) this.#tokens = { ...this.#tokens, expiresAt: new Date(0) };
  }

  /** Ends the run and its sub-agents, and gives the error to throw. */
  end(error: SignInRequiredError): SignInRequiredError {
    this.#ending.abort(error);
    return error;
  }

  async #refresh(): Promise<void> {
    const renewed = await this.#renew?.();
    if (renewed === undefined || renewed === 'refused') {
      throw new SignInRequiredError('their token is no longer valid, and could not be refreshed');
    }
    const {
      accessToken,
      refreshToken = this.#tokens.refreshToken,
      expiresAt = expiryOf(accessToken),
    } = renewed;
    this.#tokens = { accessToken, refreshToken, expiresAt };
  }
}

/** Only a run that rests on no earlier credential counts as issued at its start. */
function issuedAtOf(
  { issuedAt, delegation, accessToken }: User,
  provider: Provider | undefined,
): Date | undefined {
  const stated = [issuedAt, delegation?.issuedAt].flatMap((time) =>
    time == null ? [] : new Date(time).getTime(),
  );
  if (stated.some(Number.isNaN)) throw new RefusedError('invalid_option', 'issuedAt: must be a Date');
  if (stated.length > 0) return new Date(Math.min(...stated));
  if (accessToken === undefined && delegation === undefined) return new Date();
  return dateOf(signInTimeOf(claimsOf(accessToken), provider?.backdatesSeconds));
}

export const expiryOf = (token: string | undefined): Date | undefined => dateOf(claimsOf(token).exp);

const dateOf = (seconds: unknown): Date | undefined =>
  typeof seconds === 'number' ? new Date(seconds * 1000) : undefined;

/** Unverified, as the caller vouches for the token, and the provider verifies it at each exchange. */
function claimsOf(token: string | undefined): JsonObject {
  const claims = fromJson(Buffer.from(token?.split('.')[1] ?? '', 'base64url').toString());
  return isObject(claims) ? claims : {};
}
