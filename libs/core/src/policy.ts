import { z } from 'zod';
import {
  celSchema,
  isJsonObject,
  LIMITS,
  type Place,
  type PolicyDocument,
  policySchema,
  quote,
  type RoleDefinition,
  roleSchema,
  ruleSchema,
  SaysoError,
  validate,
} from '#api';
import { type ApprovalRules, compileApprovals } from './approval-rules.js';
import { type Budget, compileBudgets } from './budgets.js';
import { addPowers, Condition, type Powers, summaryOf, type Terms } from './conditions/condition.js';
import { Compiler } from './conditions/language.js';
import { type Selection, selectionOf } from './conditions/selection.js';
import { append } from './read/bare-fact.js';
import { compilingRules, type Rules } from './rules/compile.js';
import { asYaml, YamlFile } from './yaml.js';

/** The keys that hold lists of names. */
export const POLICY_LISTS = ['verb', 'verbs', 'reservedVerbs', 'links', 'after', 'requireRun'];

export const NO_POLICY: PolicyDocument = { roles: {} };

export interface Policy extends Rules, ApprovalRules {
  readonly document: PolicyDocument;
  /** Each role's verbs, with those of the roles that it includes. */
  readonly roles: ReadonlyMap<string, Powers>;
  readonly verbs: ReadonlySet<string>;
  /** The most that a customer's role can give. */
  readonly forCustomers: Powers;
  readonly reserved: ReadonlySet<string>;
  /** The role itself, and those that include it, directly or not. */
  readonly rolesIncluding: (role: string) => ReadonlySet<string>;
  readonly conditions: readonly Condition[];
  /** The parts of a check that any of them reads. */
  readonly sentValuesRead: Selection;
  /** Those that grants and links can name. */
  readonly namedConditions: ReadonlyMap<string, Condition>;
  readonly compiler: Compiler;
  /** By verb. */
  readonly budgets: ReadonlyMap<string, Budget>;
  readonly requireRun: ReadonlySet<string>;
}

/** Tells how many steps the policy's conditions and rules have taken since this call. For work that decides much in one go. */
export function stepCounter({ compiler }: Policy): () => number {
  const start = compiler.stepsTaken;
  return () => compiler.stepsTaken - start;
}

/** Reads a policy written in YAML or JSON. An error names its line. */
export function parsePolicy(text: string): Policy {
  const file = new YamlFile(text, 'invalid_policy', POLICY_LISTS);
  return file.naming([], () => readPolicy(file.value));
}

export function readPolicy(input: unknown): Policy {
  // Each entry is read apart from the whole, since z.record passes over one named __proto__.
  const section = <Entry>(key: string, schema: z.ZodType<Entry>, limit: number): Record<string, Entry> => {
    const entries = isJsonObject(input) && isJsonObject(input[key]) ? Object.entries(input[key]) : [];
    if (entries.length > limit)
      throw new SaysoError('too_large', `${key}: a policy holds at most ${limit} ${key}`);
    return Object.fromEntries(
      entries.map(([name, entry]) => [name, validate(schema, entry, 'invalid_policy', [key, name])]),
    );
  };
  const roles = section('roles', roleSchema, LIMITS.policyRoles);
  const rules = section('rules', ruleSchema, LIMITS.policyRules);
  const requires = section('requires', ruleSchema, LIMITS.policyRules);
  const conditions = section('conditions', celSchema, LIMITS.policyConditions);
  const whole = validate(policySchema, input, 'invalid_policy');
  const { links, reservedVerbs, administration, approvals, requireRun, budgets } = whole;
  return compilePolicy({
    roles,
    ...(links && { links }),
    ...(whole.rules && { rules }),
    ...(whole.requires && { requires }),
    ...(whole.conditions && { conditions }),
    ...(reservedVerbs && { reservedVerbs }),
    ...(administration && { administration }),
    ...(approvals && { approvals }),
    ...(requireRun && { requireRun }),
    ...(budgets && { budgets }),
  });
}

export function policyAsYaml(document: PolicyDocument): string {
  return asYaml(document);
}

export function compilePolicy(document: PolicyDocument): Policy {
  const steps = compiling(document);
  for (;;) {
    const { done, value } = steps.next();
    if (done) return value;
  }
}

let lastCompiled: { readonly json: string; readonly policy: Policy } | undefined;

/** Spares `storedPolicy` the work, which it does in one go. Invariant: `json` is the text of `policy.document`. */
export function keepCompiled(json: string, policy: Policy): void {
  lastCompiled = { json, policy };
}

export function storedPolicy(json: string): Policy {
  return lastCompiled?.json === json
    ? lastCompiled.policy
    : compilePolicy(JSON.parse(json) as PolicyDocument);
}

