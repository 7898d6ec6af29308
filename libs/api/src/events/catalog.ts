import { z } from 'zod';
import { named } from '../values/components.js';
import { LIMITS } from '../values/limits.js';
import { formatMilliseconds } from '../values/time.js';
import {
  ALL,
  idSchema as id,
  PARENT,
  propertiesSchema,
  storedPropertiesSchema,
  textOfAtMost,
  timeSchema,
  tokenDigestSchema,
} from '../values/validation.js';

// Serializers write null for a field that was not set, so null counts as absent, except in `parent`.
const subject = { principal: id.nullish(), group: id.nullish() };
const member = { group: id, principal: id.nullish(), subgroup: id.nullish() };
const moment = timeSchema.transform((time) => formatMilliseconds(time.milliseconds));
const period = { startsAt: moment.nullish(), expiresAt: moment.nullish() };

export function exactlyOneOf<Key extends string>(
  ...keys: Key[]
): z.core.$ZodCheck<Partial<Record<Key, unknown>>> {
  return z.refine(
    (data: Partial<Record<Key, unknown>>) => keys.filter((key) => data[key] != null).length === 1,
    `needs exactly one of "${keys.slice(0, -1).join('", "')}" and "${String(keys.at(-1))}"`,
  );
}

const oneSubject = exactlyOneOf('principal', 'group');
const oneGrantee = exactlyOneOf('principal', 'group', 'holders');
const oneMember = exactlyOneOf('principal', 'subgroup');
const ROOT_HAS_NO_PARENT = `resource "${ALL}" stands above all, and cannot have a parent`;

const idsUpTo = (count: number): z.ZodArray<z.ZodString> =>
  z.array(id).max(count, `must hold at most ${count}`);

export const holdersSchema = named(
  'Holders',
  z
    .strictObject({ resource: id, role: id.nullish(), verb: id.nullish() })
    .check(exactlyOneOf('role', 'verb'))
    .describe('Whoever has this role, or may do this verb, on the resource.'),
);

export const conditionSchema = named(
  'Condition',
  z
    .strictObject({ name: id, params: propertiesSchema.nullish() })
    .describe("One of the policy's `conditions`, and the values that it reads as `params`."),
);

export type Holders = z.infer<typeof holdersSchema>;
export type ConditionUse = z.infer<typeof conditionSchema>;

const grantee = { ...subject, holders: holdersSchema.nullish() };
const grant = { ...grantee, role: id, resource: id, label: textOfAtMost(LIMITS.labelBytes).nullish() };
const link = { resource: id, link: id, to: id };
const validity = { ...period, condition: conditionSchema.nullish() };

const onResource = z.object({ ...subject, resource: id }).check(oneSubject);
const keepBlocks = z.boolean().nullish().describe('What was blocked stays blocked.');
const ofResource = z.object({ resource: id });
const ofPrincipal = z.object({ principal: id });

const ofAgent = ofPrincipal.extend({ actor: id });

export const taskLimitSchema = named(
  'TaskLimit',
  z
    .strictObject({ verbs: idsUpTo(LIMITS.scopes), resource: id })
    .describe('These verbs, on that resource or below it.'),
);

export type TaskLimit = z.infer<typeof taskLimitSchema>;

