import { isObject } from '../json.js';
import type { Requirement } from '../requests.js';
import { GuardError } from './guard-error.js';
import { ID_RULE, isId } from './ids.js';

/** For work that filters its own results. It admits the caller to no resource. */
export interface FilterRequirement {
  verb: string;
  resource: null;
}

export type Requirements = Requirement | FilterRequirement | readonly (Requirement | FilterRequirement)[];

/** What a handler requires: a constant, or a function of what it is about to be given. */
export type Declaration<Input extends unknown[]> =
  Requirements | ((...input: Input) => Requirements | Promise<Requirements>);

/** A resource's id, or that and the parent of one that was never registered. */
export type Placement = string | Pick<Requirement, 'resource' | 'parent'>;

export async function requirementsOf<Input extends unknown[]>(
  declared: Declaration<Input>,
  input: Input,
): Promise<Requirements> {
  if (typeof declared !== 'function') return declared;
  const requirements = await declared(...input);
  // A function that reads the request may have this null from the caller's JSON, and not from its author.
  if (declared.length > 0 && listOf(requirements).some(({ resource }) => resource === null)) {
    throw malformed('resource: is null, which only a constant declaration may say');
  }
  return requirements;
}

/** Copies only the fields of a requirement, so that one spread from a body cannot say who asks, or how freshly. */
export function listOf(requirements: Requirements): (Requirement | FilterRequirement)[] {
  const given: unknown[] = Array.isArray(requirements) ? requirements : [requirements];
  if (given.length === 0) throw malformed('the request names no resource');
  return Array.from(given, (requirement) => {
    if (!isObject(requirement)) throw malformed('a requirement must have a verb and a resource');
    const verb = idOf('verb', requirement.verb);
    if (requirement.resource === null) return { verb, resource: null };
    const { properties, context } = requirement as Partial<Requirement>;
    return { verb, ...placeOf(requirement), properties, context };
  });
}

export function placeOf(placement: unknown): Exclude<Placement, string> {
  const { resource, parent } = isObject(placement) ? placement : { resource: placement, parent: undefined };
  return {
    resource: idOf('resource', resource),
    parent: parent == null ? undefined : idOf('parent', parent),
  };
}

function idOf(field: string, value: unknown): string {
  if (isId(value)) return value;
  throw malformed(`${field}: ${ID_RULE}`);
}

function malformed(detail: string): GuardError {
  return new GuardError('invalid_request', detail);
}
