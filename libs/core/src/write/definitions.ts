/** A role's name means one thing in one place, and takes no grants along when it changes hands. */
import type { EventBody } from '#api';
import { type Claim, type Fact, SELF } from '../facts/fact.js';
import { resourceKey, roleKey } from '../facts/keys.js';
import type { Policy } from '../policy.js';
import type { Draft } from './draft.js';
import { upwardsFrom } from './tree.js';

/** The name's definitions that are confined to a resource above or below this one's, which it replaces. */
export async function overlapping(draft: Draft, definition: Claim): Promise<Fact[]> {
  // Deleted ones too, or it would matter when their deletion came.
  const others = draft
    .allOwn(definition.owner, 'definition')
    .filter(
      ({ qualifier, value }) => value !== null && qualifier !== '' && qualifier !== definition.qualifier,
    );
  if (definition.qualifier === '' || others.length === 0) return [];
  const own = resourceKey(definition.qualifier);
  await draft.loadLineages([own, ...others.map(({ qualifier }) => resourceKey(qualifier))]);
  const above = new Set(upwardsFrom(draft, own));
  return others.filter(
    ({ qualifier }) =>
      above.has(resourceKey(qualifier)) || [...upwardsFrom(draft, resourceKey(qualifier))].includes(own),
  );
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
