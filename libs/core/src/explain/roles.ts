import type { Condition, Terms } from '../conditions/condition.js';
import { quote } from '../errors.js';
import { roleKey } from '../facts/keys.js';
import type { Judge } from '../read/judge.js';
import type { World } from '../read/records.js';
import { customerRoleOf, termsOf } from '../read/roles.js';
import type { Path } from '../read/walk.js';
import type { Draft } from '../write/draft.js';
import { obstacle, type Obstacle, type RoleStep, witnessOf } from './explanation.js';
import { nameOf } from './lapses.js';

export interface Asked {
  readonly world: World;
  readonly draft: Draft;
  readonly verb: string;
  readonly path: Path;
  readonly judge: Judge;
}

/** Why the role does not give the verb here, if it does not. */
export function shortcomingOf(
  role: string,
  { world, draft, verb, path, judge }: Asked,
): Obstacle | undefined {
  const name = `role ${quote(role)}`;
  const customers = customerRoleOf(world, role);
  const definition = customers && draft.own(roleKey(role), 'definition');
  if (!customers && !world('policy').roles.has(role))
    return obstacle('role_undefined', `nothing defines ${name}`);
  const terms = termsOf(world, role, verb);
  if (!terms) return obstacle('role_lacks_verb', `${name} does not have ${quote(verb)}`, definition);
  if (customers?.under && !path.steps.has(customers.under)) {
    return obstacle(
      'role_confined',
      `${name} counts only on and below ${nameOf(customers.under)}`,
      definition,
    );
  }
  if (terms === 'always' || terms.some((condition) => judge(condition) === true)) return undefined;
  const verdicts = terms.map((condition) => {
    const verdict = judge(condition);
    return `${JSON.stringify(condition.source)} ${typeof verdict === 'string' ? `failed: ${quote(verdict)}` : 'is false'}`;
  });
  return obstacle('condition_unmet', `the condition ${verdicts.join(', and ')}`);
}

/** For a role that gives the verb: the includes that lead to it, and the condition that held. */
export function lineOf(
  role: string,
  { world, draft, verb, judge }: Asked,
): { roles: RoleStep[]; condition?: string } {
  const terms = termsOf(world, role, verb) as Terms;
  const held = terms === 'always' ? undefined : terms.find((condition) => judge(condition) === true);
  const { document } = world('policy');
  const roles: RoleStep[] = [];
  for (let at: string | undefined = role; at !== undefined;) {
    const customers = customerRoleOf(world, at);
    const made = customers ? draft.own(roleKey(at), 'definition') : draft.own('policy', 'document');
    roles.push({ role: at, ...witnessOf(made) });
    const { verbs = [], includes = [] }: Listing = customers ?? document.roles[at] ?? {};
    const listsIt = [...verbs].some((entry) =>
      typeof entry === 'string'
        ? !held && entry === verb
        : entry.verb === verb && entry.when === held?.source,
    );
    at = listsIt
      ? undefined
      : includes.find((other) => has(world('policy').roles.get(other)?.get(verb), held));
  }
  return { roles, ...(held && { condition: held.source }) };
}

interface Listing {
  readonly verbs?: Iterable<string | { verb: string; when: string }>;
  readonly includes?: readonly string[];
}

function has(terms: Terms | undefined, condition: Condition | undefined): boolean {
  return condition ? terms !== 'always' && !!terms?.includes(condition) : terms === 'always';
}
