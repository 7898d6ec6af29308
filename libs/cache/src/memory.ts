import { LRUCache } from 'lru-cache';
import {
  type AnyRecord,
  type BareFact,
  buildRecord,
  hasSlots,
  interned,
  isSlotKey,
  type RecordKey,
  type SlotKey,
  slotOf,
  type SubjectKey,
  type Version,
} from '#core';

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

  /** Those in `others`, by their subject. */
  private readonly slots = new Map<SubjectKey, Set<SlotKey>>();

  constructor(maxBytes: number) {
    this.others = new LRUCache({
      maxSize: maxBytes,
      dispose: (_, key) => {
        if (isSlotKey(key)) this.forgetSlot(key);
      },
    });
  }

  get records(): number {
    return this.others.size;
  }

  get bytes(): number {
    return this.others.calculatedSize;
  }

  get hasRoom(): boolean {
    return this.bytes < this.others.maxSize / 2;
  }

  get(key: RecordKey): AnyRecord | undefined {
    if (isPinned(key)) return this.pinned.get(key);
    // The order of use matters only once there may soon be something to drop.
    return this.bytes > this.others.maxSize / 2 ? this.others.get(key) : this.others.peek(key);
  }

  has(key: RecordKey): boolean {
    return this.others.has(key) || this.pinned.has(key);
  }

  set(key: RecordKey, { record, bytes }: Entry): void {
    if (isPinned(key)) this.pinned.set(key, record);
    else this.others.set(interned(key), record, { size: bytes });
    if (!isSlotKey(key) || !this.others.has(key)) return;
    const { owner } = slotOf(key);
    this.slots.set(owner, (this.slots.get(owner) ?? new Set()).add(key));
  }

  /** Drops the records that a change has altered if it has touched this key. */
  evict(key: RecordKey): void {
    if (!this.others.delete(key)) this.pinned.delete(key);
    if (!isSlotKey(key)) return;
    const { owner, target } = slotOf(key);
    const subject = this.others.peek(owner);
    if (subject && hasSlots(subject)) this.others.delete(owner);
    if (target === '') for (const slot of this.slots.get(owner) ?? []) this.others.delete(slot);
  }

  clear(): void {
    this.pinned.clear();
    this.slots.clear();
    this.others.clear();
  }

  private forgetSlot(key: SlotKey): void {
    const { owner } = slotOf(key);
    const slots = this.slots.get(owner);
    if (slots?.delete(key) && slots.size === 0) this.slots.delete(owner);
  }
}
