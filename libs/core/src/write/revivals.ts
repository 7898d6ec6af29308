/** A file or a listing repeats what somebody once knew. It is no decision, so it gives back nothing that was taken. */
import { isRevocation } from '#api';
import type { Event } from '../events/parse.js';
import { canExpire, type Fact, type FactKind, roleOf, takesAway, type Update } from '../facts/fact.js';
import type { Notes } from '../facts/notes.js';
import { isWithinValidity, NEVER } from '../facts/validity.js';
import type { Policy } from '../policy.js';
import { liftsAllSuspensions, suspensionsAmong } from '../read/suspension.js';
import { covers } from './conflicts.js';
import type { Draft } from './draft.js';
import { endersOf, hasEnded, loadSurroundings, standsUnder } from './endings.js';
import { isBan } from './relations.js';
import { mayBeCoveredUnseen, subtreeRevocationsAbove } from './subtree-revocations.js';

/** The kinds whose values may give more or less, with no telling which. */
const UNORDERED: readonly FactKind[] = ['parent', 'properties', 'definition'];

/** A fact that has had more values than this is no longer original. */
const FORMER_KEPT = 32;

/** A collision only withholds a row, so this need not be strong. */
function digestOf({ value }: Update): number {
  let sum = 0;
  for (const letter of value ?? '') sum = (sum * 8191 + (letter.codePointAt(0) ?? 0)) % (2 ** 39 - 7);
  return sum;
}

export const isImported = ({ copied }: Pick<Notes, 'copied'>): boolean =>
  copied?.startsWith('import:') === true;

/** The facts that have taken away what the update would give. */
export function takersOf(draft: Draft, update: Update, policy: Policy): Fact[] {
  if (takesAway(update)) return [];
  if (liftsAllSuspensions(update)) return suspensionsAmong(draft.inSlot(update, 'suspension'));
  const incumbent = draft.get(update);
  // A ban takes away, as a block does, unless it cuts short the one that stands.
  if (isBan(update, policy) || (update.kind === 'link' && policy.bans.links.has(update.qualifier))) {
    if (!incumbent?.value || isWithinValidity(incumbent.value, update.value as string)) return [];
    return standsUnder(policy, draft, incumbent, -Infinity) ? [incumbent] : [];
  }
  // A backfill may bring the tree only after a subtree revocation from it.
  const left = update.kind === 'grant' ? subtreeRevocationsAbove(draft, update) : [];
  // What never stood was not taken, unless the removal was aimed at its subject.
  const enders = [...endersOf(draft, update), ...left].filter((ender) =>
    incumbent ? incumbent.value === null || ender.stamp >= incumbent.stamp : ender.owner === update.owner,
  );
  const isInDoubt = update.kind === 'grant' && mayBeCoveredUnseen(draft, update);
  return incumbent && (isInDoubt || overrules(incumbent, update)) ? [incumbent, ...enders] : enders;
}

/** Whether an import must leave the update out. Its own earlier rows are no bar, since a file may tell a story. */
export function isWithheld(draft: Draft, event: Event, update: Update, policy: Policy): boolean {
  const takers = takersOf(draft, update, policy);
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

/** Whether a change of role, whose grant is withheld, has news in it: else it would only end the role that replaced it. */
export async function isDemotion(draft: Draft, change: Update, policy: Policy): Promise<boolean> {
  if (isImported(draft.get(change)?.notes ?? {})) return false;
  const grants = draft.inSlot(change, 'grant');
  await loadSurroundings(draft, grants);
  return grants.some(
    (grant) =>
      grant.value !== null && !hasEnded(draft, grant) && !covers(policy, change.qualifier, roleOf(grant)),
  );
}

/** To stamp such an update anew would carry it past a revocation that is on its way. */
export function isStanding(draft: Draft, update: Update): boolean {
  const incumbent = draft.get(update);
  return (
    incumbent?.value === update.value &&
    !takesAway(update) &&
    !liftsAllSuspensions(update) &&
    !hasEnded(draft, incumbent)
  );
}

/** What the fact that an update makes has to note for the rules here, and for those of `listings.ts`. */
export function notesAgainstRevival(
  draft: Draft,
  event: Event,
  update: Update,
  replaced: Fact | undefined,
): Notes | undefined {
  if (!takesAway(update) && !hasDegrees(update)) return undefined;
  const isChange = replaced !== undefined && replaced.value !== update.value && !canExpire(update);
  const former = [...(replaced?.notes.former ?? []), ...(isChange ? [digestOf(replaced)] : [])];
  const original = isOriginal(event, update, replaced) && former.length <= FORMER_KEPT;
  if (original && former.length === 0) return { original };
  return {
    revision: draft.revision,
    copied: authorOf(event, update, replaced),
    ...(original && { original, former }),
  };
}

/** A removal that somebody else had made stays theirs. */
function authorOf(event: Event, update: Update, replaced: Fact | undefined): Notes['copied'] {
  if (replaced?.value !== update.value) return event.copied === 'export' ? undefined : event.copied;
  const { notes } = replaced;
  return notes.copied === event.copied || (isImported(notes) && isImported(event)) ? notes.copied : undefined;
}

function isOriginal(event: Event, update: Update, replaced: Fact | undefined): boolean {
  if (takesAway(update) || isRevocation(event.type) || event.copied === 'export') return false;
  if (!replaced) return true;
  if (!replaced.notes.original) return false;
  return (
    replaced.value === update.value ||
    (canExpire(update) ? narrows(replaced, update) : event.copied !== undefined)
  );
}

function overrules(incumbent: Fact, update: Update): boolean {
  if (incumbent.value === update.value) return false;
  if (takesAway(incumbent)) return true;
  if (narrows(update, incumbent)) return false;
  if (incumbent.notes.original) return incumbent.notes.former?.includes(digestOf(update)) ?? false;
  return canExpire(update) || UNORDERED.includes(update.kind);
}

/** Whether another value could give more. */
export function hasDegrees(update: Update): boolean {
  return (
    update.value !== null && (canExpire(update) ? update.value !== NEVER : UNORDERED.includes(update.kind))
  );
}

/** Of two values at one address. There is no telling for a parent, or for properties. */
export function narrows(update: Update, other: Update): boolean {
  if (takesAway(update)) return true;
  if (canExpire(update))
    return (
      update.value !== other.value &&
      other.value !== null &&
      isWithinValidity(update.value as string, other.value)
    );
  if (update.kind !== 'definition') return false;
  const namesOf = ({ value }: Update): string[] => {
    const { verbs, includes } = JSON.parse(value as string) as { verbs: string[]; includes: string[] };
    return [...verbs, ...includes.map((role) => `\n${role}`)];
  };
  const wider = new Set(namesOf(other));
  return namesOf(update).every((name) => wider.has(name));
}
