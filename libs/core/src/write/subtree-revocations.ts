/** Which subtree endings cover a grant. */
import {
  type Fact,
  rootOf,
  SELF,
  SUBTREE_REVOCATION,
  type SubtreeEnding,
  type Update,
} from '../facts/fact.js';
import { EVERYTHING } from '../facts/keys.js';
import { SUBTREE_CUTOFF_IN_USE } from '../read/relations-record.js';
import type { Draft } from './draft.js';
import { above, everAbove, mayBeWithin, upwardsFrom } from './tree.js';

function countDepartures(draft: Draft, { owner }: Update): number {
  return draft.countInSlot({ owner, target: SELF }, SUBTREE_REVOCATION);
}

/** If so, `endingsCovering` needs the lineage of the grant's resource. */
export function mayBeCovered(draft: Draft, grant: Update<'grant'>): boolean {
  return countDepartures(draft, grant) > 0 || draft.get(SUBTREE_CUTOFF_IN_USE) !== undefined;
}

/** Those that covered the grant's resource, for its subject or for everyone, whatever their stamps. */
export function endingsCovering(draft: Draft, grant: Update<'grant'>): Fact<SubtreeEnding>[] {
  if (!mayBeCovered(draft, grant)) return [];
  const { reached, isCut } = everAbove(draft, grant.target);
  const roots = [...reached.add(EVERYTHING)];
  const departures = isCut
    ? draft.allOwn(grant.owner, SUBTREE_REVOCATION)
    : roots.flatMap((root) => draft.subtreeRevocationsFrom(grant.owner, root));
  return [...departures, ...roots.flatMap((root) => draft.allOwn(root, 'subtreeCutoff'))].filter((ending) =>
    mayBeWithin(draft, grant.target, rootOf(ending), ending.era),
  );
}

/** Those of them that it did not lie too deep to tell of. */
export function endingsSurelyCovering(draft: Draft, grant: Update<'grant'>): Fact<SubtreeEnding>[] {
  return endingsCovering(draft, grant).filter((ending) => surelyCovers(draft, ending, grant));
}

export function surelyCovers(draft: Draft, ending: Fact<SubtreeEnding>, grant: Update<'grant'>): boolean {
  return rootOf(ending) === EVERYTHING || above(draft, grant.target, ending.era).reached.has(rootOf(ending));
}

/** Whether the grant may be covered from further above than a write looks. */
export function mayBeCoveredUnseen(draft: Draft, grant: Update<'grant'>): boolean {
  return mayBeCovered(draft, grant) && everAbove(draft, grant.target).isCut;
}

/** The subject's subtree revocations from the grant's resource, or from what is above it now. */
export function subtreeRevocationsAbove(draft: Draft, grant: Update<'grant'>): Fact[] {
  if (countDepartures(draft, grant) === 0) return [];
  return [...upwardsFrom(draft, grant.target)].flatMap((root) =>
    draft.subtreeRevocationsFrom(grant.owner, root),
  );
}

/** The stored endings of the same subtree, for the same subject. */
export function endingsLike(draft: Draft, ending: Update<SubtreeEnding>): Fact[] {
  return ending.kind === SUBTREE_REVOCATION
    ? draft.subtreeRevocationsFrom(ending.owner, ending.value)
    : draft.allOwn(ending.owner, ending.kind);
}
