/** Brings what a client sent into the form that is stored. No message repeats a value, which may be a secret. */
import { isJsonObject, type JsonObject, LIMITS } from '#api';
import { ScimError } from './errors.js';
import { type Attribute, isSameName, subAttribute } from './resource-types.js';

export function invalid({ name }: Attribute, expectation: string): ScimError {
  return new ScimError('invalidValue', `${name}: must ${expectation}`);
}

export function fieldOf(object: JsonObject, name: string): unknown {
  return Object.entries(object).find(([key]) => isSameName(key, name))?.[1];
}

export function asList(value: unknown): unknown[] {
  if (value == null) return [];
  return Array.isArray(value) ? value : [value];
}

/** In SCIM, null, an empty list and an absent attribute are the same. Here they are all `undefined`. */
export function unlessEmpty<Value extends object>(value: Value): Value | undefined {
  return Object.values(value).some((inner) => inner !== undefined) ? value : undefined;
}

export function valueOf(attribute: Attribute, sent: unknown): unknown {
  const items = asList(sent);
  if (attribute.multiValued) {
    return unlessEmpty(withinLimit(attribute, items).flatMap((item) => itemOf(attribute, item) ?? []));
  }
  // Entra has sent single values as lists of one.
  if (items.length > 1) throw invalid(attribute, 'be a single value');
  return itemOf(attribute, items[0]);
}

export function withinLimit<Item>(attribute: Attribute, items: Item[]): Item[] {
  if (items.length > LIMITS.scimValues) throw invalid(attribute, `hold at most ${LIMITS.scimValues} values`);
  return items;
}

export function itemOf(attribute: Attribute, sent: unknown): unknown {
  if (sent == null) return undefined;
  if (attribute.type === 'boolean') return booleanOf(attribute, sent);
  if (attribute.type === 'complex') {
    const fields = fieldsOf(attribute, sent).map(([field, value]) => [field.name, valueOf(field, value)]);
    return unlessEmpty(Object.fromEntries(fields.filter(([, value]) => value !== undefined)) as JsonObject);
  }
  if (typeof sent !== 'string') throw invalid(attribute, 'be a string');
  return sent;
}

/** The parts of a complex value that are ours to store. A password is not among them. */
export function fieldsOf(attribute: Attribute, sent: unknown): [Attribute, unknown][] {
  // Entra sends a manager as a bare id.
  const object = typeof sent === 'string' && subAttribute(attribute, 'value') ? { value: sent } : sent;
  if (!isJsonObject(object)) throw invalid(attribute, 'be an object');
  const fields = new Map<Attribute, unknown>();
  for (const [name, value] of Object.entries(object)) {
    const field = subAttribute(attribute, name);
    if (!field || field.mutability === 'readOnly') continue;
    if (fields.has(field)) throw invalid(field, 'be given only once');
    fields.set(field, value);
  }
  return [...fields];
}

/** Entra sends `"False"`, which as a string would be truthy. */
function booleanOf(attribute: Attribute, sent: unknown): boolean {
  if (typeof sent === 'boolean') return sent;
  if (typeof sent === 'string' && /^(true|false)$/i.test(sent)) return sent.toLowerCase() === 'true';
  throw invalid(attribute, 'be true or false');
}

/** Equal for values that the attribute does not tell apart. */
export function comparable(attribute: Attribute | undefined, value: unknown): unknown {
  return typeof value === 'string' && !attribute?.caseExact ? value.toLowerCase() : value;
}
