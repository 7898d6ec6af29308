import { randomUUID } from 'node:crypto';
import {
  isSearch,
  judge,
  judgeSearch,
  metered,
  NO_RESOURCE,
  type Need,
  type Needs,
  type Place,
  questionOf,
  sift,
} from '../authority.js';
import { shownArguments } from '../call-arguments.js';
import { refuseStrayOptions } from '../http/options.js';
import type { JsonObject } from '../json.js';
import { digestOfToken, isJwt } from '../token-digest.js';
import { isFlaw } from '../vendor/api-values.js';
import type { Filter, FilterQuery, Freshness } from '../wire.js';
import { callerOfIdentity, type VerifiedCaller, withChain } from './caller.js';
import { isRefusedInput, RefusedError } from '../errors.js';
import { errorFor } from './denials.js';
import { GuardError } from './guard-error.js';
import {
  bearerOf,
  claimedChainOf,
  type HeaderReader,
  headerReaderOf,
  type IncomingRequest,
  originatorOf,
  reservationOf,
} from './headers.js';
import { type ObservedCounts, Observer, type Settle } from './observer.js';
import { type GuardOptions, type Settings, settingsOf } from './options.js';
import { type Declaration, listOf, placeOf } from './requirements.js';
import { shownRequest } from './shown-request.js';
import { Tokens } from './tokens.js';
import { useOf } from './uses.js';

