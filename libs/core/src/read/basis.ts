/** What an audit entry keeps besides its ids, so that its check can be decided again. This is a stored format. */
import { selected, without } from '../conditions/selection.js';
import { principalKey } from '../facts/keys.js';
import { decide } from './decide.js';
import type { Delegation } from './delegation.js';
import type { Intent, Question } from './question.js';
import type { World } from './records.js';

type Terms = Partial<Pick<Delegation, 'scopes' | 'issuedAt' | 'token' | 'requireRun' | 'counted' | 'look'>>;
type Values = Pick<Question, 'context' | 'properties'>;

export interface Basis
  extends Terms, Values, Pick<Question, 'parent' | 'type' | 'facts' | 'excludeEveryone' | 'recheck'> {
  /** The places of the values that were left out. How the conditions came out is kept in their stead. */
  readonly omitted?: readonly string[];
  readonly outcomes?: readonly [string, boolean | null][];
}

/** `sensitive` are places in a check, such as `context.ssn`. */
export function basisOf(
  world: World,
  check: Intent & Partial<Question>,
  now: number,
  sensitive: readonly string[],
): Basis {
  const { resource, parent, type, facts, excludeEveryone, recheck, context, properties } = check;
  const { scopes, issuedAt, token, requireRun, counted, look }: Terms = check.delegation ?? {};
  const basis = {
    scopes,
    issuedAt,
    token,
    requireRun,
    counted,
    look,
    recheck,
    parent,
    type,
    facts,
    excludeEveryone,
  };
  if (resource === undefined || (!context && !properties)) return basis;

  let values = selected({ context, properties }, world('policy').sentValuesRead) as Values;
  const places = world(principalKey(check.principal)).isErased
    ? [...sensitive, 'properties.principal']
    : sensitive;
  const omitted = places.filter((place) => values !== (values = without(values, place.split('.')) as Values));
  if (omitted.length === 0) return { ...basis, ...values };
  const outcomes = new Map<string, boolean | null>();
  decide(world, { ...check, resource, outcomes }, now);
  return { ...basis, ...values, omitted, outcomes: [...outcomes] };
}

export interface DecidedIds {
  readonly principal: string;
  readonly actor: string | null;
  readonly priorActors: readonly string[];
  readonly run: string | null;
  readonly verb: string;
  readonly resource: string | null;
}

/** The inverse of `basisOf`. */
export function checkOn(
  { principal, actor, priorActors, run, verb, resource }: DecidedIds,
  { scopes = [], issuedAt, token, requireRun, counted, look, outcomes, ...rest }: Basis,
): Intent & Partial<Question> {
  const terms = { scopes, issuedAt, token, requireRun, counted, look };
  return {
    ...rest,
    principal,
    verb,
    resource: resource ?? undefined,
    delegation: actor === null ? undefined : { actor, priorActors: [...priorActors], run, ...terms },
    outcomes: outcomes && new Map(outcomes),
  };
}
