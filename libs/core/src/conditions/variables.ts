import { isJsonObject, type JsonObject } from '../json.js';

type Sent = JsonObject | null | undefined;

/** What a read may send for conditions to judge. */
export interface Circumstances {
  readonly properties?: {
    readonly principal?: Sent;
    readonly resource?: Sent;
    readonly action?: Sent;
  } | null;
  readonly context?: Sent;
}

export interface Described {
  /** Absent when the question is about everyone, so that a condition which reads it fails. */
  readonly id: string | undefined;
  readonly type?: string | undefined;
  readonly properties: ReadonlyMap<string, unknown>;
}

export interface Variables {
  readonly principal: Described;
  readonly resource: Described;
  readonly action: Pick<Described, 'properties'>;
  readonly context: ReadonlyMap<string, unknown>;
}

/** What was sent overrides what is stored, key by key. */
export function propertiesOf(stored: string | undefined, sent?: Sent): ReadonlyMap<string, unknown> {
  return mapOf({ ...(stored === undefined ? undefined : (JSON.parse(stored) as JsonObject)), ...sent });
}

/** The library cannot read a plain object that has a key named `constructor`. */
function mapOf(object: JsonObject): Map<string, unknown> {
  return new Map(Object.entries(object).map(([key, value]) => [key, converted(value)]));
}

function converted(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(converted);
  return isJsonObject(value) ? mapOf(value) : value;
}
