/** Applies operations to a record's attributes, without changing the ones that it was given. */
import { canonicalJson, type JsonObject } from '#api';
import type { Operation } from './operations.js';
import type { Equality, Step } from './paths.js';
import { type Attribute, subAttribute } from './resource-types.js';
import { asList, comparable, fieldsOf, invalid, unlessEmpty, valueOf, withinLimit } from './values.js';

export function patched(object: JsonObject, { path: [step, ...rest], ...change }: Operation): JsonObject {
  if (!step) return object;
  const { attribute } = step;
  const operation = { ...change, path: rest };
  const current = object[attribute.name];
  const next = attribute.multiValued
    ? unlessEmpty(withinLimit(attribute, patchedList(step, asList(current) as JsonObject[], operation)))
    : patchedValue(attribute, current, operation);
  return { ...object, [attribute.name]: next };
}

function patchedValue(attribute: Attribute, current: unknown, operation: Operation): unknown {
  const { op, path, value } = operation;
  const object = (current ?? {}) as JsonObject;
  if (path.length > 0) return unlessEmpty(patched(object, operation));
  if (op === 'remove') return undefined;
  if (attribute.type !== 'complex') return valueOf(attribute, value);

  const [sent, ...more] = asList(value);
  if (more.length > 0) throw invalid(attribute, 'be a single value');
  if (sent == null) return undefined;
  // The parts that are not named stay, whether the operation adds or replaces.
  return unlessEmpty(
    fieldsOf(attribute, sent).reduce(
      (merged, [field, inner]) => patched(merged, { op, path: [{ attribute: field }], value: inner }),
      object,
    ),
  );
}

function patchedList({ attribute, where }: Step, items: JsonObject[], operation: Operation): JsonObject[] {
  if (!where && operation.path.length === 0) return patchedWhole(attribute, items, operation);
  const equalities = where ?? [];
  const isPicked = (item: JsonObject): boolean => matches(item, equalities);
  // Entra sets `emails[type eq "work"].value` on a user who has no such address yet.
  const isNew = operation.op !== 'remove' && !items.some(isPicked);
  const seed: JsonObject = Object.fromEntries(
    equalities.map((equality) => [equality.attribute.name, equality.value]),
  );
  return (isNew ? [...items, seed] : items).flatMap<JsonObject>((item) =>
    isPicked(item) ? ((patchedValue(attribute, item, operation) as JsonObject | undefined) ?? []) : item,
  );
}

function patchedWhole(attribute: Attribute, items: JsonObject[], { op, value }: Operation): JsonObject[] {
  const sent = asList(valueOf(attribute, value)) as JsonObject[];
  if (op === 'replace') return sent;
  if (op === 'remove') {
    const unwanted = sent.map((item) => equalitiesIn(attribute, item));
    return value == null ? [] : items.filter((item) => !unwanted.some((each) => matches(item, each)));
  }
  const present = new Set(items.map(canonicalJson));
  const added = sent.filter((item) => !present.has(canonicalJson(item)));
  const hasNewPrimary = added.some((item) => item.primary);
  return [
    ...items.map((item) => (hasNewPrimary && item.primary ? { ...item, primary: false } : item)),
    ...added,
  ];
}

function equalitiesIn(parent: Attribute, item: JsonObject): Equality[] {
  return Object.entries(item).flatMap(([name, value]) => {
    const attribute = subAttribute(parent, name);
    return attribute ? { attribute, value } : [];
  });
}

function matches(item: JsonObject, equalities: readonly Equality[]): boolean {
  return equalities.every(
    ({ attribute, value }) => comparable(attribute, item[attribute.name]) === comparable(attribute, value),
  );
}
