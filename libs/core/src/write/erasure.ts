/**
 * An erased principal's facts go on under a pseudonym that is derived from the id. Events and checks that name the id
 * are taken to name the pseudonym, so all that was taken away stays so, and the id is not stored again.
 */
import { BEFORE_ALL, type Stamp } from '#api';
import { erased, type Fact, MARK, ownUpdate, roleOf, SELF } from '../facts/fact.js';
import { principalKey, type RecordKey, resourceKey } from '../facts/keys.js';
import { NO_NOTES } from '../facts/notes.js';
import type { Policy } from '../policy.js';
import { isRead } from '../read/bare-fact.js';
import { ERASURE_IN_USE } from '../read/relations-record.js';
import { personalLinksOf } from '../rules/dependencies.js';
import type { Application } from './apply.js';
import type { Draft } from './draft.js';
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
  { id, pseudonym }: Alias,
  link?: string,
): Promise<boolean> {
  if ((await factsAbout(draft, resourceKey(pseudonym))).length > 0) return true;
  const key = resourceKey(id);
  const facts = await factsAbout(draft, key);
  const isResource = facts.some(({ kind }) => kind !== 'link' && kind !== 'listed');
  if (isResource || (await draft.related('parent', [key])).length > 0) return false;
  const pointing = facts.flatMap(({ target, qualifier }) => (target === key ? qualifier : []));
  return isAddress(id) || personalLinksOf(policy).some((name) => name === link || pointing.includes(name));
}

/** Invariant: this agrees with what checks go by. An export may bring the mark to a store in which the id is in use. */
export async function isErased(draft: Draft, { id, pseudonym }: Alias): Promise<boolean> {
  if (!(await isMarked(draft, pseudonym))) return false;
  return !(await draft.related('owner', [principalKey(id)])).some(
    (fact) => isRead(fact) && !fact.notes.erased,
  );
}

async function isMarked(draft: Draft, pseudonym: string): Promise<boolean> {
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
    for (const fact of await factsAbout(draft, keyOf(id))) {
      const moved = renamed(fact, keyOf(id), keyOf(pseudonym));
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
  if (await isMarked(draft, pseudonym)) return false;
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

/**
 * The id is in use again. It takes over what restrains the pseudonym, what has lifted that, and what is newer than the
 * erasure. It takes the links too, since others may have access by them, which their removal has to reach.
 */
export async function bringBack(draft: Draft, policy: Policy, { id, pseudonym }: Alias): Promise<void> {
  const facts = await draft.related('owner', [principalKey(pseudonym)]);
  const deletedAt = deletionOf(draft, pseudonym);
  for (const fact of facts.filter(({ notes }) => !notes.erased)) {
    const isNewer = fact.target !== SELF && fact.stamp > deletedAt;
    if (fact.kind === 'erasure' || isNewer) draft.put(erased(fact));
    if (fact.kind !== 'erasure' && (isNewer || fact.target === SELF || isAboutObstacle(fact, policy)))
      draft.put(renamed(fact, principalKey(pseudonym), principalKey(id)));
  }
  for (const link of await factsAbout(draft, resourceKey(pseudonym))) {
    draft.put(erased(link));
    draft.put(renamed(link, resourceKey(pseudonym), resourceKey(id)));
  }
}

function isAboutObstacle(fact: Fact, policy: Policy): boolean {
  if (fact.kind === 'roleCutoff') return policy.bans.roles.has(roleOf(fact));
  return fact.kind === 'block' || isBan(fact, policy);
}

function renamed(fact: Fact, from: RecordKey, to: RecordKey): Fact {
  const [owner, target] = [fact.owner, fact.target].map((key) => (key === from ? to : key));
  return { ...fact, owner, target } as Fact;
}

async function factsAbout(draft: Draft, key: RecordKey): Promise<Fact[]> {
  const facts = new Set([
    ...(await draft.related('owner', [key])),
    ...(await draft.related('target', [key])),
  ]);
  return [...facts].filter(({ notes }) => !notes.erased);
}
