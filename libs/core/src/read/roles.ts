/**
 * What a role gives. A name that the policy defines is the policy's. Any other may have several definitions, each
 * confined to one customer's part of the tree, so what it means depends on the path.
 */
import { either, type Powers, type Terms } from '../conditions/condition.js';
import { EVERYTHING, type ResourceKey, roleKey } from '../facts/keys.js';
import type { Holding } from '../rules/rule.js';
import { isCutOff } from './cutoffs.js';
import type { Grant } from './held.js';
import { isWithin, type Path, pathOf } from './path.js';
import type { World } from './records.js';
import type { CustomerRole } from './role-record.js';

/** A role's name, and the customer's definition that it has in some place. */
export interface Role {
  readonly name: string;
  readonly definition?: CustomerRole | undefined;
}

/** Each meaning that the name has anywhere. */
export function rolesNamed(world: World, name: string): Role[] {
  if (world('policy').roles.has(name)) return [{ name }];
  return Array.from(world(roleKey(name)).definitions.values(), (definition) => ({ name, definition }));
}

/**
 * A move can put two definitions on one line of parents, and then the later counts. Where a path forks, as into
 * two tenants, only those count that lie above or below `origin`.
 */
export function roleOn(world: World, name: string, path: Path, origin = EVERYTHING): Role | undefined {
  if (world('policy').roles.has(name)) return { name };
  const { definitions } = world(roleKey(name));
  let definition: CustomerRole | undefined;
  for (const key of path.steps.keys()) {
    const found = definitions.get(key);
    if (!found || (definition && definition.definedAt >= found.definedAt)) continue;
    if (!path.forks || isAbove(world, key, origin, path) || isAbove(world, origin, key, path))
      definition = found;
  }
  return definition && { name, definition };
}

/** Of two steps of the path. Its first may be placed by the check alone. */
function isAbove(world: World, upper: ResourceKey, lower: ResourceKey, { steps }: Path): boolean {
  return lower === steps.keys().next().value || isWithin(world, lower, upper);
}

/** The role that a grant on `on` gives at the end of the path, unless it has ended there or was meant for another. */
export function roleGranted(world: World, grant: Grant, on: ResourceKey, path: Path): Role | undefined {
  const role = roleOn(world, grant.role, path, grant.under ?? on);
  return role &&
    !hasLostRole(world, grant, () => path) &&
    !hasMovedOut(world, grant, () => path) &&
    !predates(world, grant, on, role, path)
    ? role
    : undefined;
}

/** Whether the grant has left the place that it was made under, while the name is other customers' too. */
export function hasMovedOut(
  world: World,
  { role, under }: Pick<Grant, 'role' | 'under'>,
  path: () => Path,
): boolean {
  return under !== undefined && world(roleKey(role)).isShared && !path().steps.has(under);
}

/** Whether the grant lies above a customer's definition and is older, while the name is other customers' too. */
export function predates(
  world: World,
  grant: Pick<Grant, 'stamp'>,
  on: ResourceKey,
  { name, definition }: Role,
  path: Path,
): boolean {
  if (!definition || grant.stamp >= definition.definedAt || !world(roleKey(name)).isShared) return false;
  const under = definition.under ?? EVERYTHING;
  return on !== under && isAbove(world, on, under, path);
}

/** A customer's role gives a verb on no wider terms than the policy's roles do between them. */
export function termsOf(world: World, { name, definition }: Role, verb: string): Terms | undefined {
  const { roles, forCustomers } = world('policy');
  if (!definition) return roles.get(name)?.get(verb);
  const widest = forCustomers.get(verb);
  if (!widest || definition.verbs.has(verb)) return widest;
  let terms: Terms | undefined;
  for (const included of definition.includes) {
    const more = roles.get(included)?.get(verb);
    if (more) terms = either(terms, more);
  }
  return terms;
}

/** On what terms a grant of the role makes the holding true. */
export function termsFor(world: World, role: Role, { kind, name }: Holding): Terms | undefined {
  if (kind === 'granted') return termsOf(world, role, name);
  const includers = world('policy').rolesIncluding(name);
  return includers.has(role.name) || role.definition?.includes.some((each) => includers.has(each))
    ? 'always'
    : undefined;
}

/** Whether a grant of that name makes one of the holdings true, in any of its meanings. */
export function mayGive(world: World, name: string, holdings: readonly Holding[]): boolean {
  return rolesNamed(world, name).some((role) => holdings.some((holding) => termsFor(world, role, holding)));
}

/** The policy's roles whose grants make one of the holdings true. */
export function rolesGiving(world: World, holdings: readonly Holding[]): Set<string> {
  const roles = [...world('policy').roles.keys()];
  return new Set(roles.filter((name) => mayGive(world, name, holdings)));
}

export function powersOf(world: World, role: Role): Powers {
  const { roles } = world('policy');
  const verbsOf = (name: string): string[] => [...(roles.get(name)?.keys() ?? [])];
  if (!role.definition) return roles.get(role.name) ?? new Map();
  const powers = new Map<string, Terms>();
  for (const verb of new Set([...role.definition.verbs, ...role.definition.includes.flatMap(verbsOf)])) {
    const terms = termsOf(world, role, verb);
    if (terms) powers.set(verb, terms);
  }
  return powers;
}

/** Whether nothing has ended the grant, whatever it may give and whenever it starts. */
export function grantStands(world: World, grant: Grant, on: ResourceKey, now: number): boolean {
  return (
    now < grant.validity.expiresAt &&
    (world('policy').bans.roles.has(grant.role)
      ? grant.stamp > world(on).deletedAt
      : !isCutOff(world, grant, on)) &&
    !hasLostRole(world, grant, () => pathOf(world, on))
  );
}

/** Few roles are deleted in one place only, so the path is found only for those. */
export function hasLostRole(
  world: World,
  { role, stamp }: Pick<Grant, 'role' | 'stamp'>,
  path: () => Path,
): boolean {
  const { grantsEndedAt, deletedUnder } = world(roleKey(role));
  if (stamp <= grantsEndedAt) return true;
  return (
    deletedUnder.size > 0 &&
    [...path().steps.keys()].some((key) => stamp <= (deletedUnder.get(key) ?? -Infinity))
  );
}
