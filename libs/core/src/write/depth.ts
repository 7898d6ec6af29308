/** Whether a new parent makes a cycle, or takes the tree past its limit of depth. */
import { LIMITS } from '#api';
import { SELF, type Update } from '../facts/fact.js';
import type { ResourceKey } from '../facts/keys.js';
import type { Draft } from './draft.js';
import { above, below, isInPlace } from './tree.js';

/** How many branches are looked at below a resource. What lies too deep beyond those denies everyone all the same. */
const BRANCHES = 1000;

/** For each draft, the resources that are about to get a parent, and those whose branches have been loaded. */
const surveys = new WeakMap<Draft, { expected: ResourceKey[]; loaded: Set<ResourceKey> }>();

function surveyOf(draft: Draft): NonNullable<ReturnType<typeof surveys.get>> {
  const survey = surveys.get(draft) ?? { expected: [], loaded: new Set() };
  surveys.set(draft, survey);
  return survey;
}

/** If one of these has to be looked below, all are, in the same round trips. Their slots must be loaded. */
export function expectLinks(draft: Draft, updates: readonly Update[]): void {
  for (const update of updates)
    if (update.kind === 'parent' && update.value && draft.get(update)?.value !== update.value)
      surveyOf(draft).expected.push(update.owner);
}

/** Only with `looksBelow` does the depth of what is below the resource count, since that takes a search. */
export async function flawOfLink(
  draft: Draft,
  link: Update<'parent'>,
  looksBelow: boolean,
): Promise<'cycle' | 'depth' | undefined> {
  const { owner: resource, value: parent } = link;
  if (!parent || isInPlace(draft, link)) return undefined;
  const { reached, steps } = above(draft, parent);
  if (reached.has(resource)) return 'cycle';
  const depth = steps + 1;
  if (!looksBelow) return depth > LIMITS.treeDepth ? 'depth' : undefined;
  await loadBranchesBelow(draft, resource);
  if (depth + below(draft, resource, BRANCHES).steps <= LIMITS.treeDepth) return undefined;
  // A tree that is too deep already can still be made shallower.
  await draft.loadLineages([resource]);
  return depth > above(draft, resource).steps ? 'depth' : undefined;
}

async function loadBranchesBelow(draft: Draft, resource: ResourceKey): Promise<void> {
  const { expected, loaded } = surveyOf(draft);
  if (loaded.has(resource)) return;
  const isNew = (key: ResourceKey): boolean => !loaded.has(key) && Boolean(loaded.add(key));
  let level = [resource, ...expected.splice(0)].filter(isNew);
  const found: ResourceKey[] = [];
  const limit = BRANCHES + 2 * level.length;
  for (let depth = 0; level.length > 0 && depth < LIMITS.treeDepth && found.length < limit; depth++) {
    const children = await draft.source.branchesAndALeaf(level, limit - found.length);
    found.push(...children);
    level = children.filter(isNew);
  }
  for (const key of level) loaded.delete(key);
  await draft.loadSlots(found.map((owner) => ({ owner, target: SELF })));
}
