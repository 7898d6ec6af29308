import { nextTurn } from '#cache';

export interface Ticket {
  readonly party: string;
  readonly onlyGives: boolean;
  readonly events: { readonly length: number };
}

const gives = ({ onlyGives }: Ticket): boolean => onlyGives;

/**
 * Writes that wait, served a group at a time. Removals go first, and parties take turns. So that nobody waits for
 * good, what only gives is passed over by no two groups in a row.
 */
export class WaitingLine<Write extends Ticket> {
  /** Until the line is empty. */
  serving: Promise<void> | undefined;
  /** Each party's removals are in the order in which they came, and so are its other writes. */
  private waiting: Write[] = [];
  /** The parties that wait, from the one that was served longest ago. */
  private readonly turns = new Set<string>();
  private hasPassedOver = false;

  /** `serve` does not reject. */
  constructor(
    private readonly limits: { readonly jobs: number; readonly events: number },
    private readonly serve: (group: Write[]) => Promise<void>,
  ) {}

  add(write: Write): void {
    this.waiting.push(write);
    this.serving ??= this.serveAll();
  }

  /** For `serve`, with those of its group that it has not got to. */
  putBack(writes: readonly Write[]): void {
    this.waiting.unshift(...writes);
  }

  private async serveAll(): Promise<void> {
    while (this.waiting.length > 0) {
      // Lets more jobs arrive, and on SQLite, where nothing else yields, lets checks run between commits.
      await nextTurn();
      const hadGivers = this.waiting.some(gives);
      const group = this.takeGroup();
      await this.serve([...group]);
      this.noteServed(group, hadGivers);
    }
    this.serving = undefined;
  }

  private takeGroup(): Write[] {
    const [removals, givers] = [this.inTurn(false), this.inTurn(true)];
    const chosen = new Set<Write>();
    let events = 0;
    const take = (write: Write): boolean => {
      const fits = chosen.size < this.limits.jobs && events + write.events.length <= this.limits.events;
      if (!fits && chosen.size > 0) return false;
      events += write.events.length;
      chosen.add(write);
      return true;
    };
    const due = this.hasPassedOver ? givers.splice(0, 1) : [];
    for (const writes of [due, removals, givers]) writes.every(take);

    this.waiting = this.waiting.filter((write) => !chosen.has(write));
    return [...chosen];
  }

  private noteServed(group: readonly Write[], hadGivers: boolean): void {
    const [waiting, parties] = [new Set(this.waiting), new Set(this.waiting.map(({ party }) => party))];
    const served = group.filter((write) => !waiting.has(write));
    this.hasPassedOver = hadGivers && !served.some(gives);
    for (const party of this.turns) if (!parties.has(party)) this.turns.delete(party);
    for (const { party } of served) {
      this.turns.delete(party);
      this.turns.add(party);
    }
  }

  /** Each party's first, then each party's second, and so on. A party that has had no turn lately leads. */
  private inTurn(onlyGives: boolean): Write[] {
    const order = new Map(Array.from(this.turns, (party, index) => [party, index]));
    const counts = new Map<string, number>();
    const ranked = this.waiting.flatMap((write) => {
      if (write.onlyGives !== onlyGives) return [];
      const round = counts.get(write.party) ?? 0;
      counts.set(write.party, round + 1);
      return { write, round, turn: order.get(write.party) ?? -1 };
    });
    return ranked.sort((a, b) => a.round - b.round || a.turn - b.turn).map(({ write }) => write);
  }
}
