import { idSchema, issuedAtSchema, type Stamp, validate } from '#api';
import type { Circumstances, Intent } from '#core';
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
    delegation:
      actor == null
        ? undefined
        : { actor, scopes: 'unscoped', issuedAt: issuedAtIn(context), run: runIn(context) },
  };
}

function runIn(context: Request['context']): string | undefined {
  return context?.run == null
    ? undefined
    : validate(idSchema, context.run, 'invalid_request', ['context', 'run']);
}

function issuedAtIn(context: Request['context']): Stamp | undefined {
  const time = context?.issuedAt;
  return time == null
    ? undefined
    : validate(issuedAtSchema, time, 'invalid_request', ['context', 'issuedAt']);
}
