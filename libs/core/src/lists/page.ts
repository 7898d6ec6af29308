/**
 * Invariant: an index only proposes. Nothing is listed unless `decide` allows it at the page's revision, so a list
 * cannot hold more than checks would allow.
 */
import { LIMITS } from '#api';
import { idOf, type RecordKey } from '../facts/keys.js';
import { stepCounter } from '../policy.js';
import type { World } from '../read/records.js';
import { keepEach, type View } from '../view.js';

export interface Paging {
  readonly limit: number;
  /** The page holds ids that sort after this one. */
  readonly after?: string | undefined;
}

export interface Page {
  readonly items: string[];
  /** Where the next page starts. Absent if the list is complete. */
  readonly after?: string | undefined;
}

/** A page of the usual size, and one more to tell whether it is the last. */
export const BATCH = LIMITS.defaultListPage + 1;

/** `candidates` are batches of keys, in order. */
export async function pageOf(
  view: View,
  candidates: AsyncIterable<readonly RecordKey[]> | Iterable<readonly RecordKey[]>,
  limit: number,
  isListed: (world: World, id: string) => boolean,
): Promise<Page> {
  const items: string[] = [];
  let examined = 0;
  let after: string | undefined;
  for await (const keys of candidates) {
    const isSpent = (examined >= LIMITS.listCandidates && items.length > 0) || view.isOverdue();
    if (after !== undefined && isSpent) return { items, after };
    const ids = keys.map(idOf);
    // Loaded first, or all the candidates would be decided once in vain.
    await view.read((world) => keys.map((key) => world(key)));
    for (let rest = ids; rest.length > 0;) {
      const verdicts = await view.read((world) => judgeSome(world, rest, isListed));
      items.push(...rest.filter((_, index) => verdicts[index]));
      rest = rest.slice(verdicts.length);
    }
    if (items.length > limit) return cutTo(limit, items);
    examined += ids.length;
    after = ids.at(-1);
  }
  return { items };
}

/** Stops early if conditions prove costly, so that checks can run in between. */
function judgeSome(
  world: World,
  ids: readonly string[],
  isListed: (world: World, id: string) => boolean,
): boolean[] {
  const steps = stepCounter(world('policy'));
  const verdicts: boolean[] = [];
  for (const id of ids) {
    verdicts.push(isListed(world, id));
    if (steps() >= LIMITS.conditionSteps) break;
  }
  return verdicts;
}

export function cutTo(limit: number, items: string[]): Page {
  return items.length > limit ? { items: items.slice(0, limit), after: items[limit - 1] } : { items };
}

/** A batch this large is still decided in a few milliseconds. */
export const LARGE_BATCH = 1000;

/** To merge more than these, the store reads so much for each batch that a larger one gains nothing. */
const FEW_SOURCES = 16;

export function largestBatchFrom(sources: number): number {
  return sources <= FEW_SOURCES ? LARGE_BATCH : BATCH;
}

/** Asks for batch after batch until one is short. Since the first did not suffice, they grow up to `largest`. */
export async function* batchesAfter<Key>(
  after: Key,
  next: (after: Key, limit: number) => Promise<Key[]>,
  largest = BATCH,
): AsyncGenerator<Key[]> {
  for (let limit = BATCH; ; limit = Math.min(2 * limit, largest)) {
    const batch = await next(after, limit);
    if (batch.length > 0) yield batch;
    if (batch.length < limit) return;
    after = batch.at(-1) as Key;
  }
}

/** Gives all the sources at first, as one batch fills most pages. After that it pays to drop the useless ones. */
export function siftedLater<Source>(
  view: View,
  sources: readonly Source[],
  isUseful: (world: World, source: Source) => boolean,
): () => Promise<readonly Source[]> {
  let calls = 0;
  return async () => {
    if (++calls === 2) sources = await keepEach(view, sources, isUseful);
    return sources;
  };
}
