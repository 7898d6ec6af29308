import {
  misspeltFieldIn,
  type Need,
  type Needs,
  NO_RESOURCE,
  type Place,
  strayFieldIn,
} from '../authority.js';
import { RefusedError } from '../errors.js';
import { refuseStrayOptions } from '../http/options.js';
import { isObject } from '../json.js';
import type { CheckDetails } from '../wire.js';
import { GuardError } from './guard-error.js';
import { ID_RULE, isId } from './ids.js';

/** What a handler requires: a constant, or a function of what it is about to be given. */
export type Declaration<Input extends unknown[]> = Needs | ((...input: Input) => Needs | Promise<Needs>);

export interface RouteOptions {
  /** Replaces the guard's own setting. With true, the route is **not protected** by Sayso. */
  observeOnly?: boolean;
}

export function observeOnlyIn(options: RouteOptions): boolean | undefined {
  refuseStrayOptions(options, ['observeOnly']);
  // The text "false", as from an environment variable, would switch the check off.
  if (['boolean', 'undefined'].includes(typeof options.observeOnly)) return options.observeOnly;
  throw new RefusedError('invalid_option', 'observeOnly: must be true or false');
}

export async function requirementsOf<Input extends unknown[]>(
  declared: Declaration<Input>,
  input: Input,
): Promise<Needs> {
  return typeof declared === 'function' ? declared(...input) : declared;
}

/** A requirement is made from the request, so what is wrong with one is the caller's fault. */
export function listOf(requirements: Needs): Need[] {
  const given: unknown[] = Array.isArray(requirements) ? requirements : [requirements];
  if (given.length === 0) throw malformed('the request names no resource');
  return Array.from(given, (requirement) => {
    if (!isObject(requirement)) throw malformed('a requirement must have a verb and a resource');
    const fault = strayFieldIn(requirement);
    if (fault) throw malformed(fault);
    const verb = idOf('verb', requirement.verb);
    const args = requirement.arguments as Need['arguments'];
    return requirement.resource === NO_RESOURCE
      ? { verb, resource: NO_RESOURCE, arguments: args }
      : { verb, ...placeOf(requirement), arguments: args };
  });
}

export function placeOf(place: unknown): Exclude<Place, string> {
  const given = (isObject(place) ? place : { resource: place }) as CheckDetails & { resource?: unknown };
  const { resource, parent, properties, context, facts, excludeEveryone } = given;
  const fault = misspeltFieldIn(given);
  if (fault) throw malformed(fault);
  return {
    resource: idOf('resource', resource),
    parent: parent == null ? undefined : idOf('parent', parent),
    properties,
    context,
    facts,
    excludeEveryone,
  };
}

function idOf(field: string, value: unknown): string {
  if (isId(value)) return value;
  throw malformed(`${field}: ${ID_RULE}`);
}

function malformed(detail: string): GuardError {
  return new GuardError('invalid_request', detail);
}
