import { randomUUID } from 'node:crypto';
import { isSearch, judge, type Need, type Party, sift, strayFieldIn, type Verdict } from '../authority.js';
import { shownArguments } from '../call-arguments.js';
import { type Denial, NotEntitledError, RefusedError } from '../errors.js';
import { type JsonObject, toJson } from '../json.js';
import { type Approvals, Inquiry } from './approvals.js';
import { CallCredential } from './call-credential.js';
import { fetchOf, withCredential } from './credential.js';
import { type Authority, RevocationWatcher } from './revocation-watcher.js';
import { type Caller, insideOf, type NeededApproval, partyOf, type Run } from './run.js';
import { errorWithout, resultWithout } from './secrecy.js';
import type { Tokens } from './tokens.js';
import type { ToolCall, ToolPolicy } from './tool.js';
import { Units } from './units.js';

export interface Services {
  readonly sayso: Authority;
  readonly approvals: Approvals;
  readonly tokens: Tokens | undefined;
  readonly maxUnconfirmedMs: number;
}

/** A need is asked about again while the tool runs, by when the tool may have changed the arguments within it. */
function copyOf(need: Need): Need {
  const fault = strayFieldIn(need);
  if (fault) throw new RefusedError('invalid_option', `requires: ${fault}`);
  if (isSearch(need)) return { verb: need.verb, resource: need.resource };
  const { verb, resource, parent, properties, context, facts, excludeEveryone } = need;
  return JSON.parse(
    toJson({ verb, resource, parent, properties, context, facts, excludeEveryone }, 'invalid_request'),
  ) as Need;
}

/** The units of the call that a nested one was passed. */
const outers = new WeakMap<Caller, Units>();

/** One call of a tool: checked, given its credential, then watched until it ends. */
export class Call<Args, Result> {
  readonly signal: AbortSignal;
  readonly #services: Services;
  readonly #policy: ToolPolicy<Args, Result>;
  readonly #run: Run | undefined;
  #party: Party;
  readonly #needs: readonly Need[];
  readonly #advice: string | undefined;
  /** Fires when the authority is lost, as opposed to the caller giving up. */
  readonly #lost = new AbortController();
  readonly #units: Units;
  readonly #outer: Units | undefined;
  readonly #id = randomUUID();
  readonly #args: Args;
  /** What an approval of this call stands for. */
  readonly #shown: JsonObject | undefined;
  readonly #inquiry: Inquiry;
  #told: ToolCall | undefined;
  #credential: CallCredential | undefined;
  #unwatch: (() => void) | undefined;
  #begun = false;

