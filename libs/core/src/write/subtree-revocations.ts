/**
 * Which grants a subtree revocation (`access.revoked`) covers. Either side may be huge: a group that is in every
 * tenant, or a tenant that holds everything. So each search starts from the side that proves smaller.
 */
import { type Update, type Fact, SELF } from '../facts/fact.js';
import { EVERYTHING, type ResourceKey } from '../facts/keys.js';
import type { Draft } from './draft.js';
import { everAbove, isWithin, loadedBelow, upwardsFrom } from './tree.js';

/** A subtree revocation closed its era, so what has been found to lie within it stays true. */
const verdictsOf = new WeakMap<Fact, Map<ResourceKey, boolean>>();

export function countSubtreeRevocations(draft: Draft, { owner }: Update): number {
  return draft.countInSlot({ owner, target: SELF }, 'departure');
}

/** The subject's subtree revocations that covered the grant's resource. */
export async function subtreeRevocationsCovering(draft: Draft, grant: Update): Promise<Fact[]> {
  const count = countSubtreeRevocations(draft, grant);
  if (count === 0) return [];
  const resource = grant.target as ResourceKey;
  await draft.loadLineages([resource]);
  const roots = everAbove(draft, resource, count)?.add(EVERYTHING);
  const candidates = roots
    ? [...roots].flatMap((root) => draft.subtreeRevocationsFrom(grant.owner, root))
    : draft.inSlot({ owner: grant.owner, target: SELF }, 'departure');
  return candidates.filter((subtreeRevocation) => {
    const verdicts = verdictsOf.get(subtreeRevocation) ?? new Map<ResourceKey, boolean>();
    verdictsOf.set(subtreeRevocation, verdicts);
    return isWithin(draft, resource, { root: subtreeRevocation.value as ResourceKey, era: subtreeRevocation.era, verdicts });
  });
}

/** The subject's subtree revocations from the grant's resource, or from what is above it now. */
export function subtreeRevocationsAbove(draft: Draft, grant: Update): Fact[] {
  if (countSubtreeRevocations(draft, grant) === 0) return [];
  return [...upwardsFrom(draft, grant.target as ResourceKey)].flatMap((root) =>
    draft.subtreeRevocationsFrom(grant.owner, root),
  );
}

/** A tombstone for each grant that the departing subject has on or below the resource. */
export async function revocationsWithin(draft: Draft, { owner, value }: Update): Promise<Update[]> {
  await draft.loadHoldings([owner]);
  const subtree = { root: value as ResourceKey, era: Infinity, verdicts: new Map<ResourceKey, boolean>() };
  const resources = loadedBelow(draft, subtree.root, draft.sizeOf(owner));
  const grants = resources
    ? [...resources].flatMap((target) => draft.inSlot({ owner, target }, 'grant'))
    : [...draft.loaded('owner', owner)].filter(
        (fact) =>
          fact.kind === 'grant' &&
          fact.value !== null &&
          isWithin(draft, fact.target as ResourceKey, subtree),
      );
  return grants.filter((grant) => grant.value !== null).map((grant) => ({ ...grant, value: null }));
}
