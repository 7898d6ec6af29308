import { RefusedError, SignInRequiredError } from '../errors.js';
import type { IssuedToken, Provider } from './provider.js';
import type { SignIn } from './sign-in.js';
import type { Task } from './task.js';

export interface Wanted {
  readonly audience: string;
  readonly required: readonly string[];
  readonly optional: readonly string[];
  /** The token is bound to this run before anyone gets it, and no other run does. */
  readonly task?: Task;
}

type Outcome = IssuedToken | 'refused' | 'stale' | 'invalid';

interface Entry {
  readonly outcome: Promise<Outcome>;
  /** Infinity while the exchange is under way. */
  usableUntil: number;
}

const MAX_USERS = 10_000;
const UNSTATED_LIFETIME_MS = 60_000;
const RETIRE_EARLY_MS = 30_000;

/** Exchanged tokens, by user, audience and scopes. A token is no authority: each call is checked before it asks here. */
export class Tokens {
  readonly #provider: Provider;
  /** The least recently used first. */
  readonly #byUser = new Map<string, Map<string, Entry>>();

  constructor(provider: Provider) {
    this.#provider = provider;
  }

  /** Undefined if the provider refuses. */
  async get(signIn: SignIn, wanted: Wanted, signal: AbortSignal): Promise<IssuedToken | undefined> {
    let outcome = await this.#outcomeFor(signIn, wanted, signal);
    if (mayBeTheToken(outcome, signIn)) outcome = await this.#outcomeFor(signIn, wanted, signal);
    if (outcome === 'invalid') {
      throw new RefusedError(
        'provider_misconfigured',
        `the identity provider answers invalid_request for the audience ${wanted.audience}; check the client's set-up, and that the user's token is live and meant for it`,
      );
    }
    if (outcome === 'stale')
      throw signIn.end(new SignInRequiredError('the identity provider refuses their token'));
    return outcome === 'refused' ? undefined : outcome;
  }

  /** Exchanges under way are dropped too. */
  drop(principal: string): void {
    this.#byUser.delete(principal);
  }

  async #outcomeFor(signIn: SignIn, wanted: Wanted, signal: AbortSignal): Promise<Outcome> {
    const subjectToken = await signIn.accessToken(signal);
    if (subjectToken === undefined && !signIn.isResumed) {
      throw new RefusedError('invalid_request', "accessToken: a tool with an audience needs the user's");
    }
    const held = this.#heldFor(signIn.principal);
    // A token from an earlier sign-in would be refused after `sessions.revoked`, though this run stands.
    const key = JSON.stringify([
      signIn.fingerprint,
      wanted.audience,
      wanted.required.toSorted(),
      wanted.optional,
      wanted.task?.run,
    ]);
    let entry = held.get(key);
    if (!entry) {
      const started: Entry = { outcome: this.#obtain(subjectToken, wanted), usableUntil: Infinity };
      started.outcome.then(
        (outcome) => (started.usableUntil = usableUntil(outcome)),
        () => (started.usableUntil = 0),
      );
      held.set(key, (entry = started));
    }
    const outcome = await signIn.waitFor(entry.outcome, signal);
    if (mayBeTheToken(outcome, signIn) && subjectToken !== undefined) signIn.expire(subjectToken);
    return outcome;
  }

  #heldFor(principal: string): Map<string, Entry> {
    const held = this.#byUser.get(principal) ?? new Map<string, Entry>();
    this.#byUser.delete(principal);
    this.#byUser.set(principal, held);
    for (const oldest of this.#byUser.keys()) {
      if (this.#byUser.size <= MAX_USERS) break;
      this.#byUser.delete(oldest);
    }
    for (const [key, entry] of held) if (entry.usableUntil <= Date.now()) held.delete(key);
    return held;
  }

  async #obtain(subjectToken: string | undefined, wanted: Wanted): Promise<Outcome> {
    const outcome = await this.#exchange(subjectToken, wanted);
    if (typeof outcome !== 'string') await wanted.task?.bind(outcome);
    return outcome;
  }

  /** Some providers leave out a scope that the user lacks, and others refuse the whole request. */
  async #exchange(
    subjectToken: string | undefined,
    { audience, required, optional }: Wanted,
  ): Promise<Outcome> {
    const ask = async (scopes: readonly string[]): Promise<Outcome> => {
      const provider = this.#provider;
      const issued = await (subjectToken === undefined
        ? (provider.ownToken?.({ audience, scopes }) ?? 'refused')
        : provider.exchange({ subjectToken, audience, scopes }));
      if (typeof issued === 'string') return issued;
      const { accessToken, expiresAt } = issued;
      return { accessToken, expiresAt, scopes: scopes.filter((scope) => issued.scopes.includes(scope)) };
    };
    if (optional.length === 0) return ask(required);
    // If the set-up is at fault for more than an optional scope, asking without them shows it.
    const tryFor = (scopes: readonly string[]): Promise<Outcome> =>
      ask(scopes).catch((error: unknown) => {
        if (error instanceof RefusedError && error.code === 'provider_misconfigured') return 'refused';
        throw error;
      });
    const whole = await tryFor([...required, ...optional]);
    if (whole !== 'refused' && whole !== 'invalid') return whole;

    let best = await ask(required);
    if (typeof best === 'string' || optional.length === 1) return best;
    for (const scope of optional) {
      const wider: Outcome = await tryFor([...new Set([...required, ...best.scopes, scope])]);
      if (typeof wider !== 'string') best = wider;
    }
    return best;
  }
}

/** Where it is only a doubt, it must not end a run whose token cannot be renewed. */
function mayBeTheToken(outcome: Outcome, signIn: SignIn): boolean {
  return outcome === 'stale' || (outcome === 'invalid' && signIn.isRenewable);
}

function usableUntil(outcome: Outcome): number {
  if (typeof outcome === 'string') return 0;
  const now = Date.now();
  const expiresAt = outcome.expiresAt?.getTime() ?? now + UNSTATED_LIFETIME_MS;
  return expiresAt - Math.min(RETIRE_EARLY_MS, (expiresAt - now) / 2);
}
