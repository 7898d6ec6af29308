import { type AnyRecord, type BareFact, buildRecord, type RecordKey, type Version } from '#core';
import { LRUCache } from 'lru-cache';

/** A record, and the version that it was read at. */
export interface Entry {
  readonly record: AnyRecord;
  readonly version: Version;
  /** An estimate of the heap that it takes. */
  readonly bytes: number;
}

const BYTES_PER_RECORD = 300;
const BYTES_PER_FACT = 200;

export function entryOf(key: RecordKey, facts: readonly BareFact[], version: Version): Entry {
  const bytes = facts.reduce(
    (sum, { target, qualifier, value }) =>
      sum + BYTES_PER_FACT + target.length + qualifier.length + (value?.length ?? 0),
    BYTES_PER_RECORD + key.length,
  );
  return { record: buildRecord(key, facts), version, bytes };
}

/** Every check needs these, whatever the size of the cache. */
export function isPinned(key: RecordKey): boolean {
  return key === 'policy' || key === 'keyring' || key === 'relations';
}

/** The records in this process, least recently used out first. */
export class Memory {
  private readonly pinned = new Map<RecordKey, AnyRecord>();
  private readonly others: LRUCache<RecordKey, AnyRecord>;

  constructor(maxBytes: number) {
    this.others = new LRUCache({ maxSize: maxBytes });
  }

  get records(): number {
    return this.others.size;
  }

  get bytes(): number {
    return this.others.calculatedSize;
  }

  get(key: RecordKey): AnyRecord | undefined {
    return isPinned(key) ? this.pinned.get(key) : this.others.get(key);
  }

  has(key: RecordKey): boolean {
    return this.others.has(key) || this.pinned.has(key);
  }

  set(key: RecordKey, { record, bytes }: Entry): void {
    if (isPinned(key)) this.pinned.set(key, record);
    else this.others.set(key, record, { size: bytes });
  }

  delete(key: RecordKey): void {
    if (!this.others.delete(key)) this.pinned.delete(key);
  }

  clear(): void {
    this.pinned.clear();
    this.others.clear();
  }
}
