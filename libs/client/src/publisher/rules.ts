/** The server's rules for single values, restated because this package has no dependencies. */
import { isObject } from '../json.js';

/** Says what is wrong with a value, if anything. */
export type Rule = (value: unknown) => string | undefined;

const ID_BYTES = 512;
const ORIGIN_BYTES = 1024;
const IMPORT_ID_BYTES = 64;
const PROPERTIES_BYTES = 16 * 1024;
const PROPERTIES_DEPTH = 32;

const CONTROL_OR_ILL_FORMED = /[\p{Cc}\p{Cs}]/u;
const RFC_3339 = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d):([0-5]\d|60)(\.\d+)?(Z|[+-]\d\d:\d\d)$/i;

function rule(expectation: string, accepts: (value: unknown) => boolean): Rule {
  return (value) => {
    if (accepts(value)) return undefined;
    return value === undefined ? 'is required' : `must be ${expectation}`;
  };
}

function textOfAtMost(bytes: number): Rule {
  return rule(
    `1 to ${bytes} bytes of well-formed Unicode without control characters`,
    (value) =>
      typeof value === 'string' &&
      value !== '' &&
      Buffer.byteLength(value) <= bytes &&
      !CONTROL_OR_ILL_FORMED.test(value),
  );
}

function nestsDeeperThan(value: unknown, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return levels === 0 || Object.values(value).some((inner) => nestsDeeperThan(inner, levels - 1));
}

/** JSON's numbers stop being exact here, so two ids could be taken for one. */
function holdsInexactInteger(value: unknown): boolean {
  if (typeof value === 'number') return Math.abs(value) > Number.MAX_SAFE_INTEGER;
  return typeof value === 'object' && value !== null && Object.values(value).some(holdsInexactInteger);
}

/** Since the Unix epoch; NaN for anything but an RFC 3339 time. */
export function millisecondsOf(value: unknown): number {
  const match = typeof value === 'string' ? RFC_3339.exec(value) : null;
  if (!match) return NaN;
  const [, day = '', minute = '', second = '', fraction = '', zone = ''] = match;
  const startOfMinute = Date.parse(`${day}T${minute}:00${zone.toUpperCase()}`);
  // Date.parse rolls 30 February over into March.
  if (Number.isNaN(startOfMinute) || !new Date(day).toISOString().startsWith(day)) return NaN;
  return startOfMinute + Number(second + fraction) * 1000;
}

export const optional =
  (inner: Rule): Rule =>
  (value) =>
    value == null ? undefined : inner(value);

export const oneOf = (...choices: unknown[]): Rule =>
  rule(choices.map((choice) => JSON.stringify(choice)).join(' or '), (value) => choices.includes(value));

export const id = textOfAtMost(ID_BYTES);
export const origin = textOfAtMost(ORIGIN_BYTES);
export const importId = textOfAtMost(IMPORT_ID_BYTES);
export const flag = oneOf(true, false);
export const object = rule('an object', isObject);

export const idsUpTo = (count: number): Rule =>
  rule(
    `a list of at most ${count} ids`,
    (value) => Array.isArray(value) && value.length <= count && !value.some(id),
  );

export const time = rule(
  'an RFC 3339 time, such as 2027-01-31T09:00:00Z',
  (value) => !Number.isNaN(millisecondsOf(value)),
);

export const properties = rule(
  `an object of at most ${PROPERTIES_DEPTH} levels and ${PROPERTIES_BYTES} bytes as JSON, with any number from 2^53 up as a string`,
  (value) =>
    isObject(value) &&
    !nestsDeeperThan(value, PROPERTIES_DEPTH) &&
    !holdsInexactInteger(value) &&
    Buffer.byteLength(JSON.stringify(value)) <= PROPERTIES_BYTES,
);
