/** Shadow mode. Invariant: nothing here throws into a request, or makes one wait. */
import { checkOf, isSearch, judge, metered, type Need, type Party } from '../authority.js';
import { isRefusedInput } from '../errors.js';
import type { VerifiedCaller } from './caller.js';
import { GuardError } from './guard-error.js';
import type { IncomingRequest } from './headers.js';
import type { Settings } from './options.js';
import { type Declaration, listOf, requirementsOf } from './requirements.js';
import { useOf } from './uses.js';

export interface ObservedCounts {
  agreed: number;
  disagreed: number;
  /** Sayso gave no answer, your own check gave none, or too many were waiting. */
  uncompared: number;
}

/** Takes what your own check decided, or undefined if it came to no decision. Only the first call counts. */
export type Settle = (wasAllowed: boolean | undefined) => void;

interface Opinion {
  readonly reason: string;
  readonly party?: Party;
  readonly need?: Need;
}

const MAX_WAITING = 1000;

export class Observer {
  readonly counts: ObservedCounts = { agreed: 0, disagreed: 0, uncompared: 0 };
  readonly #settings: Settings;
  readonly #authenticate: (request: IncomingRequest) => Promise<VerifiedCaller>;
  #waiting = 0;
  #isFailing = false;

  constructor(settings: Settings, authenticate: (request: IncomingRequest) => Promise<VerifiedCaller>) {
    this.#settings = settings;
    this.#authenticate = authenticate;
  }

  observe(request: IncomingRequest, declared: Declaration<[caller: VerifiedCaller]>): Settle {
    let settle: Settle = () => undefined;
    const decided = new Promise<boolean | undefined>((resolve) => (settle = resolve));
    const route = routeOf(request);
    // At once, and not when the request ends, by when its handler may have changed the answer.
    const asked = this.#bounded(() => this.#opinionOn(request, declared));
    void Promise.all([asked, decided]).then(([opinion, wasAllowed]) => {
      if (!opinion || wasAllowed === undefined) this.counts.uncompared++;
      else if (wasAllowed === (opinion.reason === 'granted')) this.counts.agreed++;
      else return this.#report(route, wasAllowed, opinion);
      return undefined;
    });
    return settle;
  }

  async #opinionOn(
    request: IncomingRequest,
    declared: Declaration<[caller: VerifiedCaller]>,
  ): Promise<Opinion> {
    try {
      const caller = await this.#authenticate(request);
      const needs = listOf(await requirementsOf(declared, [caller]));
      // So it uses up nothing, and puts no request before a person.
      const party = metered(caller, { look: true, silent: true });
      const verdict = await judge(this.#settings.sayso, party, needs);
      this.#isFailing = false;
      // A harness has taken the unit or the approval already, and a look cannot take it over.
      const isPaid = useOf(caller).reservation !== undefined;
      if (verdict.allowed || (isPaid && verdict.denial.reason === 'approval_required'))
        return { reason: 'granted', party, need: needs[0] };
      const { reason, verb, resource } = verdict.denial;
      return {
        reason,
        party,
        need: needs.find((need) => need.verb === verb && (isSearch(need) || need.resource === resource)),
      };
    } catch (error) {
      if (error instanceof GuardError && error.status < 500) return { reason: error.code };
      if (isRefusedInput(error)) return { reason: 'invalid_request' };
      throw error;
    }
  }

  async #report(route: string, wasAllowed: boolean, { reason, party, need }: Opinion): Promise<void> {
    const placed = need && !isSearch(need) ? need : undefined;
    const explanation =
      placed &&
      party &&
      (await this.#bounded(async () => this.#settings.sayso.explain?.(checkOf(party, placed))));
    const who = { principal: party?.principal, actor: party?.delegation?.actor };
    this.counts.disagreed++;
    try {
      await this.#settings.onDisagreement({
        route,
        wasAllowed,
        reason,
        ...who,
        verb: need?.verb,
        resource: placed?.resource,
        explanation,
      });
    } catch (error) {
      this.#complain(error);
    }
  }

  /** Undefined if the work fails, or too much is waiting. An outage is reported once, not for each request. */
  async #bounded<Value>(work: () => Promise<Value>): Promise<Value | undefined> {
    if (this.#waiting >= MAX_WAITING) return undefined;
    this.#waiting++;
    try {
      return await work();
    } catch (error) {
      if (!this.#isFailing) this.#complain(error);
      this.#isFailing = true;
      return undefined;
    } finally {
      this.#waiting--;
    }
  }

  #complain(error: unknown): void {
    try {
      this.#settings.onError(error);
    } catch {
      // Unhandled, it would end the process.
    }
  }
}

export interface NodeResponse {
  readonly headersSent: boolean;
  readonly statusCode: number;
  once(event: 'close', listener: () => void): unknown;
}

/** A 404 may hide a refusal or not, and other failures come before or after any check. */
export function settleByStatus(response: NodeResponse, settle: Settle): void {
  response.once('close', () => {
    const { headersSent, statusCode } = response;
    const isDecided = headersSent && (statusCode < 400 || statusCode === 401 || statusCode === 403);
    settle(isDecided ? statusCode < 400 : undefined);
  });
}

function routeOf(request: IncomingRequest): string {
  const {
    method = '',
    url = '',
    originalUrl = url,
  } = request as Partial<Record<'method' | 'url' | 'originalUrl', string>>;
  return `${method} ${originalUrl.replace(/\?.*/s, '')}`.trim();
}
