import { EventEmitter } from 'node:events';
import {
  ANYONE,
  type AnyRecord,
  EVERYTHING,
  type FeedState,
  isGroupKey,
  isRoleKey,
  type LoadRecords,
  type News,
  NO_FEED,
  principalKey,
  type Reader,
  type RecordKey,
  type RecordOf,
  type RecordSource,
  type Version,
} from '#core';
import {
  type Answer,
  attempt,
  type Computation,
  computeFrom,
  type Kept,
  loadLinked,
  readerOver,
} from './attempt.js';
import { Barrier } from './barrier.js';
import { ChangeWindow, leadsTo } from './change-window.js';
import { type Entries, entriesOf, Loader } from './loader.js';
import { type Entry, Memory } from './memory.js';
import type { SharedLevel } from './shared-level.js';

export interface CacheOptions {
  readonly maxBytes: number;
  readonly shared?: SharedLevel;
}

export interface SnapshotReader {
  readonly read: Reader['read'];
  /** A reader that has this one's records, and may load the rest in another way. What it loads so is its alone. */
  readonly over: (load: LoadRecords) => Reader['read'];
}

const COMMON: readonly RecordKey[] = ['relations', EVERYTHING, principalKey(ANYONE)];

/** Whether the checks of many principals read the record. */
const isCommon = (key: RecordKey): boolean => isGroupKey(key) || isRoleKey(key) || COMMON.includes(key);

/** Lasts while the cache follows one history without a break. What was proven in one does not hold in the next. */
export type Generation = symbol;

/** A version that no store has, so that the first catch-up starts afresh. */
const UNKNOWN: Version = { revision: -1, token: '' };

/** How often a read may find that a change has overtaken it before it turns to a snapshot. */
const RETRIES = 1;

/**
 * Records in memory, kept in step with the store's change log.
 *
 * Invariant: between any two awaits, every record in memory is as it stood at `version`.
 * So a computation that finds all it needs there, in one go, sees one revision.
 */
export class FactCache extends EventEmitter<{ advance: [] }> {
  readonly counts = { catchUps: 0, hits: 0, misses: 0, sharedHits: 0, loads: 0, snapshots: 0, resets: 0 };

  private readonly memory: Memory;
  private readonly shared: SharedLevel | undefined;
  private readonly barrier = new Barrier(() => this.readNews());
  private readonly loader = new Loader((keys) => this.fetch(keys));
  private window = new ChangeWindow(UNKNOWN);
  private feedState = NO_FEED;
  private current: Generation = Symbol();
  private lastProven = -Infinity;

  constructor(
    private readonly source: RecordSource,
    { maxBytes, shared }: CacheOptions,
  ) {
    super();
    this.setMaxListeners(0);
    this.memory = new Memory(maxBytes);
    this.shared = shared;
  }

  get version(): Version {
    return this.window.head;
  }

  get generation(): Generation {
    return this.current;
  }

  /** As of `version`, so an offset shows here only once what came with it has been evicted. */
  get feed(): FeedState {
    return this.feedState;
  }

  /** The cache reflects every write acknowledged before this `performance.now()`. */
  get provenAt(): number {
    return this.lastProven;
  }

  get usage(): { records: number; bytes: number } {
    return { records: this.memory.records, bytes: this.memory.bytes };
  }

  /** Resolves once the cache reflects every write that was acknowledged before this call. */
  catchUp(): Promise<void> {
    return this.barrier.pass();
  }

  /** For a cache that follows this one. It is as of `version`, so it proves nothing unless a `catchUp` came first. */
  newsSince(known: Version | undefined): News {
    const { version: head, window, feed } = this;
    return {
      head,
      changes: known ? window.changesAfter(known) : [],
      feed: known?.token === head.token ? undefined : feed,
    };
  }

  /** The record as of `version`, if it is in memory. */
  peek<Key extends RecordKey>(key: Key): RecordOf<Key> | undefined {
    return this.memory.get(key) as RecordOf<Key> | undefined;
  }

  /** Computes from records that all held at one revision, no earlier than `version`. */
  read<Value>(compute: Computation<Value>): Answer<Value> | Promise<Answer<Value>> {
    const result = attempt(compute, (key) => this.memory.get(key));
    this.counts[result.missing ? 'misses' : 'hits']++;
    return result.missing
      ? this.loadAndRead(compute)
      : { value: result.value, revision: this.version.revision };
  }

