import { createHash } from 'node:crypto';
import { within } from '../deadline.js';
import { RefusedError, SignInRequiredError } from '../errors.js';
import { fromJson, isObject } from '../json.js';
import type { Delegation } from '../requests.js';
import type { Provider, UserTokens } from './provider.js';

/** The person whom a run acts for, from your session or a token that you verified. A guard's caller fits. */
export interface User extends Partial<UserTokens> {
  readonly principal: string;
  /** When they signed in. By default the delegation's, the token's `auth_time` or `iat`, or the run's start. */
  readonly issuedAt?: Date;
  /** In place of `refreshToken`, where your own session store renews the tokens. Undefined if it cannot. */
  readonly refresh?: () => Promise<UserTokens | undefined>;
  /** Present if the request came through another agent. The run can then only narrow that one's. */
  readonly delegation?: Delegation;
}

/** So that a token does not expire on its way to the provider. */
const RENEW_EARLY_MS = 5000;
/** For a provider or a `refresh` hook that sets no deadline of its own. */
const PATIENCE_MS = 60_000;

/** A user's tokens, kept alive for a run and its sub-agents. */
export class SignIn {
  readonly principal: string;
  /** A refresh does not move it, or it would outlast `sessions.revoked`. */
  readonly issuedAt: Date;
  /** The same for all runs that began with one token. */
  readonly fingerprint: string;
  readonly #ending = new AbortController();
  readonly #renew: (() => Promise<UserTokens | 'refused' | undefined>) | undefined;
  #tokens: Partial<UserTokens>;
  #renewing: Promise<void> | undefined;

  constructor(
    { principal, accessToken, expiresAt, refreshToken, issuedAt, refresh, delegation }: User,
    provider?: Provider,
    /** A worker has taken the run from a queue, and has no token of the user's. */
    readonly isResumed = false,
  ) {
    if (refreshToken !== undefined && !provider) {
      throw new RefusedError('invalid_option', 'refreshToken: the harness has no provider to take it to');
    }
    this.principal = principal;
    const stated = issuedAt ?? delegation?.issuedAt;
    this.issuedAt = new Date(
      stated ?? timeIn(accessToken, 'auth_time') ?? timeIn(accessToken, 'iat') ?? Date.now(),
    );
    this.fingerprint = createHash('sha256')
      .update(accessToken ?? '')
      .digest('base64');
    this.#tokens = { accessToken, refreshToken, expiresAt: expiresAt ?? timeIn(accessToken, 'exp') };
    this.#renew =
      refresh ??
      (refreshToken === undefined
        ? undefined
        : async () => provider?.refresh(this.#tokens.refreshToken ?? refreshToken));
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
      expiresAt = timeIn(accessToken, 'exp'),
    } = renewed;
    this.#tokens = { accessToken, refreshToken, expiresAt };
  }
}

/** Unverified, as the caller vouches for the token, and the provider verifies it at each exchange. */
function timeIn(token: string | undefined, claim: 'auth_time' | 'iat' | 'exp'): Date | undefined {
  const claims = fromJson(Buffer.from(token?.split('.')[1] ?? '', 'base64url').toString());
  const seconds = isObject(claims) ? claims[claim] : undefined;
  return typeof seconds === 'number' ? new Date(seconds * 1000) : undefined;
}
