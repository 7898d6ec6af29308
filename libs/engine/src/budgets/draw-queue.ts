import { FairQueue } from '../runtime/fair-queue.js';
import { accountIdOf } from './balance.js';
import type { Draw } from './draw.js';
import { Ledger } from './ledger.js';
import type { Answer, Drawing } from './plan.js';

interface Waiting {
  readonly draws: readonly Draw[];
  readonly drawing: Drawing;
  readonly key: string;
  readonly resolve: (answers: Answer[]) => void;
  readonly reject: (error: unknown) => void;
}

const TRANSACTIONS = 4;
const DRAWS_PER_GROUP = 100;

/** Its draws do not bear on each other, so others can go with them. */
const isPlain = ({ drawing }: Waiting): boolean => !drawing.allOrNothing && drawing.ending === undefined;

/**
 * Draws on one account would each hold a connection while they wait for its lock. So they wait here, and those that
 * waited together share a transaction. It only saves time: the ledger's lock is what counts.
 */
export class DrawQueue {
  /** By the account of their first draw. */
  private readonly queues = new Map<string, Waiting[]>();
  private readonly transactions = new FairQueue(TRANSACTIONS, 'too many checks of this key wait for budgets');

  constructor(private readonly ledger: Ledger) {}

  /** As `Ledger.draw`, for at least one. */
  draw(draws: readonly Draw[], drawing: Drawing, key: string): Promise<Answer[]> {
    const account = accountIdOf(draws[0] as Draw);
    return new Promise((resolve, reject) => {
      const waiting = { draws, drawing, key, resolve, reject };
      if (!this.queues.get(account)?.push(waiting)) void this.drain(account, [waiting]);
    });
  }

  private async drain(account: string, queue: Waiting[]): Promise<void> {
    this.queues.set(account, queue);
    for (let first = queue.shift(); first; first = queue.shift()) {
      const { drawing, key } = first;
      const group = [first, ...(isPlain(first) ? takeAlike(queue, first) : [])];
      const draws = group.flatMap((each) => each.draws);
      try {
        const answers = await this.transactions.run(key, () => this.ledger.draw(draws, drawing, key));
        for (const each of group) each.resolve(answers.splice(0, each.draws.length));
      } catch (error) {
        // The rest would meet the same outage, one after another.
        for (const { reject } of [...group, ...queue.splice(0)]) reject(error);
      }
    }
    this.queues.delete(account);
  }
}

function takeAlike(queue: Waiting[], { key, draws }: Waiting): Waiting[] {
  let room = DRAWS_PER_GROUP - draws.length;
  const end = queue.findIndex(
    (next) => next.key !== key || !isPlain(next) || (room -= next.draws.length) < 0,
  );
  return queue.splice(0, end === -1 ? Infinity : end);
}
