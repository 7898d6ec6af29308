import { RefusedError } from '../errors.js';
import type { EventType } from '../events.js';
import { isObject, type JsonObject } from '../json.js';
import { CATALOG, type EventKind } from './catalog.js';
import { flag, importId, millisecondsOf, object, oneOf, optional, origin, type Rule, time } from './rules.js';

const ENVELOPE = {
  specversion: optional(oneOf('1.0')),
  id: optional(origin),
  source: optional(origin),
  originid: optional(origin),
  importid: optional(importId),
  restored: optional(flag),
  time: optional(time),
  data: object,
};

const CLOUDEVENTS_ATTRIBUTE = /^[a-z0-9]+$/;
const MAX_SKEW_MS = 60_000;

/** Fields that name the same kind of thing share a namespace, so that its events share a partition. */
const NAMESPACES: Readonly<Record<string, string>> = { subgroup: 'group', workspace: 'resource' };

export interface Inspection {
  /** The record's key, such as `principal:u_read`. */
  key: string;
  /** What the server will overlook because the event is a revocation. */
  warnings: string[];
}

function refuse(problem: string): never {
  throw new RefusedError('invalid_event', problem);
}

function enforce(rules: Readonly<Record<string, Rule>>, values: JsonObject, prefix = ''): void {
  for (const [field, problemWith] of Object.entries(rules)) {
    const problem = problemWith(values[field]);
    if (problem) refuse(`${prefix}${field}: ${problem}`);
  }
}

/** Refuses an event, read back from its JSON, that the server would make a dead letter of. */
export function inspect(event: unknown, nowMs: number): Inspection {
  if (!isObject(event)) refuse('an event must be an object');
  if (typeof event.type !== 'string' || !Object.hasOwn(CATALOG, event.type)) {
    refuse(`type: ${JSON.stringify(event.type)} is not an event type`);
  }
  const kind: EventKind = CATALOG[event.type as EventType];
  enforce(ENVELOPE, event);
  const data = event.data as JsonObject;
  enforce(kind.fields, data, 'data.');

  const [subject, ...others] = kind.about.filter((field) => data[field] != null);
  if (subject === undefined || others.length > 0) {
    refuse(`data: needs exactly one of "${kind.about.join('" and "')}"`);
  }
  const key = `${NAMESPACES[subject] ?? subject}:${data[subject] as string}`;
  const getsParent =
    event.type === 'workspace.migrated' || (event.type === 'resource.upserted' && data.parent != null);
  if (key === 'resource:*' && getsParent)
    refuse('data: resource "*" stands above all, and cannot have a parent');

  const warnings = doubtsAbout(event, data, kind, nowMs);
  // A move also gives access, which nothing that is dated ahead may do.
  const isEarlyMove = event.type === 'workspace.migrated' && millisecondsOf(event.time) > nowMs + MAX_SKEW_MS;
  if (warnings.length > 0 && (!kind.revokes || isEarlyMove)) refuse(warnings.join('; '));
  return { key, warnings };
}

function doubtsAbout(event: JsonObject, data: JsonObject, { fields }: EventKind, nowMs: number): string[] {
  const strayKeys = Object.keys(event).filter((key) => !CLOUDEVENTS_ATTRIBUTE.test(key));
  const strayData = Object.keys(data).filter((key) => !Object.hasOwn(fields, key));
  const timeMs = millisecondsOf(event.time);
  return [
    ...strayKeys.map((key) => `unknown key ${JSON.stringify(key)}`),
    ...strayData.map((key) => `data: unknown key ${JSON.stringify(key)}`),
    ...(timeMs < 0 ? ['time: is before 1970'] : []),
    ...(timeMs > nowMs + MAX_SKEW_MS ? ["time: is over 60 s ahead of this machine's clock"] : []),
  ];
}
