import type { Decision, DenialReason } from '../answers.js';
import { RefusedError } from '../errors.js';
import type { Delegation, Requirement } from '../requests.js';
import { callerOfIdentity, type VerifiedCaller, withChain } from './caller.js';
import { isAboutResource, refuseFor } from './denials.js';
import { GuardError } from './guard-error.js';
import {
  bearerOf,
  claimedChainOf,
  type HeaderReader,
  headerReaderOf,
  type IncomingRequest,
  isJwt,
} from './headers.js';
import { type GuardOptions, type Settings, settingsOf } from './options.js';
import { listOf, type Placement, placeOf, type Requirements } from './requirements.js';
import { Tokens } from './tokens.js';

const CHECKS_PER_BATCH = 1000;
const FRESH = { waitForFeed: true, maxStaleMs: 0 };
/** Sayso's refusals of what a requirement held. Any other, such as of the key, is not the caller's doing. */
const INPUT_FAULTS = ['invalid_request', 'too_large'];

/**
 * Stands in the service that holds the privileged credential. It allows what the token's scopes and the
 * originating person's entitlement both allow, and rejects with a `GuardError` otherwise.
 *
 * @example
 * const caller = await guard.authenticate(request);
 * await guard.require(caller, { verb: 'members:invite', resource: workspace });
 */
export class Guard {
  readonly #settings: Settings;
  readonly #tokens: Tokens;

  constructor(options: GuardOptions) {
    this.#settings = settingsOf(options);
    this.#tokens = new Tokens(this.#settings);
  }

  /** Finds out who is calling. That allows them nothing yet. */
  async authenticate(request: IncomingRequest): Promise<VerifiedCaller> {
    const header = headerReaderOf(request);
    const caller = await this.#identify(request, header).catch((error: unknown) => {
      throw error instanceof GuardError ? error : this.#outage(error);
    });
    return withChain(caller, claimedChainOf(header));
  }

  /** Resolves if the caller meets every requirement. Those with a resource are checked at one revision. */
  async require(caller: VerifiedCaller, requirements: Requirements): Promise<void> {
    this.#refuseIfExpired(caller);
    const all = listOf(requirements);
    const onResources = all.filter((requirement) => requirement.resource !== null);
    const toFilter = new Set(all.filter(({ resource }) => resource === null).map(({ verb }) => verb));

    const reasons = onResources.length > 0 ? reasonsOf(await this.#decide(caller, onResources)) : [];
    for (const verb of toFilter) reasons.push(...(await this.#generalReasonsAgainst(caller, verb)));
    const verbs = all.map(({ verb }) => verb);
    refuseFor(reasons, verbs);
  }

  /** The rows on which the caller may do the verb, in their order. A caller who has no standing is refused. */
  async filter<Row>(
    caller: VerifiedCaller,
    verb: string,
    rows: Iterable<Row>,
    placementOf: (row: Row) => Placement,
  ): Promise<Row[]> {
    this.#refuseIfExpired(caller);
    const questions = new Map<string, Requirement>();
    const keyed = Array.from(rows, (row) => {
      const place = placeOf(placementOf(row));
      const key = JSON.stringify(place);
      questions.set(key, { verb, ...place });
      return { row, key };
    });
    if (questions.size === 0) await this.require(caller, { verb, resource: null });

    const allowed = new Set<string>();
    const entries = [...questions];
    for (let start = 0; start < entries.length; start += CHECKS_PER_BATCH) {
      const batch = new Map(entries.slice(start, start + CHECKS_PER_BATCH));
      const decisions = await this.#decide(caller, [...batch.values()]);
      refuseFor(generalReasonsOf(decisions), [verb]);
      for (const [index, key] of [...batch.keys()].entries()) if (decisions[index]?.allowed) allowed.add(key);
    }
    return keyed.filter(({ key }) => allowed.has(key)).map(({ row }) => row);
  }

  async #identify(request: IncomingRequest, header: HeaderReader): Promise<VerifiedCaller> {
    const bearer = bearerOf(header);
    // A JWT stands or falls alone. A cookie beside it must not rescue it, nor hide that an agent is calling.
    if (bearer !== undefined && isJwt(bearer)) return this.#tokens.callerOf(bearer);
    const identity = await this.#settings.authenticate?.(request, header);
    if (identity != null) return callerOfIdentity(identity);
    if (bearer !== undefined)
      throw new GuardError('invalid_token', 'the token is not one that this service knows');
    throw new GuardError('unauthenticated', 'the request has no credentials that this service knows');
  }

  /** A stream or a long job keeps its caller past the moment of authentication. */
  #refuseIfExpired({ expiresAt }: VerifiedCaller): void {
    if (!expiresAt || Date.now() < expiresAt.getTime() + this.#settings.clockToleranceMs) return;
    throw new GuardError('invalid_token', 'the token has expired');
  }

  /** Even a missing scope is left for Sayso to find, so that the attempt is in the audit log. */
  async #decide(
    { principal, delegation }: VerifiedCaller,
    asked: readonly Requirement[],
  ): Promise<Decision[]> {
    const checks = asked.map((requirement) => ({
      ...requirement,
      principal,
      delegation: delegation && narrowedTo(requirement.verb, delegation),
    }));
    const { results } = await this.#ask(() => this.#settings.sayso.checkBatch(checks, FRESH));
    return results;
  }

  async #generalReasonsAgainst(caller: VerifiedCaller, verb: string): Promise<DenialReason[]> {
    const { principal, delegation } = caller;
    // Without a delegation to ask about, a check on any resource tells of a suspension or an unknown verb.
    if (!delegation) return generalReasonsOf(await this.#decide(caller, [{ verb, resource: '*' }]));
    const check = { principal, verb, delegation: narrowedTo(verb, delegation) };
    return reasonsOf([await this.#ask(() => this.#settings.sayso.checkDelegation(check, FRESH))]);
  }

  async #ask<Answer>(call: () => Promise<Answer>): Promise<Answer> {
    try {
      return await call();
    } catch (error) {
      const isInputFault = error instanceof RefusedError && INPUT_FAULTS.includes(error.code);
      throw isInputFault
        ? new GuardError('invalid_request', error.message, { cause: error })
        : this.#outage(error);
    }
  }

  #outage(cause: unknown): GuardError {
    this.#settings.onError(cause);
    return new GuardError('unavailable', 'authority cannot be confirmed at the moment', { cause });
  }
}

/** Only this scope bears on the check, and a token's whole list in each of 1,000 checks could overfill a batch. */
function narrowedTo(verb: string, delegation: Delegation): Delegation {
  return { ...delegation, scopes: delegation.scopes.includes(verb) ? [verb] : [] };
}

function reasonsOf(decisions: readonly Decision[]): DenialReason[] {
  return decisions.filter(({ allowed }) => !allowed).map(({ reason }) => reason);
}

function generalReasonsOf(decisions: readonly Decision[]): DenialReason[] {
  return reasonsOf(decisions).filter((reason) => !isAboutResource(reason));
}
