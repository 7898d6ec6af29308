/** What a POST, PUT or PATCH asks for, worked out before the store is locked. */
import { isJsonObject, type JsonObject, LIMITS, SaysoError } from '#api';
import { ScimError } from './errors.js';
import { objectIn, type Operation, operationsOf } from './operations.js';
import { patched } from './patch.js';
import { MEMBERS, type ResourceType, USER } from './resource-types.js';
import { asList, fieldOf, fieldsOf, invalid, valueOf } from './values.js';

/** The net effect of a request on a group's members, by SCIM id. */
export interface MemberChanges {
  /** Whether all leave who are not in `joining`. */
  exclusive: boolean;
  readonly joining: Set<string>;
  readonly leaving: Set<string>;
}

export interface Edit {
  /** `current` is absent for a new record. */
  readonly attributes: (current?: JsonObject) => JsonObject;
  readonly members: MemberChanges;
}

export function replacementOf(type: ResourceType, body: unknown): Edit {
  const attributes: JsonObject = {};
  let members: unknown;
  for (const [field, value] of fieldsOf(type.root, objectIn(body, 'the body'))) {
    if (field === MEMBERS) members = value;
    else attributes[field.name] = valueOf(field, value);
  }
  return {
    attributes(current = { active: true }) {
      // Silence about `active` reinstates nobody.
      return type === USER ? { ...attributes, active: attributes.active ?? current.active } : attributes;
    },
    members: memberChangesOf([{ op: 'replace', path: [{ attribute: MEMBERS }], value: members }]),
  };
}

export function patchOf(type: ResourceType, body: unknown, isLenient: boolean): Edit {
  const operations = operationsOf(type, body, isLenient);
  const isOnMembers = ({ path }: Operation): boolean => path[0]?.attribute === MEMBERS;
  return {
    attributes: (current = {}) => operations.filter((each) => !isOnMembers(each)).reduce(patched, current),
    members: memberChangesOf(operations.filter(isOnMembers)),
  };
}

export function memberChangesOf(operations: readonly Operation[]): MemberChanges {
  const changes = { exclusive: false, joining: new Set<string>(), leaving: new Set<string>() };
  for (const operation of operations) {
    const ids = membersNamedBy(operation);
    if (operation.op === 'replace' || !ids) {
      changes.exclusive = true;
      changes.joining.clear();
    }
    const [into, outOf] =
      operation.op === 'remove' ? [changes.leaving, changes.joining] : [changes.joining, changes.leaving];
    for (const id of ids ?? []) {
      into.add(id);
      outOf.delete(id);
    }
  }
  limitMembers(changes.joining.size + changes.leaving.size);
  return changes;
}

/** Undefined for a removal that names nobody, and so means everybody. */
function membersNamedBy({ op, path: [step, sub], value }: Operation): string[] | undefined {
  if (sub || (step?.where && op !== 'remove')) {
    throw new ScimError('mutability', 'members: a member can be added or removed, but not edited');
  }
  if (step?.where) {
    const [equality, ...more] = step.where;
    if (equality?.attribute.name === 'value' && more.length === 0) return [equality.value as string];
    throw new ScimError('invalidFilter', 'members: can be picked only by `value eq "<id>"`');
  }
  if (op === 'remove' && value == null) return undefined;
  return asList(value).map((member) => {
    const id = isJsonObject(member) ? fieldOf(member, 'value') : undefined;
    if (typeof id !== 'string') throw invalid(MEMBERS, 'be objects that each have an id as their `value`');
    return id;
  });
}

export function limitMembers(count: number): void {
  if (count <= LIMITS.scimMembers) return;
  throw new SaysoError(
    'too_large',
    `members: one request names or changes at most ${LIMITS.scimMembers}, not ${count}`,
  );
}
