import { RefusedError, rootMessageOf } from './errors.js';

export type JsonObject = Record<string, unknown>;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Undefined for text that is not JSON. */
export function fromJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** `JSON.stringify` writes NaN and an invalid Date as null, which would turn an expiry into "never". */
export function toJson(value: unknown, code: 'invalid_request' | 'invalid_event'): string {
  try {
    // A replacer is slow, and only text with a null in it can hide either.
    const text = JSON.stringify(value);
    if (!text.includes('null')) return text;
    return JSON.stringify(value, function (this: JsonObject, key, written: unknown) {
      const given = this[key];
      const isNumeric = typeof given === 'number' || given instanceof Date;
      if (isNumeric && !Number.isFinite(Number(given))) throw new Error(`${key}: is ${String(given)}`);
      return written;
    });
  } catch (error) {
    throw new RefusedError(code, rootMessageOf(error));
  }
}

/** Fields that this client does not know are kept: the server refuses one that might have denied. */
export function joined<Query extends object>(question: Query, details: object): Query {
  if (Object.keys(details).length === 0) return question;
  // A field left undefined in the question must not erase an option such as `waitForFeed`.
  const asked = Object.entries(question).filter(([, value]) => value !== undefined);
  return { ...details, ...Object.fromEntries(asked) } as Query;
}
