/** What a record is indexed under, and what a filter looks up. The two must agree, so they are made here. */
import { isJsonObject, type JsonObject, quote } from '#api';
import type { ScimCondition, ScimRecord, ScimTerm } from '#store';
import { ScimError } from './errors.js';
import { clausesOf, type Path, pathOf } from './paths.js';
import {
  type Attribute,
  ID,
  isExtension,
  MEMBERS,
  type ResourceType,
  SAYSO_ID,
  subAttribute,
} from './resource-types.js';
import { asList, comparable, itemOf } from './values.js';

/** `type` narrows a multi-valued attribute to, say, the work address. */
export function termOf(attribute: Attribute, value: unknown, type?: unknown): ScimTerm {
  return [attribute.name, comparable(attribute, value), comparable(subAttribute(attribute, 'type'), type)];
}

export function termsOf({ root }: ResourceType, { attributes, saysoId }: ScimRecord): ScimTerm[] {
  return [termOf(SAYSO_ID, saysoId), ...termsWithin(root, attributes)];
}

function termsWithin(parent: Attribute, values: JsonObject): ScimTerm[] {
  return (parent.subAttributes ?? []).flatMap((attribute) =>
    asList(values[attribute.name]).flatMap((item) => {
      if (isExtension(attribute)) return termsWithin(attribute, item as JsonObject);
      if (!attribute.indexed) return [];
      if (!isJsonObject(item)) return [termOf(attribute, item)];
      return [termOf(attribute, item.value), termOf(attribute, item.value, item.type)];
    }),
  );
}

/** A filter that no index can answer is refused, and never ignored: a client acts on whoever it is given. */
export function conditionsOf(type: ResourceType, filter: string): ScimCondition[] {
  return clausesOf(filter).map(({ path, value }) => {
    const condition = conditionOf(pathOf(type, path) ?? [], value);
    if (condition) return condition;
    throw new ScimError('invalidFilter', `${type.kind}s cannot be filtered by ${quote(path)}`);
  });
}

function conditionOf(path: Path, compared: unknown): ScimCondition | undefined {
  const [step, sub] = path.filter(({ attribute }) => !isExtension(attribute));
  if (!step) return undefined;
  const { attribute, where = [] } = step;
  const fields = where.map((equality): [string, unknown] => [equality.attribute.name, equality.value]);
  if (compared !== undefined) fields.push([sub?.attribute.name ?? 'value', compared]);
  const { value, type } = Object.fromEntries(fields);
  if (value === undefined || fields.length !== (type === undefined ? 1 : 2)) return undefined;

  if (attribute === ID) return { id: value as string };
  if (attribute === MEMBERS && type === undefined) return { member: value as string };
  if (!attribute.indexed) return undefined;
  return { term: termOf(attribute, attribute.type === 'complex' ? value : itemOf(attribute, value), type) };
}
