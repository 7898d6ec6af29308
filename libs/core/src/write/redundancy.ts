/**
 * The facts that a store can forget, because another that it keeps says all that they do.
 *
 * Invariant: some fact goes on ending each dead grant, with a stamp no earlier, so one that comes late or again still
 * loses. That fact is its subject's own, since only those keep an import from giving what the store has never had.
 */
import { endsSubtree, type Fact, roleOf, type Slot, takesAway, type Update } from '../facts/fact.js';
import type { Policy } from '../policy.js';
import type { Draft } from './draft.js';
import { endersOf, endsBans, loadSurroundings } from './endings.js';
import { mayBeBan } from './relations.js';
import { hasDegrees } from './revivals.js';
import { endingsSurelyCovering } from './subtree-revocations.js';

type OfGrant = Fact<'grant' | 'roleCutoff' | 'confinement'>;

const asGrant = (fact: OfGrant): Update<'grant'> => ({ ...fact, kind: 'grant' });

/** Those in the slots that a fact has covered since `revision` or earlier. */
export async function redundantIn(
  draft: Draft,
  slots: readonly Slot[],
  policy: Policy,
  revision: number,
): Promise<Fact[]> {
  await draft.loadSlots(slots);
  const facts = slots.flatMap((slot) =>
    (['grant', 'roleCutoff', 'confinement'] as const).flatMap((kind): OfGrant[] => draft.inSlot(slot, kind)),
  );
  await loadSurroundings(draft, facts.map(asGrant));
  return facts.filter((fact) =>
    coversOf(draft, fact, policy).some(
      (cover) => (cover.notes.revision ?? 0) < revision && standsFor(cover, fact),
    ),
  );
}

function coversOf(draft: Draft, fact: OfGrant, policy: Policy): Fact[] {
  const grant = asGrant(fact);
  const enders = endersOf(draft, grant);
  // What was aimed at a resource or a role holds back an import only where the grant is still there.
  if (enders.some(({ owner }) => owner !== fact.owner)) return [];
  const sure: Fact[] = endingsSurelyCovering(draft, grant);
  return [...enders, draft.get({ ...fact, kind: 'roleCutoff', qualifier: roleOf(fact) }) ?? fact].filter(
    (ender) =>
      ender !== fact &&
      ender.stamp >= fact.stamp &&
      ender.kind !== 'soleRole' &&
      (!mayBeBan(grant, policy) || endsBans(ender)) &&
      (!endsSubtree(ender) || sure.includes(ender)),
  );
}

/** Whether it holds back every import and listing that the fact does. See `revivals.ts`. */
function standsFor(cover: Fact, fact: OfGrant): boolean {
  const { copied, original, revision = 0 } = fact.notes;
  if (!takesAway(fact) && (original === true || !hasDegrees(fact))) return true;
  return (
    (cover.notes.copied ?? copied) === copied &&
    (cover.stamp > fact.stamp || cover.source === fact.source) &&
    (cover.notes.revision ?? 0) >= revision
  );
}
