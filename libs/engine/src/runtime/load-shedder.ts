import { SaysoError } from '#api';

/**
 * Refuses work at once while too much is in progress. A queue would only make every caller wait longer.
 *
 * One party may take all the room. Another still gets in up to an equal share, so the load can reach twice the limit.
 */
export class LoadShedder {
  private readonly loads = new Map<string, number>();
  private load = 0;

  constructor(
    private readonly limit: number,
    private readonly refusal: string,
    private readonly onShed?: () => void,
  ) {}

  get inProgress(): number {
    return this.load;
  }

  /** `leave` has to follow, with the same weight and party. */
  enter(weight = 1, party = ''): void {
    const { limit, load, loads } = this;
    const own = loads.get(party) ?? 0;
    const isOverShare = own > 0 && load + weight > limit && own + weight > limit / loads.size;
    if (isOverShare || load >= 2 * limit) {
      this.onShed?.();
      throw new SaysoError('overloaded', this.refusal);
    }
    this.load += weight;
    loads.set(party, own + weight);
  }

  leave(weight = 1, party = ''): void {
    const own = (this.loads.get(party) ?? 0) - weight;
    if (own > 0) this.loads.set(party, own);
    else this.loads.delete(party);
    this.load -= weight;
  }

  async run<Result>(work: () => Promise<Result>, weight = 1, party = ''): Promise<Result> {
    this.enter(weight, party);
    try {
      return await work();
    } finally {
      this.leave(weight, party);
    }
  }
}
