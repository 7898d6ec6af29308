/**
 * An erased principal's facts go on under a pseudonym that is derived from the id. Events and checks that name the id
 * are taken to name the pseudonym, so all that was taken away stays so, and the id is not stored again.
 */
import { BEFORE_ALL, type Stamp } from '#api';
import { erased, type Fact, MARK, ownUpdate, SELF } from '../facts/fact.js';
import { principalKey, type RecordKey, resourceKey } from '../facts/keys.js';
import { NO_NOTES } from '../facts/notes.js';
import type { Policy } from '../policy.js';
import { ERASURE_IN_USE } from '../read/relations-record.js';
import { personalLinksOf } from '../rules/dependencies.js';
import type { Application } from './apply.js';
import type { Draft } from './draft.js';
import { isObstacle } from './kept-blocks.js';
import { isBan } from './relations.js';

export interface Alias {
  readonly id: string;
  readonly pseudonym: string;
}

/** An address stands for a person wherever it occurs. Another id may be a word or a number that means something else. */
export const isAddress = (id: string): boolean => /^[^@\s]+@[^@\s]+$/.test(id);

/** Whether links that name the id mean the person, and not a resource of the same id. `link` is one that is on its way. */
export async function isPersonInLinks(
  draft: Draft,
  policy: Policy,
  id: string,
  link?: string,
): Promise<boolean> {
  const key = resourceKey(id);
  const facts = (await factsAbout(draft, key)).filter(({ notes }) => !notes.erased);
  if (facts.some(({ kind }) => kind !== 'link') || (await draft.related('parent', [key])).length > 0)
    return false;
  const pointing = facts.flatMap(({ target, qualifier }) => (target === key ? qualifier : []));
  return isAddress(id) || personalLinksOf(policy).some((name) => name === link || pointing.includes(name));
}

export async function isErased(draft: Draft, pseudonym: string): Promise<boolean> {
  const mark = ownUpdate(principalKey(pseudonym), 'erasure', MARK);
  await draft.loadSlots([mark]);
  return draft.get(mark)?.value === MARK;
}

/** Comes after the `principal.erased`, which has deleted the principal. The properties do not go along. */
export async function moveToPseudonym(
  draft: Draft,
  { id, pseudonym }: Alias,
  withLinks: boolean,
): Promise<void> {
  for (const keyOf of withLinks ? [principalKey, resourceKey] : [principalKey]) {
    const renamed = (key: string): string => (key === keyOf(id) ? keyOf(pseudonym) : key);
    for (const fact of await factsAbout(draft, keyOf(id))) {
      if (fact.notes.erased) continue;
      const moved = { ...fact, owner: renamed(fact.owner), target: renamed(fact.target) } as Fact;
      draft.put(erased(fact));
      draft.put(moved.kind === 'properties' ? { ...moved, value: null, notes: NO_NOTES } : moved);
    }
  }
}

/** It needs no stamp to win: an erasure that comes late still erases. False if it had been marked already. */
export async function markErased(
  draft: Draft,
  pseudonym: string,
  { event, stamp }: Application,
): Promise<boolean> {
  if (await isErased(draft, pseudonym)) return false;
  const standing = { ...event.origin, stamp, era: draft.era, raisedIn: null, notes: NO_NOTES };
  draft.put({ ...ownUpdate(principalKey(pseudonym), 'erasure', MARK), ...standing });
  if (!draft.get(ERASURE_IN_USE))
    draft.put({ ...ERASURE_IN_USE, ...standing, source: null, eventId: null, author: undefined });
  return true;
}

/** Whether what was applied to the pseudonym has given it something anew, as when the person signs up again. */
export function welcomes(draft: Draft, policy: Policy, pseudonym: string, application: Application): boolean {
  const { event, outcome, stamp } = application;
  const gives =
    ['member.added', 'principal.upserted', 'link.added'].includes(event.type) ||
    event.updates.some(
      (update) => update.kind === 'grant' && update.value !== null && !isBan(update, policy),
    );
  return gives && outcome === 'applied' && stamp > deletionOf(draft, pseudonym);
}

function deletionOf(draft: Draft, pseudonym: string): Stamp {
  return Math.max(BEFORE_ALL, ...draft.allOwn(principalKey(pseudonym), 'deletion').map(({ stamp }) => stamp));
}

/** The id is in use again. It takes over what restrains the pseudonym and what is newer than the erasure, and nothing else. */
export async function bringBack(draft: Draft, policy: Policy, { id, pseudonym }: Alias): Promise<void> {
  const facts = await draft.related('owner', [principalKey(pseudonym)]);
  const deletedAt = deletionOf(draft, pseudonym);
  for (const fact of facts) {
    const isNewer = fact.target !== SELF && fact.stamp > deletedAt;
    if (fact.kind === 'erasure' || isNewer) draft.put(erased(fact));
    if (fact.kind !== 'erasure' && (isNewer || fact.target === SELF || isObstacle(fact, policy)))
      draft.put({ ...fact, owner: principalKey(id) } as Fact);
  }
}

async function factsAbout(draft: Draft, key: RecordKey): Promise<Fact[]> {
  return [...new Set([...(await draft.related('owner', [key])), ...(await draft.related('target', [key]))])];
}
