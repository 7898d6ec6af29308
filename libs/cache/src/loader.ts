import { isSubjectKey, type Loaded, type RecordKey } from '#core';
import { type Entry, entryOf } from './memory.js';
import { nextTurn } from './next-turn.js';

export type Entries = ReadonlyMap<RecordKey, Entry>;

const KEYS_PER_LOAD = 1000;
/** Each may have `FEW_HOLDINGS` facts, and a load is made into records in one go. */
const SUBJECTS_PER_LOAD = 50;
const LOADS_IN_FLIGHT = 4;

export function entriesOf({ records, revision, token }: Loaded): Entries {
  const version = { revision, token };
  return new Map(Array.from(records, ([key, facts]) => [key, entryOf(key, facts, version)]));
}

interface Batch {
  readonly keys: RecordKey[];
  subjects: number;
  readonly entries: Promise<Entries>;
}

/**
 * Gathers misses into batches, and lets concurrent misses of a key share one load. Joining a load in
 * flight is safe, unlike at the barrier, since each entry says which version it is from.
 */
export class Loader {
  private readonly loading = new Map<RecordKey, Promise<Entries>>();
  private readonly queued: (() => void)[] = [];
  private open: Batch | undefined;
  private inFlight = 0;

  constructor(private readonly fetch: (keys: readonly RecordKey[]) => Promise<Entries>) {}

  /** Between them, the results hold every key. */
  load(keys: Iterable<RecordKey>): Promise<Entries[]> {
    return Promise.all(new Set(Array.from(keys, (key) => this.loading.get(key) ?? this.enlist(key))));
  }

  private enlist(key: RecordKey): Promise<Entries> {
    if (!this.open || this.open.keys.length === KEYS_PER_LOAD || this.open.subjects === SUBJECTS_PER_LOAD) {
      const keys: RecordKey[] = [];
      this.open = { keys, subjects: 0, entries: this.run(keys) };
    }
    this.open.keys.push(key);
    if (isSubjectKey(key)) this.open.subjects++;
    this.loading.set(key, this.open.entries);
    return this.open.entries;
  }

  private async run(keys: RecordKey[]): Promise<Entries> {
    await nextTurn();
    if (this.inFlight < LOADS_IN_FLIGHT) this.inFlight++;
    else await new Promise<void>((resolve) => this.queued.push(resolve));
    if (this.open?.keys === keys) this.open = undefined;
    try {
      return await this.fetch(keys);
    } finally {
      for (const key of keys) this.loading.delete(key);
      const successor = this.queued.shift();
      if (successor) successor();
      else this.inFlight--;
    }
  }
}
