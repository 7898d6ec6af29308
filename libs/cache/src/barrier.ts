import { nextTurn } from './next-turn.js';

/** So that a steady trickle of callers cannot put a probe off. */
const MAX_GATHERING_TURNS = 3;

/**
 * Shares a probe among callers without ever giving one an answer that was sought before it asked.
 *
 * One probe is in flight at a time, and all who arrive meanwhile share the next. Joining the one in
 * flight would be quicker, and wrong: it may have looked just before a write that the caller knows of.
 */
export class Barrier<Result> {
  private next: Promise<Result> | undefined;
  private inFlight: Promise<unknown> = Promise.resolve();
  private waiting = 0;

  constructor(private readonly probe: () => Promise<Result>) {}

  /** Resolves or rejects as a probe that started after this call does. */
  pass(): Promise<Result> {
    this.waiting++;
    return (this.next ??= this.launch());
  }

  private async launch(): Promise<Result> {
    await this.inFlight;
    await this.gather();
    this.next = undefined;
    this.waiting = 0;
    const probe = this.probe();
    this.inFlight = probe.catch(() => undefined);
    return probe;
  }

  /** Requests that are already at the door share the probe. No timer waits for more: a lone caller takes one turn. */
  private async gather(): Promise<void> {
    for (let turn = 0; turn < MAX_GATHERING_TURNS; turn++) {
      const before = this.waiting;
      await nextTurn();
      if (this.waiting === before) return;
    }
  }
}
