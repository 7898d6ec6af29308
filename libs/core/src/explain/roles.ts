import { quote } from '#api';
import type { Condition, Terms } from '../conditions/condition.js';
import { confinementOf, type Fact, roleOf } from '../facts/fact.js';
import { EVERYTHING, idOf, type ResourceKey, roleKey } from '../facts/keys.js';
import type { Judge } from '../read/judge.js';
import type { Path } from '../read/path.js';
import type { World } from '../read/records.js';
import { hasMovedOut, predates, type Role, roleOn, rolesNamed, termsFor, termsOf } from '../read/roles.js';
import type { Holding } from '../rules/rule.js';
import type { Draft } from '../write/draft.js';
import { deletionsOn } from '../write/endings.js';
import { obstacle, type Obstacle, type RoleStep, witnessOf } from './explanation.js';
import { conditionUnmet, deedOf, enderOf, nameOf, outcomeOf } from './lapses.js';

export interface Asked {
  readonly world: World;
  readonly draft: Draft;
  readonly holding: Holding;
  readonly path: Path;
  readonly judge: Judge;
}

/** Why the grant's role does not give the verb here, if it does not. */
export function shortcomingOf(
  grant: Fact<'grant'>,
  { world, draft, holding, path, judge }: Asked,
): Obstacle | undefined {
  const [granted, wanted] = [roleOf(grant), quote(holding.name)];
  const name = `role ${quote(granted)}`;
  const named = rolesNamed(world, granted);
  const here = roleOn(world, granted, path, originOf(draft, grant));
  // Other customers' definitions are none of the asker's business.
  const role = here ?? (named.length === 1 ? named[0] : undefined);
  if (!role) return obstacle('role_undefined', `nothing defines ${name}${named.length > 0 ? ' here' : ''}`);
  const definition = role.definition && madeBy(draft, role);
  const terms = termsFor(world, role, holding);
  if (!terms) return obstacle('role_lacks_verb', `${name} does not have ${wanted}`, definition);
  const under = nameOf(role.definition?.under ?? EVERYTHING);
  if (!here) return obstacle('role_confined', `${name} counts only on and below ${under}`, definition);
  if (predates(world, grant, grant.target, role, path))
    return obstacle(
      'role_confined',
      `the grant lies above ${under}, and is older than its ${name}`,
      definition,
    );
  const tie = confinementOfGrant(draft, grant);
  const madeUnder = tie?.value;
  if (madeUnder && hasMovedOut(world, { role: granted, under: madeUnder }, () => path))
    return obstacle(
      'role_confined',
      `the grant is of the ${name} of ${nameOf(madeUnder)}, which it has left`,
      tie,
    );
  const [deletion] = deletionsOn(draft, grant, path.steps.keys()).filter(({ stamp }) => stamp >= grant.stamp);
  if (deletion && !enderOf(draft, grant))
    return obstacle('grant_ended', `the grant ended here when ${deedOf(deletion)}`, deletion);
  if (terms === 'always' || terms.some((condition) => judge(condition).holds))
    return conditionUnmet(world, judge, grant);
  const verdicts = terms.map(
    (condition) => `${JSON.stringify(condition.source)} ${outcomeOf(judge(condition))}`,
  );
  return obstacle('condition_unmet', `the condition ${verdicts.join(', and ')}`);
}

export interface Line {
  readonly roles: RoleStep[];
  readonly condition?: string;
}

/** For a grant that gives the verb: the includes that lead to it, and the condition that held. */
export function lineOf(grant: Fact<'grant'>, { world, draft, holding, path, judge }: Asked): Line {
  if (holding.kind === 'role') return { roles: [] };
  const [name, verb, origin] = [roleOf(grant), holding.name, originOf(draft, grant)];
  const terms = termsOf(world, roleOn(world, name, path, origin) as Role, verb) as Terms;
  const held = terms === 'always' ? undefined : terms.find((condition) => judge(condition).holds);
  const { document } = world('policy');
  const roles: RoleStep[] = [];
  for (let at: string | undefined = name; at !== undefined;) {
    const role = roleOn(world, at, path, origin) as Role;
    roles.push({ role: at, ...witnessOf(madeBy(draft, role)) });
    const { verbs = [], includes = [] }: Listing = role.definition ?? document.roles[at] ?? {};
    const listsIt = [...verbs].some((entry) =>
      typeof entry === 'string'
        ? entry === verb && (!held || role.definition)
        : entry.verb === verb && entry.when === held?.source,
    );
    at = listsIt
      ? undefined
      : includes.find((other) => has(world('policy').roles.get(other)?.get(verb), held));
  }
  return { roles, ...(held && { condition: held.source }) };
}

function confinementOfGrant(draft: Draft, grant: Fact<'grant'>): Fact<'confinement'> | undefined {
  const tie = draft.get({ ...grant, kind: 'confinement' });
  return tie && tie.stamp >= grant.stamp ? tie : undefined;
}

function originOf(draft: Draft, grant: Fact<'grant'>): ResourceKey {
  return confinementOfGrant(draft, grant)?.value ?? grant.target;
}

function madeBy(draft: Draft, { name, definition }: Role): Fact | undefined {
  if (!definition) return draft.own('policy', 'document');
  return draft.own(roleKey(name), 'definition', confinementOf(definition.under && idOf(definition.under)));
}

interface Listing {
  readonly verbs?: Iterable<string | { verb: string; when: string }>;
  readonly includes?: readonly string[];
}

function has(terms: Terms | undefined, condition: Condition | undefined): boolean {
  return condition ? terms !== 'always' && !!terms?.includes(condition) : terms === 'always';
}
