/** Translates tuples into events. */
import { hash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import {
  ALL,
  canonicalJson,
  EVENT_DATA,
  idSchema,
  type JsonObject,
  messageOf,
  propertiesSchema,
  quote,
  validate,
} from '#api';
import { nearMatch, readTyped } from '#core';
import { blame, type Line } from '../transfer/line.js';
import type { Model, Relation } from './model.js';
import { type Entity, entityOf, linkOf, spell, verbOf } from './names.js';
import { FileError } from './text.js';
import type { Item } from './tuple-files.js';

const tupleSchema = z.strictObject({
  user: z.string(),
  relation: z.string(),
  object: z.string(),
  condition: z.strictObject({ name: idSchema, context: propertiesSchema.nullish() }).nullish(),
});

type Tuple = z.infer<typeof tupleSchema>;

/** Past this many, an object may be registered again, which changes nothing. */
const REMEMBERED_OBJECTS = 100_000;

/** The event of each tuple, after one that registers its object. It throws at a tuple that the model does not allow. */
export async function* eventsOf(items: AsyncIterable<Item>, model: Model): AsyncGenerator<Line> {
  const registered = new LRUCache<string, true>({ maxSize: REMEMBERED_OBJECTS, sizeCalculation: () => 1 });
  const conditions = new Conditions();
  for await (const { value, ...position } of items) {
    const lineOf = (event: JsonObject): Line => ({ ...position, event, text: JSON.stringify(event) });
    let object: Entity, event: JsonObject;
    try {
      const tuple = validate(tupleSchema, value, 'invalid_request');
      object = objectIn(model, tuple.object);
      const relation = relationIn(model, object.type, tuple.relation);
      event = eventOf(tuple, relation, model);
      if (relation.restrictions.some(({ condition }) => condition)) conditions.note(tuple);
    } catch (cause) {
      throw new FileError(blame(position, messageOf(cause)), { cause });
    }
    if (!registered.get(object.id)) yield lineOf(registrationOf(object));
    registered.set(object.id, true);
    yield lineOf(event);
  }
}

export const registrationOf = ({ id, type }: Entity): JsonObject => ({
  type: 'resource.upserted',
  data: { resource: id, type },
});

function eventOf(tuple: Tuple, relation: Relation, model: Model): JsonObject {
  const user = userIn(model, tuple.user);
  const name = tuple.condition?.name;
  const kind = spell({ ...user, wildcard: user.isWildcard ? {} : null, condition: name });
  if (!relation.restrictions.some((restriction) => spell(restriction) === kind)) {
    const takes = relation.restrictions.map(spell).join(', ');
    const fault = takes ? `takes [${takes}], and not ${kind}` : 'is derived, so no tuple can state it';
    throw new Error(`${relation.type}#${relation.name} ${fault}`);
  }
  const params = paramsOf(tuple, model);
  const condition = user.isWildcard ? { name: kind, params } : name ? { name, params } : undefined;
  const resource = tuple.object;
  const [type, data] = relation.isTupleset
    ? (['link.added', { resource, link: linkOf(relation), to: user.id, condition }] as const)
    : (['role.granted', { ...subjectOf(user), role: verbOf(relation), resource, condition }] as const);
  validate<unknown>(EVENT_DATA[type], data, 'invalid_event');
  return { type, data };
}

function subjectOf({ type, id, relation, isWildcard }: Entity): JsonObject {
  // The label keeps the wildcards of two types from replacing each other.
  if (isWildcard) return { group: ALL, label: type };
  return relation ? { holders: { resource: id, verb: verbOf({ type, name: relation }) } } : { principal: id };
}

function paramsOf({ condition }: Tuple, model: Model): JsonObject | undefined {
  const entries = Object.entries(condition?.context ?? {});
  const declared = model.conditions.get(condition?.name ?? '')?.parameters ?? new Map<string, string>();
  for (const [key, value] of entries) {
    const type = declared.get(key);
    if (!type) throw new Error(`the condition has no parameter ${named(key, declared.keys())}`);
    try {
      readTyped(value, type);
    } catch (cause) {
      throw new Error(`the parameter ${quote(key)} must be of type ${type}`, { cause });
    }
  }
  return entries.length > 0 ? (condition?.context ?? undefined) : undefined;
}

/** OpenFGA refuses a tuple that it has. Here the later would replace the earlier, and might drop its condition. */
class Conditions {
  readonly #byTuple = new Map<string, number>();

  note({ user, relation, object, condition }: Tuple): void {
    const key = hash('sha256', `${user} ${relation} ${object}`, 'buffer').toString('latin1', 0, 12);
    const terms = canonicalJson([condition?.name ?? '', condition?.context ?? {}]);
    const digest = hash('sha256', terms, 'buffer').readInt32BE();
    if ((this.#byTuple.get(key) ?? digest) !== digest)
      throw new Error('repeats an earlier tuple, with another condition; keep one of them');
    this.#byTuple.set(key, digest);
  }
}

function typeIn({ types }: Model, type: string): ReadonlyMap<string, Relation> {
  const relations = types.get(type);
  if (relations) return relations;
  throw new Error(`the model has no type ${named(type, types.keys())}`);
}

export function relationIn(model: Model, type: string, name: string): Relation {
  const relations = typeIn(model, type);
  const relation = relations.get(name);
  if (relation) return relation;
  throw new Error(`the type ${quote(type)} has no relation ${named(name, relations.keys())}`);
}

export function objectIn(model: Model, text: string): Entity {
  const object = entityOf(text);
  if (!object || object.isWildcard || object.relation)
    throw new Error(`the object ${quote(text)} is not type:id`);
  typeIn(model, object.type);
  return object;
}

export function userIn(model: Model, text: string): Entity {
  const user = entityOf(text);
  if (!user) throw new Error(`the user ${quote(text)} is not type:id, type:* or type:id#relation`);
  if (user.relation) relationIn(model, user.type, user.relation);
  else typeIn(model, user.type);
  return user;
}

function named(name: string, known: Iterable<string>): string {
  const match = nearMatch(name, known);
  return `${quote(name)}${match === undefined ? '' : ` (did you mean ${quote(match)}?)`}`;
}
