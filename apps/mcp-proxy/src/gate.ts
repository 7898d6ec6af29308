import { randomUUID } from 'node:crypto';
import { ALL, type JsonObject, messageOf } from '#api';
import { type Delegation, NotEntitledError, type Requirement, type Sayso } from '#client';
import {
  errorFor,
  type GuardError,
  judge,
  metered,
  NO_RESOURCE,
  RevocationWatcher,
  shownArguments,
  type VerifiedCaller,
} from '#client/enforcement';
import type { Log } from '#log';
import type { Config } from './config.js';

const MAX_UNCONFIRMED_MS = 3000;
/** In characters, of which an id has room for this many. */
const LONGEST_AUDITED_NAME = 128;

/** Why the proxy itself turned a call down. */
export type Refusal = 'unmapped' | 'arguments' | 'client';

export const covers = ({ scopes }: VerifiedCaller, rules: readonly { verb: string }[]): boolean =>
  rules.every(({ verb }) => scopes.includes(verb));

/** Asks Sayso about each call, for as long as it runs. Every caller is an agent, so each answer is audited. */
export class Gate {
  constructor(
    private readonly sayso: Sayso,
    private readonly config: Pick<Config, 'actor'>,
    private readonly log: Log,
  ) {}

  /** Puts the proxy in the chain, and counts budgets for it: whoever can register a client can have any number of those. */
  through(caller: VerifiedCaller): VerifiedCaller {
    const { actor } = this.config;
    const delegation = caller.delegation as Delegation;
    const priorActors = [...new Set([...(delegation.priorActors ?? []), actor])].filter(
      (each) => each !== delegation.actor,
    );
    return { ...caller, delegation: { ...delegation, priorActors, budgetOf: actor } };
  }

  /** Puts a refusal in the audit log, by a check without scopes, which can only deny. It stands even if that fails. */
  async record(caller: VerifiedCaller, refusal: Refusal, name: string, problem: string): Promise<void> {
    const { principal } = caller;
    const delegation = { ...(caller.delegation as Delegation), scopes: [] };
    this.log.warn({ principal, actor: delegation.actor, run: delegation.run, problem }, 'refused a call');
    const resource = name.slice(0, LONGEST_AUDITED_NAME).replaceAll(/[\p{Cc}\p{Cs}]/gu, '\ufffd') || '\ufffd';
    await this.sayso
      .check({ principal, verb: `refused:${refusal}`, resource, delegation, waitForFeed: false })
      .catch((error: unknown) =>
        this.log.warn({ problem: messageOf(error) }, 'a refusal could not be audited'),
      );
  }

  /**
   * A server may read `07` as `7`, whose blocks a grant on `*` would then get around. So that grant counts only for a
   * registered id, and this gives nothing if it is the caller's only way to another.
   */
  async asSpelt(
    { principal, excludeEveryone, facts }: VerifiedCaller,
    need: Requirement,
  ): Promise<Requirement | undefined> {
    const asker = { principal, excludeEveryone, facts, waitForFeed: true };
    // Only an unregistered resource takes this parent, and as its own it denies everyone.
    const ifRegistered = { ...need, parent: need.resource };
    if (need.resource !== ALL && (await this.sayso.check({ ...asker, ...ifRegistered })).allowed)
      return ifRegistered;
    const { grant } = await this.sayso.explain({ ...asker, ...need });
    if (!grant) return ifRegistered;
    return grant.resource === ALL ? undefined : need;
  }

  /** Rejects with a `NotEntitledError` if the caller is denied, before the work or during it. `call` is what a person would approve. */
  async pass<Result>(
    caller: VerifiedCaller,
    needs: readonly Requirement[],
    call: JsonObject,
    givenUp: AbortSignal,
    work: (signal: AbortSignal) => Promise<Result>,
  ): Promise<Result> {
    const spend = randomUUID();
    const party = metered(caller, { spend });
    const shown = shownArguments(call, { call: spend, checks: needs.length });
    const verdict = await judge(this.sayso, party, needs, { signal: givenUp, argumentsOf: () => shown });
    if (!verdict.allowed) throw new NotEntitledError(verdict.denial);

    const lost = new AbortController();
    const unwatch = RevocationWatcher.of(this.sayso).watch({
      ...{ party, needs, revision: verdict.revision, maxUnconfirmedMs: MAX_UNCONFIRMED_MS },
      denied: (denial) => lost.abort(new NotEntitledError({ ...denial, interrupted: true })),
      unconfirmed: (error) => lost.abort(error),
    });
    return work(AbortSignal.any([lost.signal, givenUp])).finally(() => {
      unwatch();
      lost.signal.throwIfAborted();
    });
  }

  /** For a listing, which uses no budget, and is no use of the verb. */
  async shows(caller: VerifiedCaller, need: Requirement): Promise<boolean> {
    return (
      covers(caller, [need]) &&
      (await judge(this.sayso, metered(caller, { counted: true, look: true }), [need])).allowed
    );
  }

  /** The answer that sends a client for a token with more scopes, if it needs one. Sayso is asked for the audit log. */
  async challenge(
    caller: VerifiedCaller,
    rules: readonly { verb: string }[],
    scopesOf: (rules: readonly { verb: string }[]) => string[],
  ): Promise<GuardError | undefined> {
    const lacking = rules.find((rule) => !covers(caller, [rule]));
    if (!lacking) return undefined;
    const verdict = await judge(this.sayso, caller, [{ verb: lacking.verb, resource: NO_RESOURCE }]);
    return verdict.allowed ? undefined : errorFor(verdict.denial, scopesOf(rules));
  }
}