  constructor(services: Services, policy: ToolPolicy<Args, Result>, args: Args, caller: Caller) {
    const { principal, run, signal, excludeEveryone, facts } = caller;
    const { requires, filter, optionalScopes = [], whenDenied } = policy;
    this.#services = services;
    this.#policy = policy;
    this.#run = run;
    this.#needs = [requires(args)].flat().map(copyOf);
    if (this.#needs.length === 0) {
      throw new RefusedError('invalid_request', 'requires: gave no requirement, so nothing allows the call');
    }
    if (this.#needs.some(isSearch) !== (filter !== undefined)) {
      throw new RefusedError(
        'invalid_option',
        'filter: goes with a requirement on NO_RESOURCE, and each needs the other',
      );
    }
    const verbs = [...new Set([...this.#needs.map(({ verb }) => verb), ...optionalScopes])];
    this.#party = run ? partyOf(run, verbs) : { principal, excludeEveryone, facts };
    this.#units = new Units(this.#needs);
    this.#outer = outers.get(caller);
    this.#advice = typeof whenDenied === 'function' ? whenDenied(args) : whenDenied;
    this.signal = AbortSignal.any([this.#lost.signal, run?.signal ?? [], signal ?? []].flat());
    this.#args = args;
    this.#shown = run && this.#show();
    this.#inquiry = new Inquiry(services.approvals, run, this.signal);
  }

  async neededApproval(): Promise<NeededApproval | undefined> {
    await this.#prepare();
    const verdict = await this.#ask('look');
    const approval = verdict.allowed ? verdict.approval : verdict.denial.approval;
    const refused = approval?.denied ? 'denied' : 'pending';
    return approval && { id: approval.id, state: verdict.allowed ? 'approved' : refused };
  }

  /** Resolves only if the body may run, with what it is to be told. */
  async begin(): Promise<ToolCall> {
    const { sayso, maxUnconfirmedMs } = this.#services;
    if (this.#outer) this.#units.inheritFrom(this.#outer);
    await this.#prepare();
    const [run, party, needs, signal] = [this.#run, this.#party, this.#needs, this.signal];
    // A call with an audience is counted once it has its token, so one that gets none costs nothing.
    const looksFirst = this.#policy.audience !== undefined;
    // A look cannot take over the outer call's approval, so a nested one leaves the rules to the second check.
    const isNested = this.#units.inheritsAny;
    const verdict = await this.#judge(looksFirst ? 'look' : 'take', looksFirst && isNested);
    if (!verdict.allowed) throw this.#deny(verdict.denial);

    const { revision, feedBypassed, uncounted = false, started = false } = verdict;
    this.#unwatch = RevocationWatcher.of(sayso).watch({
      ...{ party, needs, revision, maxUnconfirmedMs },
      denied: (denial) => void this.#deny(denial),
      unconfirmed: (error) => this.#lost.abort(error),
    });
    if (run) await insideOf(run).signIn.accessToken(signal);
    this.#credential = this.#credentialAt(revision, uncounted || isNested, started);
    const scopes = (await this.#credential?.token())?.scopes ?? [];
    // As a recheck it is not audited twice. But a recheck passes the rules by, and would leave an approval unused.
    const counted = looksFirst ? await this.#judge('take', !isNested && !verdict.approval) : verdict;
    if (!counted.allowed) throw this.#deny(counted.denial);
    if (counted.approval && JSON.stringify(this.#show()) !== JSON.stringify(this.#shown))
      throw new RefusedError('invalid_request', 'arguments: were changed while the call awaited approval');

    signal.throwIfAborted();
    this.#begun = true;
    const fetch = fetchOf(this.#credential, signal);
    this.#told = {
      principal: party.principal,
      ...(party.excludeEveryone && { excludeEveryone: true }),
      ...(party.facts && { facts: structuredClone(party.facts) }),
      run,
      signal,
      scopes,
      delegation: structuredClone(party.delegation),
      fetch,
      revision,
      ...(feedBypassed && { feedBypassed }),
    };
    outers.set(this.#told, this.#units);
    return this.#told;
  }

  /** Runs the tool's own code. Once the authority is lost, whatever comes of that is withheld. */
  async step<Value>(work: () => Value | Promise<Value>): Promise<Value> {
    let value: Value;
    try {
      value = await withCredential(this.#credential, async () => work());
    } catch (error) {
      this.#lost.signal.throwIfAborted();
      throw errorWithout(this.#credential?.secrets() ?? [], error);
    }
    this.#lost.signal.throwIfAborted();
    return value;
  }

  /** What the caller gets of a result. */
  async release(given: Result): Promise<Result> {
    const result = resultWithout(this.#credential?.secrets() ?? [], given);
    const { filter } = this.#policy;
    if (!filter) return result;
    if (!Array.isArray(result))
      throw new RefusedError('invalid_request', 'execute: a search must give an array');
    let rows = result as Parameters<typeof filter>[0][];
    for (const { verb } of this.#needs.filter(isSearch)) {
      const kept = await sift(this.#services.sayso, this.#party, verb, rows, filter, { signal: this.signal });
      if (!Array.isArray(kept)) throw this.#deny(kept);
      rows = kept;
    }
    return rows as Result;
  }

  end(): void {
    if (this.#told) outers.delete(this.#told);
    this.#credential?.close();
    this.#unwatch?.();
  }

  async #prepare(): Promise<void> {
    if (!this.#run) return;
    const { task, signIn } = insideOf(this.#run);
    await task.started(this.signal);
    this.#party = { ...this.#party, facts: await signIn.currentFacts(this.signal) };
  }

  #show(): JsonObject {
    return shownArguments(this.#args, { call: this.#id, checks: this.#needs.length });
  }

  #ask(mode: 'take' | 'look', recheck = false): Promise<Verdict> {
    const partyFor = (need: Need): Party => this.#units.partyFor(this.#party, need, mode);
    const options = { signal: this.signal, recheck: recheck || undefined, argumentsOf: () => this.#shown };
    return judge(this.#services.sayso, partyFor, this.#needs, options);
  }

  async #judge(mode: 'take' | 'look', recheck: boolean): Promise<Verdict> {
    const subject = { arguments: this.#args, look: () => this.#ask('look') };
    // After any wait, the rules are asked again.
    for (let isFirst = true; ; isFirst = false) {
      const verdict = await this.#ask(mode, recheck && isFirst);
      if (verdict.allowed || verdict.denial.reason !== 'approval_required') return verdict;
      const denial = await this.#inquiry.outcomeOf(verdict.denial, subject);
      if (denial) return { allowed: false, denial };
    }
  }

  #credentialAt(revision: string, hasUnits: boolean, isStarted: boolean): CallCredential | undefined {
    const { audience } = this.#policy;
    const { tokens, approvals } = this.#services;
    const { principal, delegation } = this.#party;
    if (!audience || !tokens || !delegation || !this.#run) return undefined;
    const { signIn, task } = insideOf(this.#run);
    return new CallCredential(tokens, {
      ...{ signIn, delegation, audience, signal: this.signal },
      // A worker's token is its own, and it can always get another.
      task: isStarted && !signIn.isResumed ? task : undefined,
      required: [...new Set(this.#needs.map(({ verb }) => verb))],
      withheld: (verb) => this.#deny({ principal, verb, reason: 'provider_refused', revision }),
      reservation: hasUnits ? this.#units.reservation : undefined,
      inquire: () => {
        const inquiry = new Inquiry(approvals, this.#run, this.signal);
        return async ({ verb, approval, repeatable }) => {
          // The verb is the service's word, so the human is asked only about one that the tool declares.
          const need = this.#needs.find((each) => each.verb === verb);
          const resource = need && !isSearch(need) ? need.resource : undefined;
          const refusal = { principal, verb, resource, reason: 'approval_required', revision, approval };
          const denial = need && repeatable ? await inquiry.outcomeOf(refusal) : refusal;
          if (denial) throw this.#deny(denial);
        };
      },
    });
  }

  #deny(denial: Denial): NotEntitledError {
    const error = new NotEntitledError({ ...denial, advice: this.#advice, interrupted: this.#begun });
    this.#services.tokens?.drop(denial.principal);
    this.#lost.abort(error);
    return error;
  }
}
