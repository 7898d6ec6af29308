/** A fact belongs to the source of the event that made it. A sync goes by that, and changes only its own. */
import { RESTRAINTS } from '#api';
import type { Event } from '../events/parse.js';
import type { Update, Fact, FactKind } from '../facts/fact.js';
import type { Policy } from '../policy.js';
import type { Draft } from './draft.js';
import { hasEnded, standsUnder } from './endings.js';

/** The kinds that a source can list. */
export const SYNCED_KINDS: readonly FactKind[] = ['grant', 'membership', 'link', 'parent', 'suspension'];

/** Why a sync leaves an event unapplied. */
export type Restraint = (typeof RESTRAINTS)[number];

/** `event` is timed with the listing, and its surroundings are loaded. */
export function restraintOn(
  draft: Draft,
  { updates, origin, time = Infinity }: Event,
  policy: Policy,
  now: number,
): Restraint | undefined {
  const found = updates
    .filter(({ kind }) => kind !== 'roleCutoff')
    .flatMap((update) => onHeldFacts(draft, update))
    .map((update) => ({ update, fact: draft.get(update) }));
  const isOthers = (fact: Fact): boolean => fact.source !== origin.source;
  const others = found.filter(({ fact }) => fact && isOthers(fact) && standsUnder(policy, draft, fact, now));
  // To repeat another source's grant would make it this one's, to be removed by a later sync.
  if (others.some(({ update, fact }) => SYNCED_KINDS.includes(update.kind) || update.value !== fact?.value))
    return 'foreign';
  const differing = found.filter(({ update, fact }) => {
    if (fact?.value !== update.value) return true;
    // To drop what another has revoked is news too: the source may then list it anew.
    return update.value === null ? isOthers(fact) && fact.stamp < time : hasEnded(draft, fact);
  });
  if (differing.length === 0) return 'unchanged';
  return differing.some(({ fact }) => fact && fact.stamp > time) ? 'superseded' : undefined;
}

/** To cut a resource off is to take back the link to its parent. */
function onHeldFacts(draft: Draft, update: Update): Update[] {
  if (update.kind !== 'inheritCutoff') return [update];
  const removal = { ...update, kind: 'parent', value: null } as const;
  // A cutoff that names a parent covers the first one too, if that is the same.
  const isFirst = update.qualifier !== '' && draft.own(update.owner, 'parent')?.value === update.qualifier;
  return isFirst ? [removal, { ...removal, qualifier: '' }] : [removal];
}
