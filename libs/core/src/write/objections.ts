import { ALL, type ErrorCode, LIMITS, quote } from '#api';
import type { Event } from '../events/parse.js';
import type { Update } from '../facts/fact.js';
import { idOf, roleKey } from '../facts/keys.js';
import type { Policy } from '../policy.js';
import { flawOfLink } from './depth.js';
import type { Draft } from './draft.js';
import { definitionsOf, isDefined } from './endings.js';

/** Something in the present state that makes an event look like a mistake. */
export interface Objection {
  readonly message: string;
  /** The code to refuse it with, if its sender is there to hear. Without one it is only ever a warning. */
  readonly code?: ErrorCode;
}

export async function objectionsTo(
  event: Event,
  winners: readonly Update[],
  draft: Draft,
  policy: Policy,
  canRefuse: boolean,
): Promise<Objection[]> {
  const objections = [...objectionsToRoles(event, draft, policy), ...objectionsToNames(event, draft, policy)];
  if (event.type === 'member.removed' && event.data.group === ALL && event.data.principal != null) {
    objections.push({
      message: `data.group: group "${ALL}" holds every principal; block or suspend one instead`,
    });
  }
  for (const update of winners) {
    const name = (): string => quote(idOf(update.owner));
    const flaw = update.kind === 'parent' && (await flawOfLink(draft, update, canRefuse));
    if (flaw) {
      const move = `moving ${name()} under ${quote(idOf(String(update.value)))}`;
      objections.push(
        flaw === 'cycle'
          ? { message: `${move} makes a cycle`, code: 'resource_cycle' }
          : { message: `${move} makes the tree over ${LIMITS.treeDepth} levels deep`, code: 'invalid_event' },
      );
    }
    const liveType = update.kind === 'type' ? draft.get(update)?.value : null;
    if (liveType && update.value && update.value !== liveType) {
      const message = `data.type: ${name()} has the type ${quote(liveType)}, not ${quote(update.value)}`;
      objections.push({ message, code: 'type_conflict' });
    }
  }
  return objections;
}

/** Such an event leaves the role alone, or one customer could redefine or end the `admin` of all the others. */
export function isAboutPolicyRole({ type, data, copied }: Event, policy: Policy): boolean {
  // A definition that the policy's hides is part of the state, and so of an export.
  const isAboutRole = type === 'role.defined' ? copied !== 'export' : type === 'role.deleted' && !data.force;
  return isAboutRole && 'role' in data && policy.roles.has(data.role);
}

function objectionsToRoles(event: Event, draft: Draft, policy: Policy): Objection[] {
  const { type, data } = event;
  if (isAboutPolicyRole(event, policy)) {
    return [{ message: "data.role: that is a role of the policy's, which stays as it is, with its grants" }];
  }
  if (type === 'role.defined') {
    const lacking = (field: string, names: readonly string[]): Objection[] =>
      names.length > 0
        ? [{ message: `data.${field}: the policy has no ${names.slice(0, 5).map(quote).join(', ')}` }]
        : [];
    return [
      ...lacking(
        'verbs',
        data.verbs.filter((verb) => !policy.verbs.has(verb)),
      ),
      ...reservedAmong(data.verbs, policy),
      ...lacking('includes', data.includes?.filter((role) => !policy.roles.has(role)) ?? []),
    ];
  }
  if (type === 'role.deleted' && data.under == null && !data.force) {
    const { length } = definitionsOf(draft, roleKey(data.role));
    const message = `data.under: is missing, so the role is deleted in all ${length} places that define it`;
    return length > 1 ? [{ message }] : [];
  }
  if (type !== 'role.granted' && type !== 'role.changed') return [];
  if (policy.roles.has(data.role) || isDefined(draft, roleKey(data.role))) return [];
  const message = `data.role: the policy defines no role ${quote(data.role)}, and no customer does`;
  return [{ message, code: type === 'role.granted' ? 'unknown_role' : undefined }];
}

/** What the policy does not define gives nothing, and under a `but not` it would exclude nobody. */
function objectionsToNames({ type, data }: Event, draft: Draft, policy: Policy): Objection[] {
  if (type !== 'role.granted' && type !== 'role.changed' && type !== 'link.added') return [];
  const { role, verb } = ('holders' in data && data.holders) || {};
  const isRole = (name: string): boolean =>
    policy.roles.has(name) || draft.allOwn(roleKey(name), 'definition').some(({ value }) => value !== null);
  const unknown = [
    type === 'link.added' && !policy.links.has(data.link) && ['link', 'link', data.link],
    data.condition &&
      !policy.namedConditions.has(data.condition.name) && [
        'condition.name',
        'condition',
        data.condition.name,
      ],
    role != null && !isRole(role) && ['holders.role', 'role', role],
    verb != null && !policy.verbs.has(verb) && ['holders.verb', 'verb', verb],
  ].filter((each) => Array.isArray(each)) as [string, string, string][];
  return unknown.map(([field, what, name]) => ({
    message: `data.${field}: the policy defines no ${what} ${quote(name)}`,
    code: type === 'role.changed' ? undefined : 'invalid_event',
  }));
}

function reservedAmong(verbs: readonly string[], policy: Policy): Objection[] {
  const reserved = verbs.filter((verb) => policy.verbs.has(verb) && !policy.forCustomers.has(verb));
  const message = `data.verbs: the policy keeps ${reserved.slice(0, 5).map(quote).join(', ')} from customers' roles`;
  return reserved.length > 0 ? [{ message }] : [];
}
