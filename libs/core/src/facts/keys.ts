import { ALL, type Holders } from '#api';

/** Stands for each principal whom no fact names. No real id is empty. */
export const ANYONE = '';

/** Starts the id that someone who was erased goes by. */
export const PSEUDONYM_PREFIX = 'erased_';

// A key is its namespace and an id. No namespace has a colon, so any id is unambiguous.
export type PrincipalKey = `principal:${string}`;
export type GroupKey = `group:${string}`;
/** Its id is a resource, `role` or `verb`, and a name, between tabs. No real id has a control character. */
export type HoldersKey = `holders:${string}`;
export type SubjectKey = PrincipalKey | GroupKey | HoldersKey;
export type ResourceKey = `resource:${string}`;
export type RunKey = `run:${string}`;
export type TokenKey = `token:${string}`;
export type RoleKey = `role:${string}`;
export type SourceKey = `source:${string}`;

/** What a subject holds on one resource. Without a resource, it stands for all the subject's slots. */
export type SlotKey = `slot:${SubjectKey}\n${ResourceKey | ''}`;

/** Names a record: the facts that are loaded, cached and evicted together. */
export type RecordKey =
  | SubjectKey
  | SlotKey
  | ResourceKey
  | RunKey
  | TokenKey
  | RoleKey
  | SourceKey
  | 'policy'
  | 'keyring'
  | 'relations'
  | 'erasures';

/** The copy that V8 keeps for property names. Two of those compare by address, and any others by their text. */
export const interned = <Key extends string>(key: Key): Key =>
  Object.keys({ __proto__: null, [key]: 0 })[0] as Key;

// A check names its principal several times, and each new string has to be flattened and hashed.
let last: { id: string; key: PrincipalKey } = { id: '', key: 'principal:' };
export const principalKey = (id: string): PrincipalKey =>
  (last.id === id ? last : (last = { id, key: `principal:${id}` })).key;
export const groupKey = (id: string): GroupKey => `group:${id}`;
export const holdersKey = ({ resource, role, verb }: Holders): HoldersKey =>
  `holders:${resource}\t${role == null ? `verb\t${String(verb)}` : `role\t${role}`}`;
export const resourceKey = (id: string): ResourceKey => `resource:${id}`;
export const runKey = (id: string): RunKey => `run:${id}`;
export const tokenKey = (digest: string): TokenKey => `token:${digest}`;
export const roleKey = (name: string): RoleKey => `role:${name}`;
export const sourceKey = (name: string): SourceKey => `source:${name}`;

export const slotKey = (subject: SubjectKey, on: ResourceKey | '' = ''): SlotKey => `slot:${subject}\n${on}`;

export const EVERYONE = groupKey(ALL);
export const EVERYTHING = resourceKey(ALL);

export const isGroupKey = (key: string): key is GroupKey => key.startsWith('group:');
export const isHoldersKey = (key: string): key is HoldersKey => key.startsWith('holders:');
export const isPrincipalKey = (key: string): key is PrincipalKey => key.startsWith('principal:');
export const isResourceKey = (key: string): key is ResourceKey => key.startsWith('resource:');
export const isRoleKey = (key: string): key is RoleKey => key.startsWith('role:');
export const isRunKey = (key: string): key is RunKey => key.startsWith('run:');
export const isSlotKey = (key: string): key is SlotKey => key.startsWith('slot:');
export const isTokenKey = (key: string): key is TokenKey => key.startsWith('token:');
export const isSubjectKey = (key: string): key is SubjectKey =>
  isPrincipalKey(key) || isGroupKey(key) || isHoldersKey(key);

export const idOf = (key: string): string => key.slice(key.indexOf(':') + 1);

export function slotOf(key: SlotKey): { owner: SubjectKey; target: ResourceKey | '' } {
  const end = key.indexOf('\n');
  return { owner: key.slice('slot:'.length, end) as SubjectKey, target: key.slice(end + 1) as ResourceKey };
}

interface NamedHolders extends Holders {
  role?: string;
  verb?: string;
}

export function holdersOf(key: HoldersKey): NamedHolders {
  const [resource = '', kind, name] = idOf(key).split('\t');
  return kind === 'role' ? { resource, role: name } : { resource, verb: name };
}

/** As an event names it. */
export function subjectOf(key: string): { principal?: string; group?: string; holders?: NamedHolders } {
  if (isHoldersKey(key)) return { holders: holdersOf(key) };
  return isGroupKey(key) ? { group: idOf(key) } : { principal: idOf(key) };
}

/** The target and qualifier of the `share` facts that lead to these holders. */
export function shareOf(key: HoldersKey): { target: ResourceKey; qualifier: string } {
  const { resource } = holdersOf(key);
  return { target: resourceKey(resource), qualifier: idOf(key).slice(resource.length + 1) };
}
