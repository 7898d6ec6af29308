import type { Condition } from '../conditions/condition.js';
import { type Described, propertiesOf, type Variables } from '../conditions/variables.js';
import { ANYONE, principalKey, resourceKey } from '../facts/keys.js';
import type { JsonObject } from '../json.js';
import type { Question } from './decide.js';
import type { World } from './records.js';

export type Judge = (condition: Condition) => ReturnType<Condition['verdictOn']>;

export function describePrincipal(world: World, id: string, sent?: JsonObject | null): Described {
  return {
    id: id === ANYONE ? undefined : id,
    properties: propertiesOf(world(principalKey(id)).properties, sent),
  };
}

/** Evaluates each condition once, however many grants lead to it. */
export function judgeOf(world: World, { principal, resource, type, properties, context }: Question): Judge {
  const stored = world(resourceKey(resource));
  const variables: Variables = {
    principal: describePrincipal(world, principal, properties?.principal),
    resource: {
      id: resource,
      type: stored.type ?? type,
      properties: propertiesOf(stored.properties, properties?.resource),
    },
    action: { properties: propertiesOf(undefined, properties?.action) },
    context: propertiesOf(undefined, context),
  };
  const verdicts = new Map<Condition, boolean | string>();
  return (condition) => {
    const verdict = verdicts.get(condition) ?? condition.verdictOn(variables);
    verdicts.set(condition, verdict);
    return verdict;
  };
}
