import type { Condition, Verdict } from '../conditions/condition.js';
import {
  type Described,
  disagree,
  type Prevailing,
  propertiesOf,
  type Sent,
  type Variables,
} from '../conditions/variables.js';
import { ANYONE, principalKey, resourceKey } from '../facts/keys.js';
import type { Question } from './question.js';
import type { World } from './records.js';

export type Judge = (condition: Condition) => Verdict;

export function describePrincipal(world: World, id: string, sent?: Sent, prevailing?: Prevailing): Described {
  return {
    id: id === ANYONE ? undefined : id,
    properties: propertiesOf(world(principalKey(id)).properties, sent, prevailing),
  };
}

/**
 * Evaluates each condition once, however many grants lead to it.
 *
 * Invariant: what a check sends cannot overrule what is stored. Where the two differ, a condition must hold for both.
 */
export function judgeOf(world: World, { principal, resource, type, properties, context }: Question): Judge {
  const stored = world(resourceKey(resource));
  const variablesOf = (prevailing: Prevailing): Variables => ({
    principal: describePrincipal(world, principal, properties?.principal, prevailing),
    resource: {
      id: resource,
      type: stored.type ?? type,
      properties: propertiesOf(stored.properties, properties?.resource, prevailing),
    },
    action: { properties: propertiesOf(undefined, properties?.action) },
    context: propertiesOf(undefined, context),
  });
  const isDisputed =
    disagree(stored.properties, properties?.resource) ||
    disagree(world(principalKey(principal)).properties, properties?.principal);
  const [asSent, asStored] = [variablesOf('sent'), isDisputed && variablesOf('stored')];
  const verdictOn: Judge = (condition) => {
    const verdict = condition.verdictOn(asSent);
    if (!verdict.holds || !asStored || condition.verdictOn(asStored).holds) return verdict;
    return { holds: false, failure: 'it does not hold for the stored properties' };
  };

  const verdicts = new Map<Condition, Verdict>();
  return (condition) => {
    const verdict = verdicts.get(condition) ?? verdictOn(condition);
    verdicts.set(condition, verdict);
    return verdict;
  };
}