/** The `data` of each event type. */
export const EVENT_DATA = {
  'role.granted': z
    .object({ ...grant, ...validity })
    .check(oneGrantee)
    .describe('A later grant with the same `label`, or likewise without one, replaces it whole.'),
  'role.revoked': z
    .object(grant)
    .check(oneGrantee)
    .describe('Without a `label`, it ends the grants of every label.'),
  'role.changed': z
    .object({ ...grant, ...validity, revokeOnly: z.boolean().nullish() })
    .check(oneGrantee)
    .describe(
      "Revokes the subject's every other role on the resource and, unless `revokeOnly`, grants this one.",
    ),
  'role.defined': z
    .object({
      role: id,
      verbs: idsUpTo(LIMITS.customerRoleVerbs),
      includes: idsUpTo(LIMITS.customerRoleIncludes).nullish(),
      under: id.nullish().describe('The role counts only on and below this resource.'),
    })
    .describe("A customer's role, made of the policy's verbs and roles."),
  'role.deleted': z
    .object({ role: id, under: id.nullish(), force: z.boolean().nullish() })
    .describe(
      "Ends the role's grants too: on and below `under`, or everywhere. It spares a role of the policy's, unless `force`.",
    ),
  'role.released': z
    .object({ role: id })
    .describe(
      "The name's grants so far count for no customer's role. A policy that drops a role sends this itself.",
    ),
  'role.confined': z
    .object({ ...grant, under: id })
    .check(oneGrantee)
    .describe("In an export: the grant is of the customer's role that is defined at `under`."),
  'member.added': z.object({ ...member, ...period }).check(oneMember),
  'member.removed': z.object({ ...member, keepBlocks }).check(oneMember),
  'group.deleted': z.object({ group: id, keepBlocks }),
  'resource.upserted': z
    .object({
      resource: id,
      type: id,
      parent: id.nullish(),
      inherit: z.boolean().nullish(),
      properties: storedPropertiesSchema.nullish(),
    })
    .refine((data) => data.resource !== ALL || data.parent == null, ROOT_HAS_NO_PARENT)
    .describe('An omitted field stays as it is, and `parent: null` detaches.'),
  'workspace.migrated': z
    .object({ workspace: id, to: id, directGrants: z.enum(['keep', 'revoke', 'revoke-subtree']).nullish() })
    .refine((data) => data.workspace !== ALL, ROOT_HAS_NO_PARENT)
    .describe('Moves any resource, with all below it.'),
  'link.added': z
    .object({ ...link, ...validity })
    .refine((data) => data.link !== PARENT || data.resource !== ALL, ROOT_HAS_NO_PARENT)
    .refine(
      (data) => data.link !== PARENT || (data.startsAt ?? data.expiresAt ?? data.condition) == null,
      `the link "${PARENT}" takes no startsAt, expiresAt or condition`,
    )
    .describe(
      `Points one of the policy's \`links\` to another resource. The link \`${PARENT}\` adds a parent.`,
    ),
  'link.removed': z.object({ ...link, keepBlocks }),
  'resource.deleted': ofResource,
  'grants.revoked': ofResource
    .extend({ subtree: z.boolean().nullish() })
    .describe("Ends everyone's grants on the resource itself, and with `subtree` below it too."),
  'inheritance.revoked': ofResource.describe(
    'No grant from above reaches the resource until its parent is set again. Blocks still do.',
  ),
  'access.revoked': z
    .object({ ...grantee, resource: id })
    .check(oneGrantee)
    .describe("Ends the subject's grants on the resource and below it."),
  'access.blocked': onResource,
  'access.unblocked': onResource,
  'principal.upserted': z.object({ principal: id, properties: storedPropertiesSchema }),
  'principal.suspended': ofPrincipal.extend({
    hold: id.nullish().describe('Names the suspension, so that several senders can each keep their own.'),
    revokeSessions: z.boolean().nullish(),
  }),
  'principal.reinstated': ofPrincipal.extend({
    hold: id.nullish().describe('The suspension to lift. By default every one.'),
  }),
  'principal.deleted': z.object({ principal: id, keepBlocks }),
  'principal.erased': ofPrincipal.describe(
    'Deletes the principal, and puts a pseudonym in place of their id in all that Sayso keeps. Blocks stay.',
  ),
  'sessions.revoked': ofPrincipal,
  'delegation.revoked': ofAgent.describe('Cuts off one agent, wherever it is in a chain, for one principal.'),
  'delegation.allowed': ofAgent,
  'run.started': z
    .object({
      run: id,
      ...ofAgent.shape,
      expiresAt: period.expiresAt,
      limits: z
        .array(taskLimitSchema)
        .max(LIMITS.taskLimits, `must hold at most ${LIMITS.taskLimits}`)
        .nullish(),
    })
    .describe('Starting a run again can only narrow it. Two starts that name different principals stop it.'),
  'run.bound': z
    .object({ run: id, token: tokenDigestSchema, expiresAt: moment.describe("The token's.") })
    .describe('The token counts in this run alone.'),
  'run.used': z
    .object({ run: id, verb: id })
    .describe('Sayso records this itself, for a verb that an approval rule names in `after`.'),
  'run.stopped': z.object({
    run: id,
    expired: z.boolean().nullish().describe('In an export: the run ended by its `expiresAt`.'),
  }),
  'source.synced': z
    .object({ source: textOfAtMost(LIMITS.originBytes) })
    .describe("A listing of the source from before the event's time is refused. A sync records this itself."),
};

export type EventType = keyof typeof EVENT_DATA;

export type EventBody = {
  [Type in EventType]: { type: Type; data: z.infer<(typeof EVENT_DATA)[Type]> };
}[EventType];

export const EVENT_TYPES = Object.keys(EVENT_DATA) as EventType[];

const REVOCATIONS: ReadonlySet<EventType> = new Set([
  'role.revoked',
  'role.changed',
  'role.deleted',
  'role.released',
  'member.removed',
  'group.deleted',
  'workspace.migrated',
  'link.removed',
  'resource.deleted',
  'grants.revoked',
  'inheritance.revoked',
  'access.revoked',
  'access.blocked',
  'principal.suspended',
  'principal.deleted',
  'principal.erased',
  'sessions.revoked',
  'delegation.revoked',
  'run.used',
  'run.stopped',
]);

/** Whether the event is there to take access away. Refusing one leaves access standing, so they are hard to refuse. */
export function isRevocation(type: EventType): boolean {
  return REVOCATIONS.has(type);
}
