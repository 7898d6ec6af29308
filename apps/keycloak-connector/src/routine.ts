import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '#api';
import { type Log, Trouble } from '#log';

const FIRST_RETRY_MS = 500;

export interface Schedule {
  /** Completes "cannot ..." in the log. */
  readonly purpose: string;
  readonly everyMs: number;
  readonly longestRetryMs: number;
}

/** Work that is done at once and then over and over, through any failure. */
export class Routine {
  private readonly trouble: Trouble;
  private pause = new AbortController();

  constructor(
    log: Log,
    private readonly schedule: Schedule,
  ) {
    const { purpose } = schedule;
    this.trouble = new Trouble(log, { began: `cannot ${purpose}`, ended: `can ${purpose} again` });
  }

  /** Skips the current pause, or else the next. */
  hasten(): void {
    this.pause.abort();
  }

  async run(work: () => Promise<void>): Promise<never> {
    const { everyMs, longestRetryMs } = this.schedule;
    for (let failures = 0; ;) {
      this.pause = new AbortController();
      try {
        await work();
        failures = 0;
        this.trouble.set(undefined);
      } catch (error) {
        failures++;
        // Only the message: an error may carry the request, with its credentials.
        this.trouble.set(messageOf(error));
      }
      const retryMs = Math.min(FIRST_RETRY_MS * 2 ** (failures - 1), longestRetryMs);
      await sleep(failures > 0 ? retryMs : everyMs, undefined, this.pause).catch(() => undefined);
    }
  }
}
