/**
 * A call's arguments as the JSON object that a person is shown and approves.
 *
 * Invariant: arguments that differ in a public field never give the same object.
 * What JSON cannot spell becomes an object with one key that starts with `$`, and a key of the caller's that
 * starts with `$` gets another.
 */
import { types } from 'node:util';
import { isObject, type JsonObject } from './json.js';
import { sha256 } from './sha256.js';
import { LIMITS } from './vendor/api-values.js';

/** Each check of a batch repeats the arguments, and the batch has a limit of its own. */
const BYTES_PER_BATCH = 2_000_000;
/** A value's mark and `$value` each take a level. */
const MAX_DEPTH = LIMITS.propertiesDepth - 3;
/** What lies between the two depths is abridged, and so can still be compared. */
const MAX_DEPTH_READ = 500;
const SHOWN_OF_A_LONG_VALUE = 200;

const bytesOf = (value: unknown): number => Buffer.byteLength(JSON.stringify(value));

export interface Showing {
  /** Unique to this call. It stands for each value that cannot be compared, such as a function. */
  readonly call: string;
  /** How many checks carry the arguments. */
  readonly checks: number;
  /** For arguments that were named on purpose. Otherwise an instance within them may be a client, with its key. */
  readonly opensInstances?: boolean;
}

export function shownArguments(args: unknown, showing: Showing): JsonObject {
  const spelt = spell(args === undefined ? {} : args, showing, []);
  return fitted(isObject(spelt) ? spelt : { $value: spelt }, showing);
}

/** Abridges what is already spelt, as far as it has to. */
export function fitted(whole: JsonObject, { checks }: Showing): JsonObject {
  const room = Math.min(LIMITS.argumentsBytes, BYTES_PER_BATCH / checks);
  if (bytesOf(whole) <= room) return whole;
  // Field by field, so that a long body cannot push the recipient out of sight.
  const fields = Object.entries(whole);
  const shortened = Object.fromEntries(
    fields.map(([name, value]) => [name, bytesOf(value) > room / fields.length ? abridged(value) : value]),
  );
  return bytesOf(shortened) <= room ? shortened : abridged(whole);
}

function abridged(value: unknown): JsonObject {
  const text = JSON.stringify(value);
  const start = text.slice(0, SHOWN_OF_A_LONG_VALUE);
  return { $abridged: `${Buffer.byteLength(text)} bytes, SHA-256 ${sha256(text)}: ${start}` };
}

function spell(value: unknown, showing: Showing, outer: readonly unknown[]): unknown {
  if (value === null || typeof value === 'string' || typeof value === 'boolean') return value;
  if (typeof value === 'number')
    return Math.abs(value) <= Number.MAX_SAFE_INTEGER ? value : { $number: String(value) };
  if (typeof value === 'bigint') return { $bigint: String(value) };
  if (value === undefined) return { $undefined: true };
  if (types.isDate(value)) return { $date: value.toJSON() };
  if (types.isUint8Array(value)) return { $bytes: `${value.length} bytes, SHA-256 ${sha256(value)}` };
  if (outer.length >= MAX_DEPTH_READ || outer.includes(value)) return { $opaque: showing.call };

  const path = [...outer, value];
  const opens = showing.opensInstances === true || outer.length === 0;
  const spelt = spellParts(value, opens, (part) => spell(part, showing, path)) ?? { $opaque: showing.call };
  return outer.length === MAX_DEPTH ? abridged(spelt) : spelt;
}

function spellParts(value: unknown, opensInstance: boolean, spellPart: (part: unknown) => unknown): unknown {
  if (Array.isArray(value)) return Array.from(value, (item) => spellPart(item));
  if (!isObject(value)) return undefined;
  if (typeof value.toJSON === 'function') return { $json: spellPart((value.toJSON as () => unknown)()) };
  const prototype: unknown = Object.getPrototypeOf(value);
  // Not by comparison with `Object.prototype`, of which each realm has its own.
  const isPlain = prototype === null || Object.getPrototypeOf(prototype) === null;
  if (!isPlain && !(opensInstance && Object.keys(value).length > 0)) return undefined;
  return Object.fromEntries(
    Object.entries(value)
      .filter(([, inner]) => inner !== undefined)
      .sort(([left], [right]) => (left < right ? -1 : 1))
      .map(([name, inner]) => [name.startsWith('$') ? `$${name}` : name, spellPart(inner)]),
  );
}
