import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';

/** Resolves after `milliseconds`, or as soon as the signal aborts. */
export function pause(milliseconds: number, signal?: AbortSignal): Promise<void> {
  return sleep(milliseconds, undefined, { signal }).catch(() => undefined);
}

/** Settles as `work` does, or resolves with `otherwise` if that takes longer than `milliseconds`. */
export async function within<Result, Otherwise>(
  milliseconds: number,
  work: Promise<Result>,
  otherwise: Otherwise,
): Promise<Result | Otherwise> {
  let timer: NodeJS.Timeout | undefined;
  const overdue = new Promise<Otherwise>(
    (resolve) => (timer = setTimeout(resolve, Math.max(milliseconds, 1), otherwise)),
  );
  try {
    return await Promise.race([work, overdue]);
  } finally {
    clearTimeout(timer);
  }
}

/** Tells streams and background work that the node is stopping. */
export class Lifetime {
  private readonly controller = new AbortController();
  private readonly loops: Promise<void>[] = [];

  constructor() {
    setMaxListeners(0, this.controller.signal);
  }

  get signal(): AbortSignal {
    return this.controller.signal;
  }

  /** Starts `task` every `intervalMs`, or as soon as the last run ends, until the node stops. It must not reject. */
  repeat(intervalMs: number, task: () => unknown): void {
    const loop = async (): Promise<void> => {
      while (!this.signal.aborted) await Promise.all([task(), pause(intervalMs, this.signal)]);
    };
    this.loops.push(loop());
  }

  async end(): Promise<void> {
    this.controller.abort();
    await Promise.all(this.loops);
  }
}
