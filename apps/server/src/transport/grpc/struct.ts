import type { JsonObject } from '#api';

/** google.protobuf.Struct and Value. */
export interface Struct {
  fields?: Record<string, Value>;
}

interface Value {
  nullValue?: 0;
  numberValue?: number;
  stringValue?: string;
  boolValue?: boolean;
  structValue?: Struct;
  listValue?: { values?: Value[] };
}

/** For a decoded message. The fields that it lacks have defaults, on its prototype. */
export function fromStruct(struct: object): JsonObject {
  const { fields = {} } = struct as Struct;
  return Object.fromEntries(Object.entries(fields).map(([key, value]) => [key, fromValue(value)]));
}

function fromValue(decoded: Value | null): unknown {
  if (!decoded) throw new Error('an entry of a Struct has no value');
  const { structValue, listValue, stringValue, numberValue, boolValue }: Value = Object.fromEntries(
    Object.entries(decoded),
  );
  if (listValue) return (listValue.values ?? []).map(fromValue);
  return structValue ? fromStruct(structValue) : (stringValue ?? numberValue ?? boolValue ?? null);
}

/** JSON can hold half of a surrogate pair. Sent as it is, it would make a client refuse the whole message. */
const wellFormed = (text: string): string => text.replace(/\p{Cs}/gu, '\ufffd');

export function toStruct(object: JsonObject): Struct {
  const fields = Object.entries(object).map(([key, value]) => [wellFormed(key), toValue(value)] as const);
  return { fields: Object.fromEntries(fields) };
}

export function toValue(value: unknown): Value {
  if (typeof value === 'string') return { stringValue: wellFormed(value) };
  if (typeof value === 'number') return { numberValue: value };
  if (typeof value === 'boolean') return { boolValue: value };
  if (Array.isArray(value)) return { listValue: { values: value.map(toValue) } };
  return value ? { structValue: toStruct(value as JsonObject) } : { nullValue: 0 };
}
