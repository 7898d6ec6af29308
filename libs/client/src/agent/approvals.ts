import { untilAborted } from '../deadline.js';
import type { Account } from '../wire.js';
import { withCredential } from './credential.js';
import { insideOf, type Run } from './run.js';

export interface ApprovalRequest extends Readonly<Account> {
  /** Of the first call that was refused, if it is known. */
  readonly resource: string | undefined;
  /** Its signal says when to stop asking. */
  readonly run: Run;
}

/** Resolves to true once the human has approved. That only makes the harness ask Sayso again. */
export type AskHuman = (request: ApprovalRequest) => boolean | Promise<boolean>;

/** Puts one question to the human for all of a run's calls that wait on the same budget. */
export class Approvals {
  readonly #askHuman: AskHuman | undefined;
  readonly #open = new Map<string, Promise<boolean>>();

  constructor(askHuman: AskHuman | undefined) {
    this.#askHuman = askHuman;
  }

  /** `signal` ends this call's wait, and not the question. */
  async ask(run: Run, verb: string, resource: string | undefined, signal: AbortSignal): Promise<boolean> {
    const askHuman = this.#askHuman;
    if (!askHuman) return false;
    signal.throwIfAborted();
    const [{ principal }, { budgetOf: actor }] = [run, insideOf(run)];
    const key = JSON.stringify([principal, actor, run.id, verb]);
    // The hook is the application's code, and has no business with a tool's credential.
    const answer =
      this.#open.get(key) ??
      withCredential(undefined, async () => askHuman({ principal, actor, verb, resource, run })).finally(() =>
        this.#open.delete(key),
      );
    this.#open.set(key, answer);
    return untilAborted(answer, signal);
  }
}
