/** Reads the body of a PATCH into operations that each have a path. */
import { isJsonObject, type JsonObject, LIMITS, quote, SaysoError } from '#api';
import { ScimError } from './errors.js';
import { type Path, pathOf } from './paths.js';
import { CORE_SCHEMAS, isSameName, type ResourceType } from './resource-types.js';
import { fieldOf } from './values.js';

const OPS = ['add', 'replace', 'remove'] as const;

export interface Operation {
  readonly op: (typeof OPS)[number];
  readonly path: Path;
  readonly value: unknown;
}

export function objectIn(value: unknown, what: string): JsonObject {
  if (!isJsonObject(value)) throw new ScimError('invalidSyntax', `${what} must be an object`);
  return value;
}

/** `isLenient` passes over the attributes that are not known. */
export function operationsOf(type: ResourceType, body: unknown, isLenient: boolean): Operation[] {
  const sent = fieldOf(objectIn(body, 'the body'), 'Operations');
  if (!Array.isArray(sent) || sent.length === 0) {
    throw new ScimError('invalidSyntax', 'Operations: must be a list of at least one');
  }
  if (sent.length > LIMITS.scimOperations) {
    throw new SaysoError('too_large', `Operations: at most ${LIMITS.scimOperations} go together`);
  }
  return sent.flatMap((operation, index) => {
    try {
      return readOperation(type, objectIn(operation, 'an operation'), isLenient);
    } catch (error) {
      if (!(error instanceof ScimError)) throw error;
      throw new ScimError(error.scimType, `Operations[${index}]: ${error.message}`);
    }
  });
}

export function readOperation(type: ResourceType, sent: JsonObject, isLenient = false): Operation[] {
  const [name, path, value] = ['op', 'path', 'value'].map((field) => fieldOf(sent, field));
  const op = OPS.find((each) => typeof name === 'string' && isSameName(each, name));
  if (!op) throw new ScimError('invalidSyntax', `op: must be one of ${OPS.join(', ')}`);
  if (op !== 'remove' && value === undefined) throw new ScimError('invalidValue', 'value: is required');

  if (path != null) {
    if (typeof path !== 'string') throw new ScimError('invalidPath', 'path: must be a string');
    const steps = targetOf(type, path, isLenient);
    if (steps && isReadOnly(steps)) throw new ScimError('mutability', `${quote(path)} is read-only`);
    return steps ? [{ op, path: steps, value }] : [];
  }
  if (op === 'remove') throw new ScimError('noTarget', 'path: is required to remove');
  // Entra's keys are paths, such as `name.givenName`. Okta repeats the `id`.
  return Object.entries(objectIn(value, 'a value without a path')).flatMap(([key, inner]) => {
    const steps = targetOf(type, key, isLenient);
    return steps && !isReadOnly(steps) ? [{ op, path: steps, value: inner }] : [];
  });
}

const isReadOnly = (path: Path): boolean => path.some(({ attribute }) => attribute.mutability === 'readOnly');

/** Undefined for what is knowingly not kept. Anything else unknown is refused, as it may be a misspelt `active`. */
function targetOf(type: ResourceType, text: string, isLenient: boolean): Path | undefined {
  const path = pathOf(type, text);
  if (path) return path;
  const name = text.toLowerCase().replace(`${type.schema.id.toLowerCase()}:`, '');
  const isCustomExtension = name.startsWith('urn:') && !name.startsWith(CORE_SCHEMAS);
  if (isLenient || isCustomExtension || ['password', 'groups', 'schemas'].includes(name)) return undefined;
  throw new ScimError('invalidPath', `a ${type.kind} has no attribute ${quote(text)}`);
}