export interface RequireOptions {
  /**
   * A request uses one unit of a budget for each resource, however often it is checked. This takes another, as
   * for each message of a stream, or each item of a bulk request.
   */
  newUse?: boolean;
}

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
  readonly #observer: Observer;

  constructor(options: GuardOptions) {
    this.#settings = settingsOf(options);
    this.#tokens = new Tokens(this.#settings);
    this.#observer = new Observer(this.#settings, (request) => this.#callerOf(request));
  }

  /** Whether its middleware and `@Requires` enforce nothing, unless a route says otherwise. */
  get observeOnly(): boolean {
    return this.#settings.observeOnly;
  }

  /** How the requests that were only observed have compared. */
  get observed(): Readonly<ObservedCounts> {
    return { ...this.#observer.counts };
  }

  /**
   * Asks Sayso in the background, and **enforces nothing**. Call the result with what your own check decides.
   *
   * @example
   * guard.observe(request, { verb: 'members:invite', resource: workspace })(isAdmin);
   */
  observe(request: IncomingRequest, declared: Declaration<[caller: VerifiedCaller]>): Settle {
    return this.#observer.observe(request, declared);
  }

  /** Finds out who is calling. That allows them nothing yet. */
  async authenticate(request: IncomingRequest): Promise<VerifiedCaller> {
    return this.#callerOf(request).catch((error: unknown) => {
      throw error instanceof GuardError ? error : this.#outage(error);
    });
  }

  /**
   * Resolves if the caller meets every requirement. Those with a resource are checked at one revision.
   * Even a missing scope is left for Sayso to find, so that the attempt is in the audit log.
   */
  async require(caller: VerifiedCaller, requirements: Needs, options: RequireOptions = {}): Promise<void> {
    refuseStrayOptions(options, ['newUse']);
    this.#refuseIfExpired(caller);
    const needs = listOf(requirements);
    const use = useOf(caller);
    const spend = options.newUse ? randomUUID() : use.spend;
    const party = metered(caller, { spend, reservation: use.reservation });
    const showing = { call: spend, checks: needs.length, opensInstances: true };
    const argumentsOf = (need: Need): JsonObject | undefined =>
      caller.delegation &&
      (need.arguments === undefined
        ? shownRequest(use, need, showing)
        : shownArguments(need.arguments, showing));
    const [verdict] = await Promise.all([
      this.#answer(judge(this.#settings.sayso, party, needs, { argumentsOf })),
      this.#refuseIfRecalled(caller, (needs[0] as Need).verb),
    ]);
    if (!verdict.allowed)
      throw errorFor(verdict.denial, [...new Set(needs.map(({ verb }) => verb))], !use.hasBegun);
    use.hasBegun = true;
    for (const { verb } of needs.filter(isSearch)) use.searches.add(verb);
  }

  /** The rows on which the caller may do the verb, in their order. A caller who has no standing is refused. */
  async filter<Row>(
    caller: VerifiedCaller,
    verb: string,
    rows: Iterable<Row>,
    placeOfRow: (row: Row) => Place,
  ): Promise<Row[]> {
    const placed = Array.from(rows, (row) => ({ row, place: placeOf(placeOfRow(row)) }));
    await this.#beginSearch(caller, verb, placed.length > 0);
    const kept = await this.#answer(sift(this.#settings.sayso, caller, verb, placed, ({ place }) => place));
    if (!Array.isArray(kept)) throw errorFor(kept, [verb]);
    return kept.map(({ row }) => row);
  }

  /**
   * A filter for the rows of your own table on which the caller may do the verb.
   *
   * @example
   * const where = whereOf(await guard.listFilter(caller, { verb: 'documents:read', type: 'document' }), columns);
   */
  async listFilter(
    caller: VerifiedCaller,
    query: Omit<FilterQuery, keyof Freshness | 'principal' | 'delegation'>,
  ): Promise<Filter> {
    const [{ verb }, { sayso }] = [query, this.#settings];
    if (!sayso.listFilter) throw new RefusedError('invalid_option', 'sayso: has no listFilter');
    await this.#beginSearch(caller, verb, true);
    const asking = sayso.listFilter({ ...query, ...questionOf(metered(caller, { counted: true }), query) });
    return asking.catch((error: unknown) => {
      if (!(error instanceof RefusedError)) throw this.#outage(error);
      // Any other refusal is of the service's own question, and no fault of its caller.
      throw isFlaw(error.code) ? errorFor({ verb, reason: error.code }, [verb]) : error;
    });
  }

  /** An agent's search is one use of a budget, however many rows and pages it has. */
  async #beginSearch(caller: VerifiedCaller, verb: string, willAsk: boolean): Promise<void> {
    this.#refuseIfExpired(caller);
    const isUncounted = caller.delegation !== undefined && !useOf(caller).searches.has(verb);
    if (!willAsk || isUncounted) await this.require(caller, { verb, resource: NO_RESOURCE });
    else await this.#refuseIfRecalled(caller, verb);
  }

  async #callerOf(request: IncomingRequest): Promise<VerifiedCaller> {
    const header = headerReaderOf(request);
    const chained = withChain(await this.#identify(request, header), claimedChainOf(header));
    const bearer = bearerOf(header);
    const token = bearer === undefined ? undefined : digestOfToken(bearer);
    const caller = this.#heldToItsRun(chained, token);
    Object.assign(useOf(caller), { reservation: reservationOf(header), token, request });
    return caller;
  }

  /** In the delegation, so that lists and runs that are made from this caller are held to it too. */
  #heldToItsRun(caller: VerifiedCaller, token: string | undefined): VerifiedCaller {
    const { delegation, client } = caller;
    if (!delegation) return caller;
    const { requireRun } = this.#settings;
    const isRequired =
      typeof requireRun === 'boolean' ? requireRun : requireRun.includes(client ?? delegation.actor);
    return {
      ...caller,
      delegation: {
        ...delegation,
        ...(token !== undefined && { token }),
        ...(isRequired && { requireRun: true }),
      },
    };
  }

  async #identify(request: IncomingRequest, header: HeaderReader): Promise<VerifiedCaller> {
    const [bearer, originator] = [bearerOf(header), originatorOf(header)];
    // A JWT stands or falls alone. A cookie beside it must not rescue it, nor hide that an agent is calling.
    if (bearer !== undefined && isJwt(bearer)) return this.#tokens.callerOf(bearer, originator);
    if (originator)
      throw new GuardError('invalid_request', "Sayso-On-Behalf-Of: needs a trusted worker's token");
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

  /**
   * A first party's token is no delegation, but `sessions.revoked` and its client's suspension end it too. It goes by
   * when it was issued, so a person whose session the provider has kept need only refresh it. One that is bound to a run
   * is an agent's, though its client is a first party, and does not become the person's by dropping its headers.
   */
  async #refuseIfRecalled(caller: VerifiedCaller, verb: string): Promise<void> {
    const { principal, client, issuedAt, claims, delegation } = caller;
    if (delegation || client === undefined || !issuedAt) return;
    const issued = new Date(Math.max(issuedAt.getTime(), Number(claims?.iat ?? 0) * 1000));
    const asIfDelegated = {
      principal,
      delegation: {
        ...{ actor: client, scopes: [verb], issuedAt: issued, token: useOf(caller).token },
        ...{ counted: true, look: true },
      },
    };
    const verdict = await this.#answer(
      judgeSearch(this.#settings.sayso, asIfDelegated, verb, { recheck: true }),
    );
    // The policy requires a run of agents, and this is the person's own token. Each other flaw comes before that one.
    if (!verdict.allowed && verdict.denial.reason !== 'run_required') throw errorFor(verdict.denial, [verb]);
  }

  async #answer<Answer>(asking: Promise<Answer>): Promise<Answer> {
    try {
      return await asking;
    } catch (error) {
      throw isRefusedInput(error)
        ? new GuardError('invalid_request', error.message, { cause: error })
        : this.#outage(error);
    }
  }

  #outage(cause: unknown): GuardError {
    this.#settings.onError(cause);
    return new GuardError('unavailable', 'authority cannot be confirmed at the moment', { cause });
  }
}
