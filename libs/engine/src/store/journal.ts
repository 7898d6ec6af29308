import { idSchema, PARENT } from '#api';
import {
  type Draft,
  groupKey,
  hasPast,
  idOf,
  isSpent,
  principalKey,
  type RecordKey,
  resourceKey,
} from '#core';
import type { Entry } from '../ports/past.js';
import type { Revision, Written } from '../ports/sessions.js';

/** An entry, and how many facts the draft had been given by then. */
export interface Noted {
  readonly entry: Entry;
  readonly puts: number;
}

const FIELDS_NAMING = Object.entries({
  principal: principalKey,
  actor: principalKey,
  group: groupKey,
  subgroup: groupKey,
  resource: resourceKey,
  workspace: resourceKey,
  under: resourceKey,
});

/** The people, groups and resources that an entry is about. */
export function subjectsOf({ data }: Entry): RecordKey[] {
  const keys: RecordKey[] = [];
  for (const [field, keyOf] of FIELDS_NAMING) {
    const id = data[field];
    if (typeof id === 'string') keys.push(keyOf(id));
  }
  // A link may point to a person.
  if (typeof data.link === 'string' && data.link !== PARENT) keys.push(principalKey(data.to as string));
  return keys;
}

/** Each changed fact goes to the first entry that was noted after it was put. */
export function* writtenBy(draft: Draft, noted: readonly Noted[]): Generator<Written> {
  const entries: number[] = [];
  for (const [index, { puts }] of noted.entries()) while (entries.length < puts) entries.push(index);
  for (const { fact, put, isNew } of draft.writes)
    yield { fact, entry: entries[put] ?? noted.length, mayReplace: !isNew && hasPast(fact) };
}

/** History is searched by way of the facts that it has left, so only what leaves none needs an index of its own. */
export function mentionsIn(entries: readonly Entry[], facts: readonly Written[]): Revision['mentions'] {
  const mentions = new Set<string>();
  for (const entry of entries) {
    for (const key of subjectsOf(entry)) mentions.add(key);
    if (entry.by !== undefined) mentions.add(principalKey(entry.by));
  }
  for (const { fact } of facts) {
    if (isSpent(fact) || !hasPast(fact)) continue;
    mentions.delete(fact.owner);
    mentions.delete(fact.target);
  }
  // A `by` may be any text.
  return [...mentions].filter((key): key is RecordKey => idSchema.safeParse(idOf(key)).success);
}
