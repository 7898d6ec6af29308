import { randomUUID } from 'node:crypto';
import { NotEntitledError, type Requirement, type Sayso } from '#client';
import {
  errorFor,
  type GuardError,
  judge,
  metered,
  NO_RESOURCE,
  Sentinel,
  type VerifiedCaller,
} from '#client/enforcement';

const MAX_UNCONFIRMED_MS = 3000;

export const covers = ({ scopes }: VerifiedCaller, rules: readonly { verb: string }[]): boolean =>
  rules.every(({ verb }) => scopes.includes(verb));

/** Asks Sayso about each call, for as long as it runs. Every caller is an agent, so each answer is audited. */
export class Gate {
  constructor(private readonly sayso: Sayso) {}

  /** Rejects with a `NotEntitledError` if the caller is denied, before the work or during it. */
  async pass<Result>(
    caller: VerifiedCaller,
    needs: readonly Requirement[],
    givenUp: AbortSignal,
    work: (signal: AbortSignal) => Promise<Result>,
  ): Promise<Result> {
    const party = metered(caller, { spend: randomUUID() });
    const verdict = await judge(this.sayso, party, needs, { signal: givenUp });
    if (!verdict.allowed) throw new NotEntitledError(verdict.denial);

    const lost = new AbortController();
    const unwatch = Sentinel.of(this.sayso).watch({
      ...{ party, needs, revision: verdict.revision, maxUnconfirmedMs: MAX_UNCONFIRMED_MS },
      denied: (denial) => lost.abort(new NotEntitledError({ ...denial, interrupted: true })),
      unconfirmed: (error) => lost.abort(error),
    });
    return work(AbortSignal.any([lost.signal, givenUp])).finally(() => {
      unwatch();
      lost.signal.throwIfAborted();
    });
  }

  /** For a listing, which uses no budget. */
  async shows(caller: VerifiedCaller, need: Requirement): Promise<boolean> {
    return (
      covers(caller, [need]) && (await judge(this.sayso, metered(caller, { counted: true }), [need])).allowed
    );
  }

  /** The answer that sends a client for a token with more scopes, if it needs one. Sayso is asked for the audit log. */
  async challenge(
    caller: VerifiedCaller,
    rules: readonly { verb: string }[],
  ): Promise<GuardError | undefined> {
    const lacking = rules.find((rule) => !covers(caller, [rule]));
    if (!lacking) return undefined;
    const verdict = await judge(this.sayso, caller, [{ verb: lacking.verb, resource: NO_RESOURCE }]);
    return verdict.allowed
      ? undefined
      : errorFor(verdict.denial, [...new Set(rules.map(({ verb }) => verb))]);
  }
}
