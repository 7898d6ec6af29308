/** What a request takes away, read on its own. A fault elsewhere in the request must not leave access standing. */
import { isJsonObject, SaysoError } from '#api';
import { orRefusal } from '../common/refusals.js';
import { type MemberChanges, memberChangesOf } from './edits.js';
import { type Operation, readOperation } from './operations.js';
import { patched } from './patch.js';
import { MEMBERS, type ResourceType, USER } from './resource-types.js';
import { asList, fieldOf } from './values.js';

export interface Removals {
  readonly deactivates: boolean;
  /** Those in `joining` only stay. */
  readonly members: MemberChanges;
}

/** `operations` are as they were sent, and may be anything. Undefined if none that can be read takes anything away. */
export function removalsAmong(type: ResourceType, operations: unknown): Removals | undefined {
  const target = type === USER ? 'active' : MEMBERS.name;
  const readable = asList(operations)
    .flatMap(partsOf)
    .flatMap((part) => unlessRefused(() => readOperation(type, part)) ?? [])
    .filter(({ path }) => path[0]?.attribute.name === target)
    .filter((operation) => unlessRefused(() => effectOf(type, [operation])));
  const removals = unlessRefused(() => effectOf(type, readable));
  const { exclusive, leaving } = removals?.members ?? {};
  return removals?.deactivates || exclusive || leaving?.size ? removals : undefined;
}

function effectOf(type: ResourceType, operations: readonly Operation[]): Removals {
  return {
    deactivates: type === USER && operations.reduce(patched, { active: true }).active !== true,
    members: memberChangesOf(type === USER ? [] : operations),
  };
}

/** The smallest operations that add up to this one, so that each is read or refused by itself. */
function partsOf(operation: unknown): Record<string, unknown>[] {
  if (!isJsonObject(operation)) return [];
  const [op, path, value] = ['op', 'path', 'value'].map((field) => fieldOf(operation, field));
  if (path == null && isJsonObject(value))
    return Object.entries(value).map((entry) => ({ op, value: Object.fromEntries([entry]) }));
  const isList = typeof op === 'string' && op.toLowerCase() === 'remove' && Array.isArray(value);
  return isList ? value.map((each: unknown) => ({ op, path, value: [each] })) : [operation];
}

function unlessRefused<Value>(work: () => Value): Value | undefined {
  const value = orRefusal(work);
  return value instanceof SaysoError ? undefined : value;
}
