import { isSearch, judge, type Need, type Party, sift, strayFieldIn, type Verdict } from '../authority.js';
import { type Denial, NotEntitledError, RefusedError } from '../errors.js';
import { toJson } from '../json.js';
import type { Approvals } from './approvals.js';
import { CallCredential } from './call-credential.js';
import { fetchOf, withCredential } from './credential.js';
import { type Authority, RevocationWatcher } from './revocation-watcher.js';
import { type Caller, insideOf, partyOf, type Run } from './run.js';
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
  if (isSearch(need)) return need;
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
  readonly #party: Party;
  readonly #needs: readonly Need[];
  readonly #advice: string | undefined;
  /** Fires when the authority is lost, as opposed to the caller giving up. */
  readonly #lost = new AbortController();
  readonly #units: Units;
  readonly #outer: Units | undefined;
  /** The verbs that the human has been asked about before the call began. */
  readonly #askedFor = new Set<string>();
  #told: ToolCall | undefined;
  #credential: CallCredential | undefined;
  #unwatch: (() => void) | undefined;
  #begun = false;

  constructor(services: Services, policy: ToolPolicy<Args, Result>, args: Args, caller: Caller) {
    const { principal, run, signal, excludeEveryone } = caller;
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
    this.#party = run ? partyOf(run, verbs) : { principal, excludeEveryone };
    this.#units = new Units(this.#needs);
    this.#outer = outers.get(caller);
    this.#advice = typeof whenDenied === 'function' ? whenDenied(args) : whenDenied;
    this.signal = AbortSignal.any([this.#lost.signal, run?.signal ?? [], signal ?? []].flat());
  }

  /** Resolves only if the body may run, with what it is to be told. */
  async begin(): Promise<ToolCall> {
    const { sayso, maxUnconfirmedMs } = this.#services;
    const [run, party, needs, signal] = [this.#run, this.#party, this.#needs, this.signal];
    if (this.#outer) this.#units.inheritFrom(this.#outer);
    // A call with an audience is counted once it has its token, so one that gets none costs nothing.
    const verdict = await this.#judge(this.#policy.audience ? 'look' : 'take');
    if (!verdict.allowed) throw this.#deny(verdict.denial);

    const { revision, feedBypassed, uncounted = false } = verdict;
    this.#unwatch = RevocationWatcher.of(sayso).watch({
      ...{ party, needs, revision, maxUnconfirmedMs },
      denied: (denial) => void this.#deny(denial),
      unconfirmed: (error) => this.#lost.abort(error),
    });
    if (run) await insideOf(run).signIn.accessToken(signal);
    this.#credential = this.#credentialAt(revision, uncounted || this.#units.inheritsAny);
    const scopes = (await this.#credential?.token())?.scopes ?? [];
    const counted = uncounted ? await this.#judge('take', true) : verdict;
    if (!counted.allowed) throw this.#deny(counted.denial);

    signal.throwIfAborted();
    this.#begun = true;
    const fetch = fetchOf(this.#credential, signal);
    this.#told = {
      principal: party.principal,
      ...(party.excludeEveryone && { excludeEveryone: true }),
      run,
      signal,
      scopes,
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

  async #judge(mode: 'take' | 'look', recheck?: true): Promise<Verdict> {
    const partyFor = (need: Need): Party => this.#units.partyFor(this.#party, need, mode);
    const options = { signal: this.signal, recheck };
    const ask = (): Promise<Verdict> => judge(this.#services.sayso, partyFor, this.#needs, options);
    for (;;) {
      const verdict = await ask();
      if (verdict.allowed || verdict.denial.reason !== 'approval_required') return verdict;
      const { verb, resource } = verdict.denial;
      if (this.#askedFor.has(verb) || !(await this.#isApproved(verb, resource))) return verdict;
      this.#askedFor.add(verb);
    }
  }

  async #isApproved(verb: string, resource: string | undefined): Promise<boolean> {
    return this.#run !== undefined && this.#services.approvals.ask(this.#run, verb, resource, this.signal);
  }

  #credentialAt(revision: string, hasUnits: boolean): CallCredential | undefined {
    const { audience } = this.#policy;
    const { tokens } = this.#services;
    const { principal, delegation } = this.#party;
    if (!audience || !tokens || !delegation || !this.#run) return undefined;
    return new CallCredential(tokens, {
      ...{ signIn: insideOf(this.#run).signIn, delegation, audience, signal: this.signal },
      required: [...new Set(this.#needs.map(({ verb }) => verb))],
      withheld: (verb) => this.#deny({ principal, verb, reason: 'provider_refused', revision }),
      reservation: hasUnits ? this.#units.reservation : undefined,
      overBudget: async (named, canRepeat) => {
        // The verb is the service's word, so the human is asked only about one that the tool declares.
        const need = this.#needs.find(({ verb }) => verb === named);
        const resource = need && !isSearch(need) ? need.resource : undefined;
        if (need && canRepeat && (await this.#isApproved(named, resource))) return;
        throw this.#deny({ principal, verb: named, resource, reason: 'approval_required', revision });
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
