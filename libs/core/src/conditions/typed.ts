/** `typed(value, "int")` reads JSON as a declared type. CEL's own conversions would round 1.5, and `!=` holds for any wrong type. */
import { type ASTNode, type Environment, evaluate } from '@marcbachmann/cel-js';
import { type Duration, UnsignedInt } from '@marcbachmann/cel-js/evaluator';
import { isJsonObject, parseInstant } from '#api';
import { IpAddress } from './ip-address.js';

export const TIMESTAMP = 'google.protobuf.Timestamp';
export const DURATION = 'google.protobuf.Duration';
/** The library reads a duration in cubic time. */
export const LONGEST_DURATION = 40;

const DECIMAL = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;
const LONGEST_NUMBER = 100;
const GO_DURATION = /^[+-]?(0|((\d+(\.\d*)?|\.\d+)(ns|us|µs|ms|s|m|h))+)$/;

/** Gives undefined for a value of another type. */
type Reader = (value: unknown) => unknown;

interface Type {
  /** As the library calls it. */
  readonly cel: string;
  readonly read: Reader;
}

const ofText =
  (read: (text: string) => unknown): Reader =>
  (value) =>
    typeof value === 'string' ? read(value) : undefined;

function doubleOf(value: unknown): number | undefined {
  const isDecimal = typeof value === 'string' && value.length <= LONGEST_NUMBER && DECIMAL.test(value);
  const number = isDecimal ? Number(value) : value;
  return Number.isFinite(number) ? (number as number) : undefined;
}

/** From 2^53 up, only digits in a string are exact. */
function integerOf(value: unknown): bigint | undefined {
  if (typeof value === 'string' && /^[+-]?\d{1,20}$/.test(value)) return BigInt(value);
  const number = doubleOf(value);
  return Number.isSafeInteger(number) ? BigInt(number as number) : undefined;
}

function intOf(value: unknown): bigint | undefined {
  const integer = integerOf(value);
  return integer !== undefined && integer === BigInt.asIntN(64, integer) ? integer : undefined;
}

function uintOf(value: unknown): UnsignedInt | undefined {
  const integer = integerOf(value);
  return integer !== undefined && integer === BigInt.asUintN(64, integer)
    ? new UnsignedInt(integer)
    : undefined;
}

function timestampOf(text: string): Date | undefined {
  const instant = parseInstant(text);
  return instant && new Date(instant.milliseconds);
}

function durationOf(text: string): Duration | undefined {
  if (text.length > LONGEST_DURATION || !GO_DURATION.test(text)) return undefined;
  return evaluate('duration(text)', { text: text.replace(/^[+-]?0$/, '0s') }) as Duration;
}

const SCALARS: Record<string, Type> = {
  any: { cel: 'dyn', read: (value) => value },
  bool: { cel: 'bool', read: (value) => (typeof value === 'boolean' ? value : undefined) },
  string: { cel: 'string', read: ofText((text) => text) },
  int: { cel: 'int', read: intOf },
  uint: { cel: 'uint', read: uintOf },
  double: { cel: 'double', read: doubleOf },
  timestamp: { cel: TIMESTAMP, read: ofText(timestampOf) },
  duration: { cel: DURATION, read: ofText(durationOf) },
  ipaddress: { cel: 'ipaddress', read: ofText((text) => new IpAddress(text)) },
};

function listOf({ cel, read }: Type): Type {
  const readList: Reader = (value) => {
    const items = Array.isArray(value) ? value.map(read) : [undefined];
    return items.includes(undefined) ? undefined : items;
  };
  return { cel: `list<${cel}>`, read: readList };
}

function mapOf({ cel, read }: Type): Type {
  const readMap: Reader = (value) => {
    if (!isJsonObject(value)) return undefined;
    const entries = value instanceof Map ? [...(value as Map<string, unknown>)] : Object.entries(value);
    const map = new Map(entries.map(([key, item]) => [key, read(item)]));
    return [...map.values()].includes(undefined) ? undefined : map;
  };
  return { cel: `map<string, ${cel}>`, read: readMap };
}

const TYPES = new Map(
  Object.entries(SCALARS).flatMap(([name, type]) => [
    [name, type] as const,
    [`list<${name}>`, listOf(type)] as const,
    [`map<${name}>`, mapOf(type)] as const,
  ]),
);

/** Throws unless the JSON value is of the type. */
export function readTyped(value: unknown, type: string): unknown {
  const typed = TYPES.get(type)?.read(value);
  if (typed === undefined) throw new Error(`a value is not of type ${type}`);
  return typed;
}

/** Each type has a function of its own, so that the rest of the expression is checked against it. */
const functionFor = (type: string): string => `typed_${type.replace('<', '_of_').replace('>', '')}`;

export const TYPED_FUNCTIONS = [...TYPES.keys()].map(functionFor);

/** `charge` hears of the values that are about to be parsed. */
export function registerTyped(environment: Environment, charge: (values: number) => void): void {
  for (const [name, { cel }] of TYPES) {
    const isParsed = /timestamp|duration|ipaddress/.test(name);
    environment.registerFunction(`${functionFor(name)}(dyn, string): ${cel}`, (value: unknown) => {
      if (isParsed) charge(Array.isArray(value) ? value.length : value instanceof Map ? value.size : 1);
      return readTyped(value, name);
    });
  }
}

export function swapTyped(node: ASTNode): void {
  if (node.op !== 'call' || node.args[0] !== 'typed') return;
  const [, type, extra] = node.args[1];
  if (extra || type?.op !== 'value' || typeof type.args !== 'string' || !TYPES.has(type.args)) {
    const scalars = Object.keys(SCALARS).join(', ');
    throw new Error(`typed() takes a value and a type in quotes: ${scalars}, or a list<…> or map<…> of one`);
  }
  node.args[0] = functionFor(type.args);
}
