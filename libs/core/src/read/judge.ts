import { canonicalJson, type ConditionUse } from '#api';
import type { Condition, Verdict } from '../conditions/condition.js';
import {
  type Described,
  disagree,
  type Prevailing,
  propertiesOf,
  type Sent,
  type Variables,
} from '../conditions/variables.js';
import { ANYONE, principalKey, PSEUDONYM_PREFIX, resourceKey } from '../facts/keys.js';
import { NONE } from './bare-fact.js';
import type { Question } from './question.js';
import type { World } from './records.js';

export type Judge = (condition: Condition, params?: Sent) => Verdict;

export function describePrincipal(world: World, id: string, sent?: Sent, prevailing?: Prevailing): Described {
  const { isErased, properties } = world(principalKey(id));
  return {
    // A pseudonym would get past a condition that keeps the id out.
    id: id === ANYONE || isErased ? undefined : id,
    properties: propertiesOf(properties, sent, prevailing),
  };
}

/**
 * Evaluates each of the roles' conditions once, however many grants lead to it.
 *
 * Invariant: what a check sends cannot overrule what is stored. Where the two differ, a condition must hold for both,
 * or for neither; and a grant's `params` replace what `context` has under the same names.
 */
export function judgeOf(world: World, question: Question, now: number): Judge {
  const given = question.assuming ?? question.judge;
  if (given) return given;
  const readings = readingsOf(world, question, now);
  const verdictOn: Judge = (condition, params) => {
    const { sent, stored } = readings(params);
    const verdict = condition.verdictOn(sent);
    if (stored === sent || verdict.failure !== undefined) return verdict;
    const other = condition.verdictOn(stored);
    if (other.holds === verdict.holds) return other;
    return {
      holds: false,
      failure: `it does not hold for the ${other.holds ? 'sent' : 'stored'} properties`,
    };
  };

  if (question.outcomes) return remembering(verdictOn, question.resource, question.outcomes);
  const verdicts = new Map<Condition, Verdict>();
  return (condition, params) => {
    if (params) return verdictOn(condition, params);
    const verdict = verdicts.get(condition) ?? verdictOn(condition);
    verdicts.set(condition, verdict);
    return verdict;
  };
}

/** A condition's variables, by which properties prevail. They are one object if the two agree. */
export function readingsOf(
  world: World,
  question: Question,
  now: number,
): (params: Sent) => Record<Prevailing, Variables> {
  const { principal, resource, type, properties, context } = question;
  const record = world(resourceKey(resource));
  const described = record.properties && withIdBack(record.properties, question);
  const variablesOf = (prevailing: Prevailing): Variables => ({
    principal: describePrincipal(world, principal, properties?.principal, prevailing),
    resource: {
      id: resource,
      type: record.type ?? type,
      properties: propertiesOf(described, properties?.resource, prevailing),
    },
    action: { properties: propertiesOf(undefined, properties?.action) },
    context: propertiesOf(undefined, context),
    params: NONE,
    now: new Date(now),
  });
  const isDisputed =
    disagree(described, properties?.resource) ||
    disagree(world(principalKey(principal)).properties, properties?.principal);
  const [asSent, asStored] = [variablesOf('sent'), isDisputed && variablesOf('stored')];
  return (given) => {
    const params =
      given && question.pseudonymOf
        ? (JSON.parse(withIdBack(JSON.stringify(given), question)) as Sent)
        : given;
    const sent = withParams(asSent, params);
    return { sent, stored: asStored ? withParams(asStored, params) : sent };
  };
}

/** Or else a list of those who are kept out would miss someone who had been erased. */
function withIdBack(json: string, { principal, pseudonymOf }: Question): string {
  if (!pseudonymOf || !json.includes(PSEUDONYM_PREFIX)) return json;
  return json.replaceAll(pseudonymOf(principal), () => JSON.stringify(principal).slice(1, -1));
}

function remembering(judge: Judge, resource: string, outcomes: NonNullable<Question['outcomes']>): Judge {
  return (condition, params) => {
    const name = canonicalJson([resource, condition.source, params ?? null]);
    if (!outcomes.has(name)) {
      const { holds, failure } = judge(condition, params);
      outcomes.set(name, failure === undefined ? holds : null);
    }
    const holds = outcomes.get(name);
    return holds == null ? { holds: false, failure: 'it failed' } : { holds };
  };
}

function withParams(variables: Variables, given: Sent): Variables {
  if (!given) return variables;
  const params = propertiesOf(undefined, given);
  return { ...variables, params, context: new Map([...variables.context, ...params]) };
}

/** For the condition of a grant or link. */
export function verdictOnUse(world: World, judge: Judge, { name, params }: ConditionUse): Verdict {
  const condition = world('policy').namedConditions.get(name);
  return condition ? judge(condition, params) : { holds: false, failure: 'the policy does not define it' };
}
