import { z } from 'zod';
import { formatStamp, idSchema, SaysoError, stampOf, timeSchema, validate } from '#api';

const USER_TYPES = [
  'user.lifecycle.suspend',
  'user.lifecycle.unsuspend',
  'user.lifecycle.deactivate',
  'user.lifecycle.activate',
  'user.lifecycle.reactivate',
  'user.lifecycle.delete.initiated',
  'user.session.clear',
  'user.session.end',
] as const;
const MEMBERSHIP_TYPES = ['group.user_membership.add', 'group.user_membership.remove'] as const;
const GROUP_DELETION = 'group.lifecycle.delete';

export interface OktaGroup {
  readonly id: string;
  readonly displayName: string;
}

interface Logged<Type> {
  readonly type: Type;
  readonly id: string;
  readonly time: string;
}

export type UserItem = Logged<(typeof USER_TYPES)[number]> & { readonly user: string };

export type GroupItem = { readonly group: OktaGroup } & (
  (Logged<(typeof MEMBERSHIP_TYPES)[number]> & { readonly user: string }) | Logged<typeof GROUP_DELETION>
);

/** Its items are read one by one, so that a malformed one loses no other. */
export const deliverySchema = z.object({ data: z.object({ events: z.array(z.unknown()) }) });

const party = z.looseObject({ type: z.unknown().optional() });
const userSchema = z.object({ id: idSchema });
const groupSchema = z.object({ id: idSchema, displayName: idSchema });

const headSchema = z.object({ eventType: z.string() });
const outcomeSchema = z.object({ outcome: z.object({ result: z.string() }) });
const entrySchema = z.object({
  uuid: idSchema,
  published: timeSchema,
  actor: party.nullish(),
  target: z.array(party).nullish(),
});

const isAmong = <Type extends string>(types: readonly Type[], type: string): type is Type =>
  types.includes(type as Type);

function only<Output>(type: string, schema: z.ZodType<Output>, parties: z.infer<typeof party>[]): Output {
  const found = parties.filter((each) => each.type === type);
  if (found.length === 1) return validate(schema, found[0], 'invalid_request', ['target', type]);
  throw new SaysoError('invalid_request', `target: must hold one ${type}, not ${found.length}`);
}

/** An entry of Okta's System Log, unless it has no bearing on access or tells of an attempt that failed. */
export function itemOf(input: unknown): UserItem | GroupItem | undefined {
  const type = validate(headSchema, input, 'invalid_request').eventType;
  if (!isAmong([...USER_TYPES, ...MEMBERSHIP_TYPES, GROUP_DELETION], type)) return undefined;
  if (validate(outcomeSchema, input, 'invalid_request').outcome.result !== 'SUCCESS') return undefined;

  const { uuid: id, published, actor, target } = validate(entrySchema, input, 'invalid_request');
  const time = formatStamp(stampOf(published.milliseconds, published.microseconds));
  const targets = target ?? [];
  // Someone who signs out is the actor. Anywhere else the actor is an administrator, and must not be touched.
  const isOwnDoing = type === 'user.session.end' && actor && !targets.some((each) => each.type === 'User');
  const user = (): string => only('User', userSchema, isOwnDoing ? [actor] : targets).id;

  if (isAmong(USER_TYPES, type)) return { type, id, time, user: user() };
  const group = only('UserGroup', groupSchema, targets);
  return type === GROUP_DELETION ? { type, id, time, group } : { type, id, time, group, user: user() };
}
