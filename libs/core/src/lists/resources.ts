import { compareBytewise } from '#api';
import { EVERYTHING, principalKey, type ResourceKey, resourceKey } from '../facts/keys.js';
import { isOpen } from '../read/access.js';
import { decide, decideIntent } from '../read/decide.js';
import type { Question } from '../read/question.js';
import type { SubjectRecord, World } from '../read/records.js';
import { rolesNamed, termsOf } from '../read/roles.js';
import { pathOf, subjectsOf } from '../read/walk.js';
import { readEach, type View } from '../view.js';
import { BATCH, batchesAfter, type Page, pageOf, type Paging, siftedLater } from './page.js';

export interface ResourceQuery extends Omit<Question, 'resource' | 'parent'> {
  /** Only this resource and those below it. */
  readonly under?: string | undefined;
}

/** How many branches it is worth finding before a look at whether the principal reaches nearly everything. */
const FIRST_BUDGET = 1000;

/** The registered resources on which the principal may do the verb, in the order of their ids. */
export async function listResources(
  view: View,
  query: ResourceQuery,
  paging: Paging,
  now: number,
): Promise<Page> {
  const { under, ...question } = query;
  const subjects = await view.read((world) =>
    decideIntent(world, question).allowed
      ? [...subjectsOf(world, principalKey(query.principal), now).values()]
      : [],
  );
  const roots = await rootsOf(view, subjects, query, now);
  const leadsOn = (world: World, branch: ResourceKey): boolean =>
    isOpen(world, subjects, { verb: query.verb, path: pathOf(world, branch), now });
  const candidates = onAndBelow(view, roots, leadsOn, query.type, resourceKey(paging.after ?? ''));
  return pageOf(view, candidates, paging.limit, (world, resource) => {
    const record = world(resourceKey(resource));
    return (
      record.registered &&
      (query.type === undefined || record.type === query.type) &&
      (under === undefined || isWithin(world, resourceKey(resource), resourceKey(under))) &&
      decide(world, { ...question, resource }, now).allowed
    );
  });
}

/** All that is listed lies on or below one of these. They are in order. */
async function rootsOf(
  view: View,
  subjects: readonly SubjectRecord[],
  { verb, under }: ResourceQuery,
  now: number,
): Promise<ResourceKey[]> {
  const held = subjects.flatMap(({ grants }) => [...grants]);
  const roots = await readEach(view, held, (world, [resource, grants]) =>
    grants
      .flatMap(({ role, expiresAt }) => (now < expiresAt ? rolesNamed(world, role) : []))
      .filter((role) => termsOf(world, role, verb))
      // Where many customers use the name, to find each one's place would cost more than it saves.
      .map(({ definition }, _, all) => (all.length > 1 ? undefined : definition?.under))
      .flatMap((bound) => overlapOf(world, resource, bound))
      .flatMap((root) => overlapOf(world, root, under === undefined ? undefined : resourceKey(under))),
  );
  return [...new Set(roots)].sort(compareBytewise);
}

/** The top of what two subtrees have in common, if anything. */
function overlapOf(world: World, root: ResourceKey, bound: ResourceKey | undefined): ResourceKey[] {
  if (bound === undefined || isWithin(world, root, bound)) return [root];
  return isWithin(world, bound, root) ? [bound] : [];
}

function isWithin(world: World, resource: ResourceKey, top: ResourceKey): boolean {
  return pathOf(world, resource).steps.has(top);
}

/**
 * Merging the children of each branch is quick if the branches are few, and going through all resources is quick
 * if most are allowed. Which holds is not known beforehand, so the two take turns with a growing budget.
 */
async function* onAndBelow(
  view: View,
  roots: readonly ResourceKey[],
  leadsOn: (world: World, branch: ResourceKey) => boolean,
  type: string | undefined,
  after: ResourceKey,
): AsyncGenerator<ResourceKey[]> {
  const { index } = view;
  const everything = batchesAfter(after, (last) => index.resources({ type, after: last, limit: BATCH }));
  for (let budget = FIRST_BUDGET; roots.length > 0; budget *= 4) {
    const mayBeDense = budget === FIRST_BUDGET && roots.includes(EVERYTHING);
    const branches = mayBeDense ? undefined : await index.branches(roots, budget);
    if (branches) {
      const parents = siftedLater(view, branches, leadsOn);
      let nextRoot = 0;
      yield* batchesAfter(after, async (last) => {
        while (nextRoot < roots.length && compareBytewise(roots[nextRoot] as string, last) <= 0) nextRoot++;
        const children = await index.children(await parents(), { type, after: last, limit: BATCH });
        const merged = new Set([...children, ...roots.slice(nextRoot, nextRoot + BATCH)]);
        return [...merged].sort(compareBytewise).slice(0, BATCH);
      });
      return;
    }
    for (let scanned = 0; scanned < budget; scanned += BATCH) {
      const batch = await everything.next();
      if (batch.done) return;
      yield batch.value;
      after = batch.value.at(-1) as ResourceKey;
    }
  }
}