/** Yields after each role, condition and rule, for a caller that has other work to let in. */
export function* compiling(document: PolicyDocument): Generator<undefined, Policy> {
  const definitions = new Map(Object.entries(document.roles));
  yield;
  const [conditions, compiler] = [new Map<string, Condition>(), new Compiler()];
  const roles = new Map<string, Powers>();
  const widest = new Map<string, Terms>();
  const conditionsOfVerb = new Map<string, Set<Condition>>();
  let pairs = 0;
  for (const name of yield* includedFirst(definitions)) {
    const { verbs = [], includes = [] } = definitions.get(name) ?? {};
    const own = verbs.map((entry, index): [string, Terms] => {
      if (typeof entry === 'string') return [entry, 'always'];
      const condition = conditionOf(entry.when, conditions, compiler, [
        'roles',
        name,
        'verbs',
        index,
        'when',
      ]);
      const ofVerb = (conditionsOfVerb.get(entry.verb) ?? new Set<Condition>()).add(condition);
      conditionsOfVerb.set(entry.verb, ofVerb);
      if (ofVerb.size > LIMITS.conditionsPerVerb) {
        throw tooLarge(`${quote(entry.verb)} has over ${LIMITS.conditionsPerVerb} different conditions`);
      }
      return [entry.verb, [condition]];
    });
    const powers = new Map<string, Terms>();
    addPowers(widest, own);
    addPowers(powers, own);
    for (const included of new Set(includes)) addPowers(powers, roles.get(included));
    roles.set(name, powers);
    for (const terms of powers.values()) pairs += terms === 'always' ? 1 : terms.length;
    if (pairs > LIMITS.policyPairs) throw tooLarge(`together they hold over ${LIMITS.policyPairs} verbs`);
    yield;
  }
  const namedConditions = new Map<string, Condition>();
  for (const [name, source] of Object.entries(document.conditions ?? {})) {
    namedConditions.set(name, conditionOf(source, conditions, compiler, ['conditions', name]));
    yield;
  }
  const inRoles = new Set(widest.keys());
  yield;
  const rules = yield* compilingRules(document, inRoles);
  yield;
  const verbs = new Set(rules.rules.keys());
  const reserved = new Set(document.reservedVerbs);
  // A misspelt verb would leave the real one open.
  for (const [index, verb] of document.reservedVerbs?.entries() ?? [])
    refuseIfUnknown(verbs, verb, ['reservedVerbs', index]);
  for (const [type, verb] of Object.entries(document.administration ?? {}))
    refuseIfUnknown(verbs, verb, ['administration', type]);
  const forCustomers = new Map(widest);
  for (const verb of reserved) forCustomers.delete(verb);
  yield;
  return {
    ...rules,
    ...compileApprovals(document, verbs, (source, place) => conditionOf(source, conditions, compiler, place)),
    requireRun: new Set(document.requireRun),
    document,
    compiler,
    roles,
    verbs,
    forCustomers,
    reserved,
    rolesIncluding: includersIn(definitions),
    conditions: [...conditions.values()],
    sentValuesRead: selectionOf([...conditions.values()].flatMap(({ readsSent }) => readsSent)),
    namedConditions,
    budgets: compileBudgets(document.budgets ?? [], verbs),
  };
}

function refuseIfUnknown(verbs: ReadonlySet<string>, verb: string, place: Place): void {
  if (verbs.has(verb)) return;
  throw new SaysoError('invalid_policy', `${z.core.toDotPath(place)}: no role has the verb ${quote(verb)}`, {
    place,
  });
}

/** Found on demand, since for all roles at once they could be as many as the square of the policy. */
function includersIn(definitions: ReadonlyMap<string, RoleDefinition>): Policy['rolesIncluding'] {
  const direct = new Map<string, string[]>();
  for (const [role, { includes = [] }] of definitions)
    for (const each of includes) append(direct, each, role);
  const known = new Map<string, Set<string>>();
  return (role) => {
    let includers = known.get(role);
    if (includers) return includers;
    includers = new Set([role]);
    for (const each of includers) for (const includer of direct.get(each) ?? []) includers.add(includer);
    if (definitions.has(role)) known.set(role, includers);
    return includers;
  };
}

/** The same source is one condition, so that a check evaluates it once. */
function conditionOf(
  source: string,
  known: Map<string, Condition>,
  compiler: Compiler,
  place: Place,
): Condition {
  const condition = known.get(source) ?? compileCondition(source, compiler, place);
  if (known.has(source)) return condition;
  if (known.set(source, condition).size > LIMITS.policyConditions) {
    throw tooLarge(`together they hold over ${LIMITS.policyConditions} different conditions`);
  }
  if ([...known.values()].reduce((sum, { patternSize }) => sum + patternSize, 0) > LIMITS.policyPatternSize) {
    throw tooLarge(`their patterns compile to over ${LIMITS.policyPatternSize} instructions`);
  }
  return condition;
}

function compileCondition(source: string, compiler: Compiler, place: Place): Condition {
  try {
    return new Condition(source, compiler);
  } catch (error) {
    throw new SaysoError('invalid_policy', `${z.core.toDotPath(place)}: ${summaryOf(error)}`, { place });
  }
}

function tooLarge(problem: string): SaysoError {
  return new SaysoError('too_large', `roles: ${problem}`);
}

/** Role names, each after all that it includes. Keeps its own stack, as a chain may be as long as the policy. */
function* includedFirst(definitions: ReadonlyMap<string, RoleDefinition>): Generator<undefined, Set<string>> {
  const ordered = new Set<string>();
  const entered = new Set<string>();
  const pending = [...definitions.keys()];
  for (let name = pending.at(-1); name !== undefined; name = pending.at(-1)) {
    if (entered.has(name)) {
      ordered.add(name);
      pending.pop();
      yield;
      continue;
    }
    entered.add(name);
    for (const [index, included] of definitions.get(name)?.includes?.entries() ?? []) {
      if (ordered.has(included)) continue;
      if (entered.has(included) || !definitions.has(included)) {
        const fault = entered.has(included) ? 'makes a circle' : 'is not defined';
        throw new SaysoError(
          'invalid_policy',
          `role ${quote(name)} includes ${quote(included)}, which ${fault}`,
          {
            place: ['roles', name, 'includes', index],
          },
        );
      }
      pending.push(included);
    }
  }
  return ordered;
}
