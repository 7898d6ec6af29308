import {
  checkOf,
  inBatches,
  isSearch,
  type Judge,
  judgeSearch,
  metered,
  type Need,
  type Party,
  type Verdict,
  verdictOf,
} from '../authority.js';
import { type Denial, isRefusedInput, UnavailableError } from '../errors.js';
import type { Sayso } from '../sayso.js';
import { outsideTheTrace } from '../tracing.js';
import type { Change, Check, WatchMessage } from '../wire.js';
import { withCredential } from './credential.js';

export type Authority = Judge & Pick<Sayso, 'watch'> & Partial<Pick<Sayso, 'sendRunEvents'>>;

/** A call in progress. */
export interface Ward {
  readonly party: Party;
  readonly needs: readonly Need[];
  /** That of the answer that allowed it. */
  readonly revision: string;
  readonly maxUnconfirmedMs: number;
  denied(denial: Denial): void;
  unconfirmed(error: UnavailableError): void;
}

interface Watched {
  readonly ward: Ward;
  readonly deadline: NodeJS.Timeout;
  confirmedAt: number;
}

/** Bounds how late an expiry is seen, or any change while the stream is down. */
const ROUND_MS = 500;
const RECHECK_TIMEOUT_MS = 2500;

const detached = <Result>(work: () => Result): Result =>
  withCredential(undefined, () => outsideTheTrace(work));

const watchers = new WeakMap<Authority, RevocationWatcher>();

/**
 * Stops calls whose authority is gone. Only a new answer from Sayso confirms or ends a call, so the change
 * stream is never trusted: it says when to ask before the next round would.
 */
export class RevocationWatcher {
  readonly #sayso: Authority;
  readonly #watched = new Set<Watched>();
  readonly #due = new Set<Watched>();
  #rounds: NodeJS.Timeout | undefined;
  #stream: AbortController | undefined;
  /** The stream will not speak of changes up to this revision again. */
  #streamedTo = 0;
  #asking = false;
  #wasIdle = false;
  #trouble: unknown;

  private constructor(sayso: Authority) {
    this.#sayso = sayso;
  }

  /** All harnesses on one client share it, and so one stream. */
  static of(sayso: Authority): RevocationWatcher {
    const watcher = watchers.get(sayso) ?? new RevocationWatcher(sayso);
    watchers.set(sayso, watcher);
    return watcher;
  }

