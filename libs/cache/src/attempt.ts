import { LIMITS } from '#api';
import {
  type AnyRecord,
  buildRecord,
  isResourceKey,
  linksOf,
  type LoadRecords,
  type Reader,
  type RecordKey,
  type World,
} from '#core';
import { type Entries, entriesOf } from './loader.js';
import { type Entry, isPinned } from './memory.js';

export type Kept = Pick<Entry, 'record' | 'version'>;

/** A pure function of the records. It may be run several times, and on incomplete worlds. */
export type Computation<Value> = (world: World) => Value;

export interface Answer<Value> {
  readonly value: Value;
  readonly revision: number;
}

export type Attempt<Value> =
  { readonly value: Value; readonly missing?: undefined } | { readonly missing: Set<RecordKey> };

/**
 * Runs the computation on the records at hand. An empty record stands in for each that is not, so that
 * one run finds many misses; the value of such a run is thrown away.
 */
export function attempt<Value>(
  compute: Computation<Value>,
  find: (key: RecordKey) => AnyRecord | undefined,
): Attempt<Value> {
  let missing: Set<RecordKey> | undefined;
  const world = (key: RecordKey): AnyRecord => {
    const record = find(key);
    if (record) return record;
    (missing ??= new Set()).add(key);
    return buildRecord(key, []);
  };
  try {
    const value = compute(world as World);
    return missing ? { missing } : { value };
  } catch (error) {
    // An empty record may have led it past a limit that the real one would not.
    if (missing) return { missing };
    throw error;
  }
}

/**
 * Adds `keys` to `kept`, and then the records that they lead to, unless those are `atHand`. Running the
 * computation again for each level would find the same, in time that grows with the square of the depth.
 */
export async function loadLinked(
  keys: ReadonlySet<RecordKey>,
  kept: Map<RecordKey, Kept>,
  load: (keys: ReadonlySet<RecordKey>) => Promise<Entries[]>,
  atHand: (key: RecordKey) => boolean,
): Promise<void> {
  const heights = new Map<RecordKey, number>();
  for (let level = keys; level.size > 0;) {
    const batches = await load(level);
    const next = new Set<RecordKey>();
    const pending = new Set(level);
    for (const key of pending) {
      const entry = batches.find((batch) => batch.has(key))?.get(key);
      if (!entry) {
        next.add(key);
        continue;
      }
      kept.set(key, entry);
      const height = heights.get(key) ?? 0;
      if (height > LIMITS.treeDepth && isResourceKey(key)) continue;
      for (const link of linksOf(entry.record)) {
        if (kept.has(link) || pending.has(link) || atHand(link)) continue;
        pending.add(link);
        heights.set(link, height + 1);
      }
    }
    level = next;
  }
}

/** Computes from the store. Every call of `load` must see the same version, as must `kept` and `atHand`. */
export async function computeFrom<Value>(
  load: LoadRecords,
  compute: Computation<Value>,
  kept = new Map<RecordKey, Kept>(),
  atHand: (key: RecordKey) => Kept | undefined = () => undefined,
): Promise<Answer<Value>> {
  let revision = NaN;
  const loadEntries = async (keys: ReadonlySet<RecordKey>): Promise<Entries[]> => {
    const loaded = await load([...keys]);
    revision = loaded.revision;
    return [entriesOf(loaded)];
  };
  for (;;) {
    const result = attempt(compute, (key) => {
      const found = kept.get(key) ?? atHand(key);
      if (found) kept.set(key, found);
      return found?.record;
    });
    if (!result.missing) return { value: result.value, revision };
    await loadLinked(result.missing, kept, loadEntries, (key) => atHand(key) !== undefined);
  }
}

/** How many records a reader keeps from one computation to the next. */
const MAX_KEPT = 50_000;

/** `computeFrom`, for one computation after another. */
export function readerOver(
  load: LoadRecords,
  atHand?: (key: RecordKey) => Kept | undefined,
  kept = new Map<RecordKey, Kept>(),
): Reader['read'] {
  return async (compute) => {
    if (kept.size > MAX_KEPT) for (const key of kept.keys()) if (!isPinned(key)) kept.delete(key);
    return (await computeFrom(load, compute, kept, atHand)).value;
  };
}
