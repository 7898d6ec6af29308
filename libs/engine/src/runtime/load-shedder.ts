import { SaysoError } from '#api';

/** Refuses work at once while too much is in progress. A queue would only make every caller wait longer. */
export class LoadShedder {
  private load = 0;

  constructor(
    private readonly limit: number,
    private readonly refusal: string,
    private readonly onShed?: () => void,
  ) {}

  get inProgress(): number {
    return this.load;
  }

  /** `leave` has to follow, with the same weight. */
  enter(weight = 1): void {
    if (this.load >= this.limit) {
      this.onShed?.();
      throw new SaysoError('overloaded', this.refusal);
    }
    this.load += weight;
  }

  leave(weight = 1): void {
    this.load -= weight;
  }

  async run<Result>(work: () => Promise<Result>, weight = 1): Promise<Result> {
    this.enter(weight);
    try {
      return await work();
    } finally {
      this.leave(weight);
    }
  }
}
