/** What an event may take away, as far as can be told even from one that is malformed. */
import { EVENT_DATA, EVENT_TYPES, type EventType, idSchema, isJsonObject, type JsonObject } from '#api';
import {
  type Affected,
  BLOCKED,
  groupKey,
  nearMatch,
  NEVER,
  principalKey,
  resourceKey,
  roleKey,
} from '#core';
import type { Transaction } from '../store/transaction.js';

/** Stands for the content of a record that cannot be read at all. */
export const UNREADABLE = [null] as const;

/** Such as `role` and `member`. */
const NOUNS = new Set(EVENT_TYPES.map((type) => type.split('.')[0]));

const idIn = (value: unknown): string | undefined => idSchema.safeParse(value).data;

/** Whether the event can take nothing away, whatever the store holds. */
export function onlyGives(type: string, data: JsonObject): boolean {
  if (type === 'role.granted') return !hasExpiry(data);
  return type === 'access.unblocked' || type === 'principal.reinstated';
}

/** A grant or membership takes away if it cuts one short, or puts its member under a group's block. */
export async function mayTakeAway(
  transaction: Transaction,
  type: string,
  data: JsonObject,
): Promise<boolean> {
  if (onlyGives(type, data)) return false;
  if (type === 'role.defined') return mayRedefine(transaction, idIn(data.role));
  if (type !== 'role.granted' && type !== 'member.added') return true;
  if (hasExpiry(data) && (await mayCutShort(transaction, type, data))) return true;
  return type === 'member.added' && (await mayBeBlocked(transaction, idIn(data.group)));
}

/** Whom the events of a refused record may have taken access from. */
export async function affectedBy(transaction: Transaction, inputs: readonly unknown[]): Promise<Affected> {
  const principals = new Set<string>();
  for (const input of inputs) {
    if (!isJsonObject(input) || typeof input.type !== 'string' || input.type === '') return 'anyone';
    const data = isJsonObject(input.data) ? input.data : {};
    const type = meantType(input.type, input.data);
    // An unknown type is another system's, unless it speaks of a principal in Sayso's words.
    const mayTake = type
      ? await mayTakeAway(transaction, type, data)
      : NOUNS.has(input.type.split('.')[0]) && 'principal' in data;
    if (!mayTake) continue;
    const principal = solePrincipalOf(type, data);
    if (principal === undefined) return 'anyone';
    principals.add(principal);
  }
  return [...principals];
}

/** A misspelt or prefixed type is told from another system's, such as `file.deleted`, by its fields, if it has any. */
function meantType(type: string, data: unknown): EventType | undefined {
  if (Object.hasOwn(EVENT_DATA, type)) return type as EventType;
  const dotted = type.replace(/[_ -]/g, '.');
  const near =
    EVENT_TYPES.find((known) => `.${dotted}`.endsWith(`.${known}`)) ??
    (nearMatch(dotted, EVENT_TYPES) as EventType | undefined);
  if (!near || !isJsonObject(data)) return near;
  return Object.keys(EVENT_DATA[near].shape).some((field) => field in data) ? near : undefined;
}

function solePrincipalOf(type: EventType | undefined, data: JsonObject): string | undefined {
  const fields = type && EVENT_DATA[type].shape;
  if (fields && !('principal' in fields)) return undefined;
  return data[fields && 'subgroup' in fields ? 'subgroup' : 'group'] == null
    ? idIn(data.principal)
    : undefined;
}

/** Under any spelling. */
function hasExpiry(data: JsonObject): boolean {
  return Object.keys(data).some((key) => /^expir/i.test(key) && data[key] != null);
}

async function mayCutShort({ draft }: Transaction, type: string, data: JsonObject): Promise<boolean> {
  const isGrant = type === 'role.granted';
  const [principal, group] = [idIn(data.principal), idIn(isGrant ? data.group : data.subgroup)];
  const owner = principal ? principalKey(principal) : group && groupKey(group);
  if (!owner) return false;
  const [on, role] = [idIn(isGrant ? data.resource : data.group), idIn(data.role)];
  const target = on && (isGrant ? resourceKey(on) : groupKey(on));
  const expiry = typeof data.expiresAt === 'string' ? Date.parse(data.expiresAt) : NaN;
  const kind = isGrant ? 'grant' : 'membership';
  if (target) await draft.loadSlots([{ owner, target }]);
  const facts = target ? draft.inSlot({ owner, target }, kind) : await draft.related('owner', [owner]);
  return facts.some(
    (fact) =>
      fact.kind === kind &&
      fact.value !== null &&
      (!isGrant || role === undefined || fact.qualifier === role) &&
      (fact.value === NEVER || !(Date.parse(fact.value) <= expiry)),
  );
}

async function mayRedefine({ draft }: Transaction, role: string | undefined): Promise<boolean> {
  if (role === undefined) return true;
  const facts = await draft.related('owner', [roleKey(role)]);
  return facts.some(({ kind, value }) => kind === 'definition' && value !== null);
}

/** Whether a block is on the group or one above it, or without a group on any. */
async function mayBeBlocked(transaction: Transaction, group: string | undefined): Promise<boolean> {
  if (group === undefined) return transaction.hasBlockedGroup();
  const groups = new Set<string>([groupKey(group)]);
  for (const key of groups) {
    for (const { kind, value, target } of await transaction.draft.related('owner', [key])) {
      if (kind === 'block' && value === BLOCKED) return true;
      if (kind === 'membership' && value !== null) groups.add(target);
    }
  }
  return false;
}