  /**
   * Reads as of a snapshot's version, from memory where nothing has touched a record since. Of what it loads, it
   * keeps in memory only those that are `likelyAgain`, and only while there is room, so that a long list pushes nothing out.
   */
  readerAt(version: Version, load: LoadRecords, likelyAgain = isCommon): SnapshotReader {
    const kept = new Map<RecordKey, Kept>();
    const inMemory = (key: RecordKey): Kept | undefined => {
      const record = this.memory.get(key);
      return record && this.window.isUnchanged(key, version, record) ? { record, version } : undefined;
    };
    const loadAndKeep: LoadRecords = async (keys) => {
      const loaded = await load(keys);
      const records = new Map([...loaded.records].filter(([key]) => likelyAgain(key)));
      if (this.memory.hasRoom) this.keep(entriesOf({ ...loaded, records }));
      return loaded;
    };
    return {
      read: readerOver(loadAndKeep, inMemory, kept),
      over: (other) =>
        readerOver(
          (keys) => (this.memory.hasRoom && keys.every(likelyAgain) ? loadAndKeep : other)(keys),
          (key) => kept.get(key) ?? inMemory(key),
        ),
    };
  }

  /** Takes records out of Redis. Nothing rests on that, as they no longer verify once a change has touched them. */
  unshare(keys: readonly RecordKey[]): void {
    if (keys.length > 0) this.shared?.delete(keys);
  }

  private async loadAndRead<Value>(compute: Computation<Value>): Promise<Answer<Value>> {
    // The read keeps what it has found, so that it ends even if the cache is smaller than its needs.
    const kept = new Map<RecordKey, Kept>();
    for (let retries = 0; ;) {
      const result = attempt(compute, (key) => this.findAndKeep(key, kept));
      if (!result.missing) return { value: result.value, revision: this.version.revision };
      const overtaken = [...result.missing].some((key) => kept.has(key));
      if (overtaken && retries++ === RETRIES) break;
      await loadLinked(
        result.missing,
        kept,
        (keys) => this.loader.load(keys),
        (key) => this.memory.has(key),
      );
    }
    this.counts.snapshots++;
    const answer = await this.source.inOneSnapshot((load) => computeFrom(load, compute));
    await this.catchUp(); // So that `generation` tells if the snapshot was of a restored database.
    return answer;
  }

  private findAndKeep(key: RecordKey, kept: Map<RecordKey, Kept>): AnyRecord | undefined {
    const earlier = kept.get(key);
    if (earlier && this.window.isUnchanged(key, earlier.version, earlier.record)) return earlier.record;
    const record = this.memory.get(key);
    if (record) kept.set(key, { record, version: this.version });
    return record;
  }

  private async fetch(keys: readonly RecordKey[]): Promise<Entries> {
    const entries = (await this.shared?.get(keys, () => this.window)) ?? new Map<RecordKey, Entry>();
    this.counts.sharedHits += entries.size;
    const rest = keys.filter((key) => !entries.has(key));
    if (rest.length > 0) {
      this.counts.loads++;
      const loaded = await this.source.load(rest);
      this.shared?.put(loaded);
      // A load from ahead of the cache must not meet the older records there.
      if (loaded.revision >= this.version.revision && loaded.token !== this.version.token)
        await this.catchUp();
      for (const [key, entry] of entriesOf(loaded)) entries.set(key, entry);
    }
    this.keep(entries);
    return entries;
  }

  private keep(entries: Entries): void {
    for (const [key, entry] of entries) {
      // One from behind the cache may have been overtaken by a change whose eviction is already past.
      if (!this.memory.has(key) && this.window.isUnchanged(key, entry.version, entry.record))
        this.memory.set(key, entry);
    }
  }

  private async readNews(): Promise<void> {
    const startedAt = performance.now();
    const known = this.version;
    this.counts.catchUps++;
    const { head, changes, feed } = await this.source.newsSince(known === UNKNOWN ? undefined : known);
    if (leadsTo(known, changes, head)) {
      for (const change of changes) {
        for (const key of change.touched) this.memory.evict(key as RecordKey);
        this.window.append(change);
      }
    } else {
      // What other nodes have shared can be used only as far back as the window reaches.
      const recent = this.shared ? await this.source.changesUpTo(head.revision) : [];
      this.memory.clear();
      this.window = ChangeWindow.endingAt(head, recent);
      this.current = Symbol();
      if (known !== UNKNOWN) this.counts.resets++;
    }
    this.feedState = feed ?? this.feedState;
    this.lastProven = startedAt;
    if (head.token !== known.token) this.emit('advance');
  }
}
