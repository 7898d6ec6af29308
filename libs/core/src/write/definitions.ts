/** A role's name means one thing in one place, and takes no grants along when it changes hands. */
import type { EventBody } from '#api';
import type { Event } from '../events/parse.js';
import { type Fact, roleOf, SELF, type Update } from '../facts/fact.js';
import { idOf, resourceKey, roleKey } from '../facts/keys.js';
import { NO_NOTES } from '../facts/notes.js';
import type { Policy } from '../policy.js';
import type { Draft } from './draft.js';
import { hasConfined, hasEnded } from './endings.js';
import { loadedBelow, upwardsFrom } from './tree.js';

/** The name's definitions that are confined to a resource above or below this one's, which it replaces. */
export async function overlapping(draft: Draft, definition: Update): Promise<Fact<'definition'>[]> {
  const { owner, qualifier } = definition;
  const count = draft.countInSlot(definition, 'definition');
  if (qualifier === '' || count === 0) return [];
  const own = resourceKey(qualifier);
  await draft.loadPlacesOfRoles();
  // Many tenants may use the name, or this one may be large, so the search starts from the smaller side.
  const below =
    loadedBelow(draft, own, count) ??
    draft
      .allOwn(owner, 'definition')
      .filter((other) => other.qualifier !== '')
      .map((other) => resourceKey(other.qualifier))
      .filter((place) => [...upwardsFrom(draft, place)].includes(own));
  // Deleted ones too, or it would matter when their deletion came.
  return [...new Set([...upwardsFrom(draft, own), ...below])]
    .flatMap((place) => (place === own ? [] : (draft.own(owner, 'definition', idOf(place)) ?? [])))
    .filter(({ value }) => value !== null);
}

/** Ties a grant that is about to be stored to the place whose definition it is made under, which a move cannot change. */
export function confine(draft: Draft, grant: Fact<'grant'>, { copied }: Event, isRaised: boolean): void {
  const address = { ...grant, kind: 'confinement', raisedIn: null, notes: NO_NOTES } as const;
  const [tie, replaced] = [draft.get(address), draft.get(grant)];
  // To copy a grant or cut it short is no decision about its meaning.
  if (tie?.value && replaced?.value && tie.stamp >= replaced.stamp && (copied !== undefined || isRaised)) {
    draft.put({ ...tie, stamp: Math.max(tie.stamp, grant.stamp) });
  } else if (copied !== 'export') {
    const places = hasConfined(draft, grant, 'definition') ? [...upwardsFrom(draft, grant.target)] : [];
    const [definition] = places
      .flatMap((place) => draft.own(roleKey(roleOf(grant)), 'definition', idOf(place)) ?? [])
      .filter((fact) => fact.value !== null && !hasEnded(draft, fact))
      .sort((left, right) => right.stamp - left.stamp);
    if (definition ?? tie)
      draft.put({ ...address, value: definition ? resourceKey(definition.qualifier) : null });
  }
}

/** The events that go with a change of policy: one for each name that it gives up, or takes from a customer. */
export async function handovers(
  draft: Draft,
  before: Pick<Policy['document'], 'roles'>,
  after: Policy,
): Promise<EventBody[]> {
  const added = [...after.roles.keys()].filter((role) => !Object.hasOwn(before.roles, role));
  const dropped = Object.keys(before.roles).filter((role) => !after.roles.has(role));
  await draft.loadSlots(added.map((role) => ({ owner: roleKey(role), target: SELF })));
  // Also if the customers have deleted it, each in its own place: what was granted above those places is left.
  const wasCustomers = (role: string): boolean => {
    const deletedAt = draft.own(roleKey(role), 'deletion')?.stamp ?? -Infinity;
    return draft
      .allOwn(roleKey(role), 'definition')
      .some(({ value, stamp }) => value !== null && stamp > deletedAt);
  };
  return [
    ...added
      .filter(wasCustomers)
      .map((role) => ({ type: 'role.deleted', data: { role, force: true } }) as const),
    ...dropped.map((role) => ({ type: 'role.released', data: { role } }) as const),
  ];
}
