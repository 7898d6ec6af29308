/** A file or a listing repeats what somebody once knew. It is no decision, so it gives back nothing that was taken. */
import { isRevocation } from '#api';
import type { Event } from '../events/parse.js';
import { canExpire, type Claim, type Fact, type FactKind, NEVER, takesAway } from '../facts/fact.js';
import type { Notes } from '../facts/notes.js';
import { liftsAllHolds, suspensionsAmong } from '../read/suspension.js';
import { departuresAbove } from './departures.js';
import type { Draft } from './draft.js';
import { endersOf, hasEnded } from './endings.js';

/** The kinds whose values may give more or less, with no telling which. */
const UNORDERED: readonly FactKind[] = ['parent', 'properties', 'definition'];

export const isImported = ({ copied }: Event): boolean => copied?.startsWith('import:') === true;

/** The facts that have taken away what the claim would give. `departures` are those that cover it, if it is a grant. */
export function takersOf(draft: Draft, claim: Claim, departures: readonly Fact[]): Fact[] {
  if (takesAway(claim)) return [];
  if (liftsAllHolds(claim)) return suspensionsAmong(draft.inSlot(claim, 'suspension'));
  const incumbent = draft.get(claim);
  // A backfill may bring the tree only after a departure from it.
  const left = claim.kind === 'grant' ? [...departures, ...departuresAbove(draft, claim)] : [];
  // What never stood was not taken, unless the removal was aimed at its subject.
  const enders = [...endersOf(draft, claim), ...left].filter((ender) =>
    incumbent ? incumbent.value === null || ender.stamp >= incumbent.stamp : ender.owner === claim.owner,
  );
  return incumbent && overrules(incumbent, claim) ? [incumbent, ...enders] : enders;
}

/** Whether an import must leave the claim out. Its own earlier rows are no bar, since a file may tell a story. */
export function isWithheld(draft: Draft, event: Event, claim: Claim, departures: readonly Fact[]): boolean {
  const takers = takersOf(draft, claim, departures);
  // Without a time, a row cannot show that it is newer than its own source's removal.
  const others = event.time === undefined ? takers : notUndoneBy(event.origin.source, takers);
  return others.some(({ notes }) => notes.copied !== event.copied);
}

/** A source may undo its own removal, and with it the older ones: it has dropped the thing, and states it anew. */
export function notUndoneBy(source: string | null, takers: readonly Fact[]): Fact[] {
  const isOwn = (fact: Fact): boolean => source !== null && fact.source === source;
  const droppedAt = Math.max(...takers.filter(isOwn).map(({ stamp }) => stamp));
  return takers.filter((fact) => !isOwn(fact) && fact.stamp >= droppedAt);
}

/** To stamp such a claim anew would carry it past a revocation that is on its way. */
export function isStanding(draft: Draft, claim: Claim): boolean {
  const incumbent = draft.get(claim);
  return (
    incumbent?.value === claim.value &&
    !takesAway(claim) &&
    !liftsAllHolds(claim) &&
    !hasEnded(draft, incumbent)
  );
}

/** What the fact that a claim makes has to note for the rules here, and for those of `listings.ts`. */
export function notesAgainstRevival(
  draft: Draft,
  event: Event,
  claim: Claim,
  replaced: Fact | undefined,
): Notes | undefined {
  if (!takesAway(claim) && !hasDegrees(claim)) return undefined;
  if (isOriginal(event, claim, replaced)) return { original: true };
  // A removal that somebody else had made stays theirs.
  const isTheirs = replaced?.value === claim.value && replaced.notes.copied !== event.copied;
  return {
    revision: draft.revision,
    copied: isTheirs || event.copied === 'export' ? undefined : event.copied,
  };
}

function isOriginal(event: Event, claim: Claim, replaced: Fact | undefined): boolean {
  if (takesAway(claim) || isRevocation(event.type) || event.copied === 'export') return false;
  if (!replaced) return true;
  const isUpdate = canExpire(claim) ? givesMore(claim, replaced) : event.copied !== undefined;
  return replaced.notes.original === true && (replaced.value === claim.value || isUpdate);
}

function overrules(incumbent: Fact, claim: Claim): boolean {
  if (incumbent.value === claim.value) return false;
  if (takesAway(incumbent)) return true;
  if (incumbent.notes.original) return false;
  return canExpire(claim) ? givesMore(claim, incumbent) : UNORDERED.includes(claim.kind);
}

/** Whether another value could give more. */
function hasDegrees(claim: Claim): boolean {
  return claim.value !== null && (canExpire(claim) ? claim.value !== NEVER : UNORDERED.includes(claim.kind));
}

/** Of two expiries. */
function givesMore(claim: Claim, other: Claim): boolean {
  return (claim.value ?? '') > (other.value ?? '');
}
