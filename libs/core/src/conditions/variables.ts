import { canonicalJson, type Check, isJsonObject, type JsonObject } from '#api';

export type Sent = JsonObject | null | undefined;

export type Prevailing = 'sent' | 'stored';

/** What a read may send besides its ids. */
export type Circumstances = Pick<Check, 'properties' | 'context' | 'facts' | 'excludeEveryone'>;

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
  /** Of the grant or link that names the condition. */
  readonly params: ReadonlyMap<string, unknown>;
  readonly now: Date;
}

/** What is stored and what was sent, together. Where both have a key, the value is that of `prevailing`. */
export function propertiesOf(
  stored: string | undefined,
  sent?: Sent,
  prevailing: Prevailing = 'sent',
): ReadonlyMap<string, unknown> {
  const kept = parsed(stored);
  return mapOf(prevailing === 'sent' ? { ...kept, ...sent } : { ...sent, ...kept });
}

/** Whether they give one key different values. */
export function disagree(stored: string | undefined, sent: Sent): boolean {
  if (stored === undefined || !sent) return false;
  return Object.entries(parsed(stored)).some(
    ([key, value]) => Object.hasOwn(sent, key) && canonicalJson(sent[key]) !== canonicalJson(value),
  );
}

function parsed(stored: string | undefined): JsonObject {
  return stored === undefined ? {} : (JSON.parse(stored) as JsonObject);
}

/** The library cannot read a plain object that has a key named `constructor`. */
function mapOf(object: JsonObject): Map<string, unknown> {
  return new Map(Object.entries(object).map(([key, value]) => [key, converted(value)]));
}

function converted(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(converted);
  return isJsonObject(value) ? mapOf(value) : value;
}
