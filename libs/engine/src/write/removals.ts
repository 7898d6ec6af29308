/** What an event may take away, as far as can be told even from one that is malformed. */
import {
  EVENT_DATA,
  EVENT_TYPES,
  type EventType,
  idSchema,
  isJsonObject,
  type JsonObject,
  PARENT,
} from '#api';
import {
  type Affected,
  BLOCKED,
  groupKey,
  nearMatch,
  principalKey,
  resourceKey,
  roleKey,
  roleOf,
  validityOf,
} from '#core';
import type { Transaction } from '../store/transaction.js';

/** Stands for the content of a record that cannot be read at all. */
export const UNREADABLE = [null] as const;

/** Such as `role` and `member`. */
const NOUNS = new Set(EVENT_TYPES.map((type) => type.split('.')[0]));

const idIn = (value: unknown): string | undefined => idSchema.safeParse(value).data;

/** Whether the event can take nothing away, whatever the store holds. */
export function onlyGives(type: string): boolean {
  return type === 'access.unblocked' || type === 'principal.reinstated' || type === 'delegation.allowed';
}

/** A grant, membership or link takes away if it narrows one, or brings someone under a block or an exclusion. */
export async function mayTakeAway(
  transaction: Transaction,
  type: string,
  data: JsonObject,
): Promise<boolean> {
  if (onlyGives(type)) return false;
  if (type === 'role.defined') return mayRedefine(transaction, idIn(data.role));
  if (type !== 'role.granted' && type !== 'member.added' && type !== 'link.added') return true;
  if (isLimited(data) && (type === 'link.added' || (await mayCutShort(transaction, type, data)))) return true;
  if (type === 'member.added') return mayCountAgainst(transaction, idIn(data.group));
  const [exclusions, name] = [
    await transaction.exclusions(),
    idIn(type === 'link.added' ? data.link : data.role),
  ];
  // A new parent brings its blocks and its requirement.
  if (type === 'link.added') return name === undefined || name === PARENT || exclusions.hasLink(name);
  return name === undefined ? !exclusions.isEmpty : exclusions.hasRole(name);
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
  return (data[fields && 'subgroup' in fields ? 'subgroup' : 'group'] ?? data.holders) == null
    ? idIn(data.principal)
    : undefined;
}

/** Under any spelling. */
function isLimited(data: JsonObject, by = /^(expir|start|condition)/i): boolean {
  return Object.keys(data).some((key) => by.test(key) && data[key] != null);
}

async function mayCutShort({ draft }: Transaction, type: string, data: JsonObject): Promise<boolean> {
  const isGrant = type === 'role.granted';
  const [principal, group] = [idIn(data.principal), idIn(isGrant ? data.group : data.subgroup)];
  const owner = principal ? principalKey(principal) : group && groupKey(group);
  if (!owner) return data.holders != null;
  const [on, role] = [idIn(isGrant ? data.resource : data.group), idIn(data.role)];
  const target = on && (isGrant ? resourceKey(on) : groupKey(on));
  const expiry =
    typeof data.expiresAt === 'string' && !isLimited(data, /^(start|condition)/i)
      ? Date.parse(data.expiresAt)
      : NaN;
  const kind = isGrant ? 'grant' : 'membership';
  if (target) await draft.loadSlots([{ owner, target }]);
  const facts = target ? draft.inSlot({ owner, target }, kind) : await draft.related('owner', [owner]);
  return facts.some(
    (fact) =>
      fact.kind === kind &&
      fact.value !== null &&
      (!isGrant || role === undefined || roleOf(fact) === role) &&
      !(validityOf(fact.value).expiresAt <= expiry),
  );
}

async function mayRedefine({ draft }: Transaction, role: string | undefined): Promise<boolean> {
  if (role === undefined) return true;
  const facts = await draft.related('owner', [roleKey(role)]);
  return facts.some(({ kind, value }) => kind === 'definition' && value !== null);
}

/** Whether a block or an exclusion is on the group or one above it, or without a group on any. */
async function mayCountAgainst(transaction: Transaction, group: string | undefined): Promise<boolean> {
  const exclusions = await transaction.exclusions();
  if (group === undefined) return !exclusions.isEmpty || transaction.hasBlockedGroup();
  const groups = new Set<string>([groupKey(group)]);
  for (const key of groups) {
    for (const fact of await transaction.draft.related('owner', [key])) {
      const { kind, value, target } = fact;
      if (kind === 'grant' && value !== null && exclusions.hasRole(roleOf(fact))) return true;
      if (kind === 'block' && value === BLOCKED) return true;
      if (kind === 'membership' && value !== null) groups.add(target);
    }
  }
  return false;
}
