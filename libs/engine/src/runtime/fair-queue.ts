import { SaysoError } from '#api';

interface Party {
  running: number;
  readonly waiting: Set<() => void>;
}

const LONGEST_WAIT_MS = 10_000;

/**
 * Shares a few slots, such as connections, between parties. No party gets the last one, and a slot that comes free
 * goes to the party that has the fewest.
 */
export class FairQueue {
  private readonly parties = new Map<string, Party>();
  private running = 0;

  constructor(
    private readonly slots: number,
    private readonly refusal: string,
  ) {}

  async run<Result>(name: string, work: () => Promise<Result>): Promise<Result> {
    const party = this.parties.get(name) ?? { running: 0, waiting: new Set() };
    this.parties.set(name, party);
    try {
      if (this.hasRoomFor(party)) this.take(party);
      else await this.wait(party);
      try {
        return await work();
      } finally {
        this.release(name, party);
      }
    } finally {
      if (party.running + party.waiting.size === 0 && this.parties.get(name) === party)
        this.parties.delete(name);
    }
  }

  private hasRoomFor({ running }: Party): boolean {
    return this.running < this.slots && running < this.slots - 1;
  }

  private take(party: Party): void {
    party.running++;
    this.running++;
  }

  private wait(party: Party): Promise<void> {
    return new Promise((resolve, reject) => {
      const start = (): void => {
        clearTimeout(timer);
        party.waiting.delete(start);
        this.take(party);
        resolve();
      };
      const timer = setTimeout(() => {
        party.waiting.delete(start);
        reject(new SaysoError('overloaded', this.refusal));
      }, LONGEST_WAIT_MS);
      party.waiting.add(start);
    });
  }

  private release(name: string, party: Party): void {
    party.running--;
    this.running--;
    // Among equals, it goes last.
    this.parties.delete(name);
    this.parties.set(name, party);
    let next: Party | undefined;
    for (const each of this.parties.values())
      if (each.waiting.size > 0 && each.running < (next?.running ?? this.slots - 1)) next = each;
    next?.waiting.values().next().value?.();
  }
}
