import { z } from 'zod';
import { type ErrorCode, type Place, quote, SaysoError } from './errors.js';
import {
  holdsInexactInteger,
  holdsMoreValuesThan,
  isJsonObject,
  type JsonObject,
  nestsDeeperThan,
} from './json.js';
import { LIMITS } from './limits.js';
import { utf8Length } from './text.js';
import { parseInstant } from './time.js';

const VALUES_PER_ITEM = 50_000;

// With the `u` flag, Cs matches only a surrogate that has no partner.
const CONTROL_OR_ILL_FORMED = /[\p{Cc}\p{Cs}]/u;

const isAtMost = (bytes: number, text: string): boolean =>
  text.length * 3 <= bytes || (text.length <= bytes && utf8Length(text) <= bytes);

export function textOfAtMost(bytes: number): z.ZodString {
  const isValid = (text: string): boolean =>
    text !== '' && isAtMost(bytes, text) && !CONTROL_OR_ILL_FORMED.test(text);
  return z
    .string()
    .refine(isValid, `must be 1 to ${bytes} bytes of well-formed Unicode without control characters`)
    .meta({ minLength: 1, maxLength: bytes });
}

export const idSchema = textOfAtMost(LIMITS.idBytes);

export const timeSchema = z
  .string()
  .transform((text, context) => {
    const instant = parseInstant(text);
    if (instant) return instant;
    context.addIssue(`${quote(text)} is not an RFC 3339 time, such as 2027-01-31T09:00:00Z`);
    return z.NEVER;
  })
  .meta({ format: 'date-time' });

export const INEXACT = 'holds a number of 2^53 or more, which cannot be kept exactly; send it as a string';

// Not z.record, which drops a key named __proto__.
function objectOfAtMost(bytes: number): z.ZodType<JsonObject> {
  const tooLarge = { error: `must be at most ${bytes} bytes as JSON`, abort: true };
  return z
    .unknown()
    .refine(isJsonObject, { error: 'must be an object', abort: true })
    .refine((value) => !nestsDeeperThan(value, LIMITS.propertiesDepth), {
      error: `must nest at most ${LIMITS.propertiesDepth} levels`,
      abort: true,
    })
    .refine((value) => isAtMost(bytes, JSON.stringify(value)), tooLarge)
    .meta({ type: 'object' });
}

function exact(schema: z.ZodType<JsonObject>): z.ZodType<JsonObject> {
  return schema.refine((value) => !holdsInexactInteger(value), INEXACT).meta({ type: 'object' });
}

export const storedPropertiesSchema = objectOfAtMost(LIMITS.propertiesBytes);
export const propertiesSchema = exact(storedPropertiesSchema);
export const argumentsSchema = exact(objectOfAtMost(LIMITS.argumentsBytes));

/** Never the token itself, which would be stored and shown to watchers. */
export const tokenDigestSchema = z.string().regex(/^[\w-]{43}$/, "must be a token's SHA-256, in base64url");

export function describeUnknownKeys(keys: readonly string[]): string {
  return `unknown key${keys.length > 1 ? 's' : ''} ${keys.slice(0, 5).map(quote).join(', ')}`;
}

function describeIssue(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === 'unrecognized_keys') return describeUnknownKeys(issue.keys);
  if (issue.code === 'invalid_key') return issue.issues[0]?.message;
  if (issue.code !== 'invalid_type') return undefined;
  if (issue.input === undefined) return 'is required';
  const expected = issue.expected === 'record' ? 'object' : issue.expected;
  return `must be ${/^[aeiou]/.test(expected) ? 'an' : 'a'} ${expected}`;
}

/** A schema goes through all of a list before it looks at its length. So this comes first, for one event or check. */
export function refuseIfHuge(input: unknown, code: ErrorCode): void {
  if (!holdsMoreValuesThan(input, VALUES_PER_ITEM)) return;
  const [field] =
    Object.entries(input as object).find(([, inner]) => holdsMoreValuesThan(inner, VALUES_PER_ITEM)) ?? [];
  const problem = `holds over ${VALUES_PER_ITEM} values, which is too large`;
  throw new SaysoError(code, field === undefined ? problem : `${quote(field)} ${problem}`);
}

/** Parses each item of the array called `list`, and attributes a failure to its item. */
export function parseEach<Output>(
  list: string,
  items: readonly unknown[],
  parse: (item: unknown) => Output,
): Output[] {
  return items.map((item, index) => {
    try {
      return parse(item);
    } catch (error) {
      throw error instanceof SaysoError ? error.at(list, index) : error;
    }
  });
}

/** Returns the parsed input, or throws an error that names the field, below `path`, and what is wrong. */
export function validate<Output>(
  schema: z.ZodType<Output>,
  input: unknown,
  code: ErrorCode,
  path: Place = [],
): Output {
  // Options slow every parse down, so only input that has failed is parsed with them.
  let result = schema.safeParse(input);
  if (!result.success) result = schema.safeParse(input, { error: describeIssue });
  if (result.success) return result.data;
  const issues = result.error.issues.flatMap(withinUnion).slice(0, 3);
  const problems = issues.map((issue) => {
    const field = z.core.toDotPath([...path, ...issue.path]);
    return field ? `${field}: ${issue.message}` : issue.message;
  });
  const [first] = issues;
  const strayKey = first?.code === 'unrecognized_keys' ? first.keys.slice(0, 1) : [];
  throw new SaysoError(code, problems.join('; '), { place: [...path, ...(first?.path ?? []), ...strayKey] });
}

/** If the input has the type of one of a union's choices, what is wrong with it is said of that choice. */
function withinUnion(issue: z.core.$ZodIssue): z.core.$ZodIssue[] {
  const isOtherType = ({ code, path }: z.core.$ZodIssue): boolean =>
    code === 'invalid_type' && path.length === 0;
  const choice =
    issue.code === 'invalid_union' ? issue.errors.find((each) => !each.some(isOtherType)) : undefined;
  return choice?.map((inner) => ({ ...inner, path: [...issue.path, ...inner.path] })) ?? [issue];
}

/** Stands above every resource, and as a group holds every principal. */
export const ALL = '*';

/** The link that grants and blocks come down. */
export const PARENT = 'parent';

/** The id of a directory's group whose name was taken here. As a subgroup of the one that has the name, it is adopted. */
export const directorysOwn = (group: string): string => `${group}@directory`;
