import type { Log } from './log.js';

/** Logs a problem when it begins or changes and when it ends, not each time that it is met. */
export class Trouble {
  private current: string | undefined;

  constructor(
    private readonly log: Log,
    private readonly messages: { readonly began: string; readonly ended: string },
  ) {}

  get problem(): string | undefined {
    return this.current;
  }

  set(problem: string | undefined): void {
    // Offsets and ports change from one try to the next, while the trouble stays the same.
    const isNews = problem?.replace(/\d+/g, '') !== this.current?.replace(/\d+/g, '');
    this.current = problem;
    if (!isNews) return;
    if (problem === undefined) this.log.info(this.messages.ended);
    else this.log.warn({ problem }, this.messages.began);
  }
}
