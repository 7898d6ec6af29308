import { messageOf } from '#api';
import type { Runtime } from '../runtime/runtime.js';
import type { Store } from '../store/store.js';

/** A use may pass two of these, a worker's and its node's, and is still on record to within a minute. */
const INTERVAL_MS = 30_000;

/** Passes on a key's first use, and after that one in each interval. */
export function throttled(report: (id: string) => void): (id: string, now: number) => void {
  const dueAt = new Map<string, number>();
  return (id, now) => {
    if (now < (dueAt.get(id) ?? -Infinity)) return;
    dueAt.set(id, now + INTERVAL_MS);
    report(id);
  };
}

/** When each key was last used. It is kept beside the facts, so it makes no revision, and no request waits for it. */
export class KeyUses {
  private readonly unsaved = new Map<string, number>();
  private saving = Promise.resolve();

  constructor(
    private readonly store: Pick<Store, 'keyUses' | 'saveKeyUses'>,
    private readonly runtime: Pick<Runtime, 'clock' | 'log'>,
  ) {}

  readonly note = throttled((id) => {
    this.unsaved.set(id, this.runtime.clock.now());
    void this.flush();
  });

  /** In milliseconds, by the key's id. */
  async all(): Promise<ReadonlyMap<string, number>> {
    await this.flush();
    return this.store.keyUses();
  }

  /** It never rejects. What could not be saved goes with the next use. */
  flush(): Promise<void> {
    return (this.saving = this.saving.then(() => this.save()));
  }

  private async save(): Promise<void> {
    const uses = new Map(this.unsaved);
    if (uses.size === 0) return;
    try {
      await this.store.saveKeyUses(uses);
      for (const [id, at] of uses) if (this.unsaved.get(id) === at) this.unsaved.delete(id);
    } catch (error) {
      this.runtime.log.warn({ problem: messageOf(error) }, 'could not record when keys were last used');
    }
  }
}
