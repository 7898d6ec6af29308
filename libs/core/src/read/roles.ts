/** What a role gives. A name that the policy defines is the policy's, whatever a customer has said of it. */
import { addPowers, either, type Powers, type Terms } from '../conditions/condition.js';
import { type ResourceKey, roleKey } from '../facts/keys.js';
import type { CustomerRole, Grant, World } from './records.js';
import { grantHolds, type Path } from './walk.js';

const NOTHING: Powers = new Map();

export function customerRoleOf(world: World, role: string): CustomerRole | undefined {
  return world('policy').roles.has(role) ? undefined : world(roleKey(role)).definition;
}

export function termsOf(world: World, role: string, verb: string): Terms | undefined {
  const { roles, verbs } = world('policy');
  const powers = roles.get(role);
  if (powers) return powers.get(verb);
  const { definition } = world(roleKey(role));
  if (definition?.verbs.has(verb) && verbs.has(verb)) return 'always';
  let terms: Terms | undefined;
  for (const included of definition?.includes ?? []) {
    const more = roles.get(included)?.get(verb);
    if (more) terms = either(terms, more);
  }
  return terms;
}

export function powersOf(world: World, role: string): Powers {
  const { roles, verbs } = world('policy');
  const definition = customerRoleOf(world, role);
  if (!definition) return roles.get(role) ?? NOTHING;
  const powers = new Map<string, Terms>();
  for (const verb of definition.verbs) if (verbs.has(verb)) powers.set(verb, 'always');
  for (const included of definition.includes) addPowers(powers, roles.get(included));
  return powers;
}

/** Whether the grant's role has not been deleted since, and is not confined to somewhere off the path. */
export function roleCounts(world: World, grant: Grant, path: Path): boolean {
  const { deletedAt, definition } = world(roleKey(grant.role));
  if (grant.stamp <= deletedAt) return false;
  return !definition?.under || path.steps.has(definition.under) || world('policy').roles.has(grant.role);
}

/** Whether nothing has ended the grant, whatever it may give. */
export function grantStands(world: World, grant: Grant, on: ResourceKey, now: number): boolean {
  return grantHolds(grant, world(on), now) && grant.stamp > world(roleKey(grant.role)).deletedAt;
}
