/**
 * Which grants a subtree revocation (`access.revoked`) covers. Either side may be huge: a group that is in every
 * tenant, or a tenant that holds everything. So each search starts from the side that proves smaller.
 */
import { type Fact, SELF, SUBTREE_REVOCATION, type Update } from '../facts/fact.js';
import { EVERYTHING, type ResourceKey } from '../facts/keys.js';
import type { Draft } from './draft.js';
import { loadSurroundings } from './endings.js';
import { everAbove, isWithin, loadedBelow, upwardsFrom } from './tree.js';

/** A subtree revocation closed its era, so what has been found to lie within it stays true. */
const verdictsOf = new WeakMap<Fact, Map<ResourceKey, boolean>>();

export function countSubtreeRevocations(draft: Draft, { owner }: Update): number {
  return draft.countInSlot({ owner, target: SELF }, SUBTREE_REVOCATION);
}

/** The subject's subtree revocations that covered the grant's resource. */
export async function subtreeRevocationsCovering(
  draft: Draft,
  grant: Update<'grant'>,
): Promise<Fact<typeof SUBTREE_REVOCATION>[]> {
  const count = countSubtreeRevocations(draft, grant);
  if (count === 0) return [];
  const resource = grant.target;
  await draft.loadLineages([resource]);
  const roots = everAbove(draft, resource, count)?.add(EVERYTHING);
  const candidates = roots
    ? [...roots].flatMap((root) => draft.subtreeRevocationsFrom(grant.owner, root))
    : draft.inSlot({ owner: grant.owner, target: SELF }, SUBTREE_REVOCATION);
  return candidates.filter((revocation) => {
    const verdicts = verdictsOf.get(revocation) ?? new Map<ResourceKey, boolean>();
    verdictsOf.set(revocation, verdicts);
    return isWithin(draft, resource, { root: revocation.value, era: revocation.era, verdicts });
  });
}

/** The subject's subtree revocations from the grant's resource, or from what is above it now. */
export function subtreeRevocationsAbove(draft: Draft, grant: Update<'grant'>): Fact[] {
  if (countSubtreeRevocations(draft, grant) === 0) return [];
  return [...upwardsFrom(draft, grant.target)].flatMap((root) =>
    draft.subtreeRevocationsFrom(grant.owner, root),
  );
}

/** A tombstone for each grant that the leaving subject has on or below the resource. */
export async function revocationsWithin(
  draft: Draft,
  { owner, value }: Update<typeof SUBTREE_REVOCATION>,
): Promise<Update[]> {
  await draft.loadHoldings([owner]);
  const subtree = { root: value, era: Infinity, verdicts: new Map<ResourceKey, boolean>() };
  const resources = loadedBelow(draft, subtree.root, draft.sizeOf(owner));
  const grants = resources
    ? [...resources].flatMap((target) => draft.inSlot({ owner, target }, 'grant'))
    : [...draft.loaded('owner', owner)]
        .filter((fact) => fact.kind === 'grant')
        .filter(({ value, target }) => value !== null && isWithin(draft, target, subtree));
  const revocations = grants
    .filter((grant) => grant.value !== null)
    .map((grant) => ({ ...grant, value: null }));
  await loadSurroundings(draft, revocations);
  return revocations;
}
