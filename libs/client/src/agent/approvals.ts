import { setTimeout as sleep } from 'node:timers/promises';
import type { Verdict } from '../authority.js';
import { untilAborted } from '../deadline.js';
import type { Denial } from '../errors.js';
import type { Account } from '../wire.js';
import { withCredential } from './credential.js';
import { insideOf, type Run } from './run.js';

export interface ApprovalRequest extends Readonly<Account> {
  /** For `getApproval` and `settleApproval`. It is the same each time that this call is made, until it is settled. */
  readonly id: string | undefined;
  /** Undefined if it is not known. */
  readonly resource: string | undefined;
  /** The tool's. Undefined if it was a service that refused: `getApproval` then has those that it named. */
  readonly arguments: unknown;
  /** The rule that asks for approval. Undefined for a budget that is used up, or a service's refusal. */
  readonly cause: string | undefined;
  /** Its signal says when to stop asking. */
  readonly run: Run;
}

/** Resolves to true once the human has approved, or has been told. That only makes the harness ask Sayso again. */
export type AskHuman = (request: ApprovalRequest) => boolean | Promise<boolean>;

export type Refusal = Pick<Denial, 'verb' | 'resource' | 'detail' | 'approval'>;

/** The call that was refused. */
export interface Subject {
  readonly arguments?: unknown;
  /** What Sayso would say of it now. */
  readonly look?: () => Promise<Verdict>;
}

interface Reply {
  readonly id: string | undefined;
  readonly isYes: boolean;
  readonly isDenied: boolean;
  /** The human settled the one call that they were shown, and said nothing of its budget. */
  readonly isAboutOneCall: boolean;
}

/** A service could name a new request in each refusal, to a hook that says yes to all. */
const MAX_QUESTIONS = 100;
/** Each look is an entry in the audit log, so they grow rarer as the wait goes on. */
const [SHORTEST_PAUSE_MS, LONGEST_PAUSE_MS] = [250, 15_000];

/** Puts one question to the human for all of a run's calls that are the same, or wait on the same budget. */
export class Approvals {
  readonly #open = new Map<string, Promise<Reply>>();

  constructor(
    readonly askHuman: AskHuman | undefined,
    readonly waitMs: number,
  ) {}

  async ask(run: Run, refusal: Refusal, subject: Subject): Promise<Reply> {
    const [{ principal }, { budgetOf: actor }] = [run, insideOf(run)];
    const { verb, resource, detail: cause, approval: { id } = { id: undefined } } = refusal;
    const mayBeABudget = cause === undefined && subject.look !== undefined;
    const key = JSON.stringify([principal, actor, run.id, verb, mayBeABudget ? null : id]);
    const asking = async (): Promise<Reply> => {
      const request = { id, principal, actor, verb, resource, arguments: subject.arguments, cause, run };
      const isYes = Boolean(await this.askHuman?.(request));
      const seen = isYes && !mayBeABudget ? undefined : await subject.look?.().catch(() => undefined);
      const approval = seen?.allowed === false ? seen.denial.approval : seen?.approval;
      const isDenied = approval?.denied === true;
      // With a wait, a yes may mean only that the human has been told of this call.
      const isSettled = isDenied || (approval !== undefined && (seen?.allowed === true || this.waitMs > 0));
      return { id, isYes, isDenied, isAboutOneCall: isSettled };
    };
    // The hook is the application's code, and has no business with a tool's credential.
    const reply =
      this.#open.get(key) ?? withCredential(undefined, asking).finally(() => this.#open.delete(key));
    this.#open.set(key, reply);
    return reply;
  }
}

/** One call's wait for a person. */
export class Inquiry {
  readonly #approvals: Approvals;
  readonly #run: Run | undefined;
  readonly #signal: AbortSignal;
  readonly #asked = new Set<string>();
  #since: number | undefined;

  /** `signal` ends this call's wait, and not the question. */
  constructor(approvals: Approvals, run: Run | undefined, signal: AbortSignal) {
    this.#approvals = approvals;
    this.#run = run;
    this.#signal = signal;
  }

  /** Gives the refusal as it then stands, or undefined when it is time to try again. */
  async outcomeOf<Given extends Refusal>(refusal: Given, subject: Subject = {}): Promise<Given | undefined> {
    const [{ askHuman, waitMs }, run, signal] = [this.#approvals, this.#run, this.#signal];
    const { approval, verb } = refusal;
    if (!run || approval?.denied) return refusal;
    signal.throwIfAborted();

    const question = approval?.id ?? verb;
    if (askHuman && !this.#asked.has(question) && this.#asked.size < MAX_QUESTIONS) {
      const reply = await untilAborted(this.#approvals.ask(run, refusal, subject), signal);
      if (reply.isAboutOneCall && reply.id !== approval?.id) return undefined;
      this.#asked.add(question);
      if (reply.isDenied && approval) return { ...refusal, approval: { ...approval, denied: true } };
      return reply.isYes ? undefined : refusal;
    }

    const waited = performance.now() - (this.#since ??= performance.now());
    if (!approval || waited >= waitMs) return refusal;
    const pause = Math.min(Math.max(waited / 4, SHORTEST_PAUSE_MS), LONGEST_PAUSE_MS, waitMs - waited);
    await sleep(pause, undefined, { signal }).catch(() => signal.throwIfAborted());
    return undefined;
  }
}
