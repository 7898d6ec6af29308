/** Pages of facts that an index finds by their place. As in `page.ts`, the index only proposes. */
import { compareBytewise, LIMITS, quote, SaysoError } from '#api';
import { idOf, type ResourceKey } from '../facts/keys.js';
import type { World } from '../read/records.js';
import { readEach, type View } from '../view.js';
import { branchesDownstreamOf } from './graph.js';
import { batchesAfter, LARGE_BATCH } from './page.js';

export interface PageOf<Item> {
  readonly items: Item[];
  /** Where the next page starts. Absent if the list is complete. */
  readonly after?: string | undefined;
}

/** Some candidates in order, or else a position up to which there are no more. */
export type Stretch = readonly string[] | string;

/** Comes after every position that starts with the place, since a key follows that. */
export const pastAllOn = (place: string): string => `${place}\n~`;

export async function pageAt<Item>(
  view: View,
  stretches: AsyncIterable<Stretch>,
  limit: number,
  itemAt: (world: World, position: string) => Item | undefined,
): Promise<PageOf<Item>> {
  const found: { position: string; item: Item }[] = [];
  const pageTo = (after?: string): PageOf<Item> => ({
    items: found.slice(0, limit).map(({ item }) => item),
    after,
  });
  for await (const stretch of stretches) {
    const isEmpty = typeof stretch === 'string';
    const listed = await readEach(view, isEmpty ? [] : stretch, (world, position) => {
      const item = itemAt(world, position);
      return item === undefined ? [] : [{ position, item }];
    });
    for (const each of listed) found.push(each);
    if (found.length > limit) return pageTo(found[limit - 1]?.position);
    if (view.isOverdue()) return pageTo(isEmpty ? stretch : stretch.at(-1));
  }
  return pageTo();
}

/**
 * In batches and in order, the resources from `first` on that may be on or below `top`. Unlike `downstreamOf`, it never
 * turns to going through all resources, so its cost is the subtree's own.
 */
export async function* subtreeFrom(
  view: View,
  top: ResourceKey,
  first: ResourceKey,
): AsyncGenerator<ResourceKey[]> {
  const { index } = view;
  const branches = await branchesDownstreamOf(view, [top], new Set(), LIMITS.relatedResources);
  if (!branches) {
    const problem = `over ${LIMITS.relatedResources} resources below ${quote(idOf(top))} have children`;
    throw new SaysoError('too_large', `under: ${problem}; ask about a part of it`);
  }
  if (idOf(first) !== '') yield [first];
  const next = async (after: ResourceKey, limit: number): Promise<ResourceKey[]> => {
    await view.pause();
    const range = { type: undefined, after, limit };
    const found = await Promise.all([index.children(branches, range), index.dependents(branches, [], range)]);
    const keys = new Set([...found.flat(), ...(compareBytewise(top, after) > 0 ? [top] : [])]);
    return [...keys].sort(compareBytewise).slice(0, limit);
  };
  yield* batchesAfter(first, next, LARGE_BATCH);
}