  /** Gives the function that ends the watch. */
  watch(ward: Ward): () => void {
    // What starts here outlives the call, and fires other runs' abort listeners.
    return detached(() => {
      const deadline = setTimeout(
        () => this.#giveUp(watched, `has not been confirmed for ${ward.maxUnconfirmedMs} ms`, this.#trouble),
        ward.maxUnconfirmedMs,
      );
      const watched: Watched = { ward, deadline, confirmedAt: Number(ward.revision) };
      this.#watched.add(watched);
      this.#wasIdle = false;
      this.#rounds ??= setInterval(() => this.#round(), ROUND_MS).unref();
      // A call that ends at once never needs a stream.
      if (!this.#stream) setImmediate(() => void this.#follow());
      else if (watched.confirmedAt < this.#streamedTo) void this.#recheck([watched]);
      return () => void this.#release(watched);
    });
  }

  #release(watched: Watched): boolean {
    clearTimeout(watched.deadline);
    this.#due.delete(watched);
    return this.#watched.delete(watched);
  }

  #giveUp(watched: Watched | undefined, problem: string, cause: unknown): void {
    if (watched && this.#release(watched))
      watched.ward.unconfirmed(
        new UnavailableError('unconfirmed', `the call's authority ${problem}`, { cause }),
      );
  }

  #round(): void {
    // An open stream keeps the process alive, so it is closed after a whole round without a call.
    if (this.#wasIdle) {
      clearInterval(this.#rounds);
      this.#rounds = undefined;
      this.#stream?.abort();
    }
    this.#wasIdle = this.#watched.size === 0;
    void this.#follow();
    void this.#recheck(this.#watched);
  }

  async #follow(): Promise<void> {
    if (this.#stream || this.#watched.size === 0) return;
    const { signal } = (this.#stream = new AbortController());
    try {
      // It begins with a heartbeat, which covers all that happened before.
      for await (const message of this.#sayso.watch({ signal })) this.#hear(message);
    } catch {
      // The next round opens another.
    } finally {
      this.#stream = undefined;
      this.#streamedTo = 0;
    }
  }

  #hear(message: WatchMessage): void {
    const revision = (this.#streamedTo = Number(message.revision));
    const mayAffect = message.type === 'change' ? reachOf(message) : () => true;
    void this.#recheck(
      [...this.#watched].filter(({ confirmedAt, ward }) => confirmedAt < revision && mayAffect(ward.party)),
    );
  }

  /** A call that falls due while its question is on the way is asked about again: that answer may be too old. */
  async #recheck(calls: Iterable<Watched>): Promise<void> {
    for (const watched of calls) this.#due.add(watched);
    if (this.#asking) return;
    this.#asking = true;
    while (this.#due.size > 0) {
      const due = [...this.#due];
      this.#due.clear();
      await this.#ask(due).catch((error: unknown) => (this.#trouble = error));
    }
    this.#asking = false;
  }

  async #ask(due: readonly Watched[]): Promise<void> {
    const options = { timeoutMs: RECHECK_TIMEOUT_MS };
    let oldest = Infinity;
    const heed = (watched: Watched | undefined, verdict: Verdict): void => {
      oldest = Math.min(oldest, Number(verdict.allowed ? verdict.revision : verdict.denial.revision));
      if (!verdict.allowed && watched && this.#release(watched)) watched.ward.denied(verdict.denial);
    };

    const askers = new Map<Check, Watched>();
    const searches: Promise<void>[] = [];
    for (const watched of due) {
      // The call may have spent the last of its budget itself.
      const party = metered(watched.ward.party, { counted: true });
      for (const need of watched.ward.needs) {
        if (!isSearch(need)) askers.set({ ...checkOf(party, need), recheck: true }, watched);
        else {
          const asking = judgeSearch(this.#sayso, party, need.verb, { ...options, recheck: true });
          searches.push(asking.then((verdict) => heed(watched, verdict)));
        }
      }
    }
    const askAbout = async (checks: Check[]): Promise<void> => {
      try {
        const { results, revision } = await this.#sayso.checkBatch(checks, options);
        checks.forEach((check, index) =>
          heed(askers.get(check), verdictOf(check, { ...results[index], revision })),
        );
      } catch (error) {
        if (!isRefusedInput(error)) throw error;
        // A check that is past a limit fails its whole batch, and must end no call but its own.
        const half = checks.length >> 1;
        if (half > 0) await Promise.all([checks.slice(0, half), checks.slice(half)].map(askAbout));
        else this.#giveUp(askers.get(checks[0] as Check), `cannot be confirmed: ${error.message}`, error);
      }
    };
    await Promise.all([...searches, ...Array.from(inBatches(askers.keys()), askAbout)]);

    this.#trouble = undefined;
    for (const watched of due.filter((each) => this.#watched.has(each))) {
      watched.confirmedAt = oldest;
      watched.deadline.refresh();
    }
  }
}

/** Any event may bear on anyone, through groups and ancestors, unless it names its principal, its run or its token. */
function reachOf({ events }: Change): (party: Party) => boolean {
  // A start in another principal's name stops the run, and a second binding ends the token in its first run.
  const named = new Set(
    events.flatMap(({ data }) =>
      data.run === undefined ? [data.principal] : [data.run, data.token ?? data.run],
    ),
  );
  // Someone who was erased is named by a pseudonym.
  const isUnknown = (id: unknown): boolean => typeof id !== 'string' || id.startsWith('erased_');
  if (named.size === 0 || [...named].some(isUnknown)) return () => true;
  return ({ principal, delegation }) =>
    [
      principal,
      delegation?.run,
      delegation?.token,
      delegation?.actor,
      ...(delegation?.priorActors ?? []),
    ].some((id) => named.has(id));
}
