import { LIMITS, SaysoError } from '#api';
import { nextTurn } from '#cache';
import type { Event } from '#core';
import type { Clock } from '../ports/clock.js';
import type { WriteSession } from '../ports/sessions.js';
import { LoadShedder } from '../runtime/load-shedder.js';
import { Transaction } from './transaction.js';
import type { Witness } from './witness.js';

/** Throwing a SaysoError refuses this job alone. Anything else fails the transaction. */
export type Job<Result> = (transaction: Transaction) => Promise<Result>;

export interface Committed<Result> {
  readonly result: Result;
  readonly revision: number;
}

interface Waiting {
  readonly job: Job<unknown>;
  readonly events: readonly Event[];
  readonly resolve: (committed: Committed<unknown>) => void;
  readonly reject: (error: unknown) => void;
}

const MAX_WAITING_JOBS = 2000;
const MAX_WAITING_EVENTS = 20 * LIMITS.eventsPerRequest;
const MAX_JOBS_PER_COMMIT = 100;
const TOO_MANY = 'too many writes are waiting; nothing was applied';

/** Writes are serial anyway, so those that wait together share a transaction and its sync to disk. */
export class WriteQueue {
  private readonly waiting: Waiting[] = [];
  private readonly jobs = new LoadShedder(MAX_WAITING_JOBS, TOO_MANY);
  private readonly events = new LoadShedder(MAX_WAITING_EVENTS, TOO_MANY);
  private draining: Promise<void> | undefined;

  constructor(
    private readonly writing: <Result>(work: (session: WriteSession) => Promise<Result>) => Promise<Result>,
    private readonly witness: Witness,
    private readonly clock: Clock,
  ) {}

  submit<Result>(job: Job<Result>, events: readonly Event[]): Promise<Committed<Result>> {
    const wait = (): Promise<Committed<Result>> =>
      new Promise((resolve, reject) => {
        this.waiting.push({ job, events, resolve: resolve as Waiting['resolve'], reject });
        this.draining ??= this.drain();
      });
    return this.jobs.run(() => this.events.run(wait, events.length));
  }

  async idle(): Promise<void> {
    await this.draining;
  }

  private async drain(): Promise<void> {
    while (this.waiting.length > 0) {
      // Lets more jobs arrive, and on SQLite, where nothing else yields, lets checks run between commits.
      await nextTurn();
      const group = this.takeGroup();
      await this.commit(group).catch((error: unknown) => {
        for (const { reject } of group) reject(error);
      });
    }
    this.draining = undefined;
  }

  private takeGroup(): Waiting[] {
    let size = 0;
    const end = this.waiting.findIndex(({ events }, index) => {
      size += events.length;
      return index === MAX_JOBS_PER_COMMIT || (index > 0 && size > LIMITS.eventsPerRequest);
    });
    return this.waiting.splice(0, end === -1 ? Infinity : end);
  }

  private async commit(group: readonly Waiting[]): Promise<void> {
    // Nobody hears before the commit: even a refusal may rest on a job that came before it here.
    const answers: ((revision: number) => void)[] = [];
    const { revision, commit } = await this.writing(async (session) => {
      const transaction = new Transaction(session, this.clock);
      if (group.length > 1) await transaction.prefetch(group.flatMap(({ events }) => events));
      for (const { job, resolve, reject } of group) {
        try {
          const result = await transaction.allOrNothing(() => job(transaction));
          answers.push((revision) => resolve({ result, revision }));
        } catch (error) {
          if (!(error instanceof SaysoError)) throw error;
          answers.push(() => reject(error));
        }
      }
      return {
        revision: await transaction.flush((commit) => session.save(commit)),
        commit: transaction.commit,
      };
    });
    if (commit) this.witness.acknowledge(commit);
    for (const answer of answers) answer(revision);
  }
}
