import type { CheckAnswer } from '#api';
import type { Account, ApiKey, Decision } from '#core';
import { LoadShedder } from '../runtime/load-shedder.js';
import type { Runtime } from '../runtime/runtime.js';
import type { Draw, Tentative } from './draw.js';
import { DrawQueue } from './draw-queue.js';
import { Ledger } from './ledger.js';
import type { Answer, Drawing } from './plan.js';

export type Settled = Decision & Pick<CheckAnswer, 'uncounted' | 'started' | 'approval'>;

const MAX_IN_PROGRESS = 2000;

/** The last step of a check on a verb that has a budget, or needs approval. No other check comes here. */
export class Budgets {
  private readonly shedder: LoadShedder;
  private readonly queue: DrawQueue;

  constructor(
    private readonly ledger: Ledger,
    { countShed }: Runtime,
  ) {
    this.queue = new DrawQueue(ledger);
    this.shedder = new LoadShedder(
      MAX_IN_PROGRESS,
      'too many checks are waiting for a budget on this node',
      countShed,
    );
  }

  /** With `allOrNothing`, one denial leaves every unit unspent, and asks nobody. */
  async settle(
    caller: Pick<ApiKey, 'id'>,
    decisions: readonly Tentative[],
    drawing: Drawing = {},
  ): Promise<Settled[]> {
    const isVoid = drawing.allOrNothing && decisions.some(({ allowed, draw }) => !allowed && !draw);
    const draws = decisions.flatMap(({ draw }) => draw ?? []);
    const settling = (): Promise<Answer[]> =>
      isVoid ? this.ledger.peek(draws) : this.queue.draw(draws, drawing, caller.id);
    const answers = (await this.shedder.run(settling, draws.length, caller.id)).values();
    return decisions.map((decision): Settled => {
      const { draw, started } = decision;
      if (!draw) return decision;
      const { granted, approval } = answers.next().value ?? {};
      if (!granted) return { allowed: false, reason: 'approval_required', message: draw.cause, approval };
      const isUncounted = isVoid || (draw.spend == null && (!approval || draw.look));
      return { allowed: true, reason: 'granted', uncounted: isUncounted || undefined, started, approval };
    });
  }

  /** What a draw would get. It spends nothing, and asks nobody. */
  async peek(draw: Draw): Promise<Answer> {
    return (await this.ledger.peek([draw]))[0] as Answer;
  }

  /** Those of the accounts that have nothing left. It spends nothing. */
  async usedUpAmong(accounts: readonly Account[]): Promise<Account[]> {
    const remaining = await this.ledger.remaining(accounts);
    return accounts.filter((_, index) => remaining[index] === 0);
  }
}
