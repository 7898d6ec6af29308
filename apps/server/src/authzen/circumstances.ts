import { type Circumstances, type Intent, validate } from '#core';
import { agentSchema, type Evaluation } from './schemas.js';

type Described = Pick<Evaluation['action'], 'properties'>;

interface Request extends Pick<Evaluation, 'context'> {
  readonly subject: Described;
  readonly resource: Described;
  readonly action?: Described;
}

/** All of a request but its ids, in Sayso's terms. */
export function circumstancesOf({
  subject,
  resource,
  action,
  context,
}: Request): Circumstances & Pick<Intent, 'delegation'> {
  const actor = validate(agentSchema, context?.agent, 'invalid_request', ['context', 'agent']);
  return {
    properties: { principal: subject.properties, resource: resource.properties, action: action?.properties },
    context,
    delegation: actor == null ? undefined : { actor, scopes: 'unscoped' },
  };
}
