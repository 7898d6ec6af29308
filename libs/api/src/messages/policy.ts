import { z } from 'zod';
import { named } from '../values/components.js';
import { DURATION, DURATION_RULE, millisecondsOf } from '../values/duration.js';
import { LIMITS } from '../values/limits.js';
import { idSchema } from '../values/validation.js';

const MAX_RULE = `must be a whole number from 0 to ${LIMITS.budgetUnits}`;

export const budgetSchema = z.strictObject({
  verbs: z.array(idSchema).min(1, 'must name a verb').describe('Each is counted by itself.'),
  max: z
    .int(MAX_RULE)
    .min(0, MAX_RULE)
    .max(LIMITS.budgetUnits, MAX_RULE)
    .describe('How many uses one agent has for one principal, in any window.'),
  per: z
    .string(`must be ${DURATION_RULE}`)
    .regex(DURATION, { error: `must be ${DURATION_RULE}`, abort: true })
    .refine(
      (per) => millisecondsOf(per) <= millisecondsOf(`${LIMITS.budgetDays}d`),
      `must be at most ${LIMITS.budgetDays}d`,
    )
    .describe('The length of the sliding window.'),
});

const textUpTo = (length: number): z.ZodString =>
  z.string().max(length, `must be at most ${length} characters`);

export const celSchema = textUpTo(LIMITS.conditionLength).describe(
  'CEL over principal.{id,properties}, resource.{id,type,properties}, action.properties, context, params and now.',
);

export const ruleSchema = textUpTo(LIMITS.ruleLength).describe(
  'Verbs, roles, links and `granted`, joined by `or`, `and`, `but not` and `of`.',
);

const conditionalVerbSchema = z.strictObject({ verb: idSchema, when: celSchema });

export const approvalRuleSchema = z.strictObject({
  verbs: z.array(idSchema).min(1, 'must name a verb'),
  when: celSchema.optional(),
  after: z
    .array(idSchema)
    .min(1, 'must name a verb')
    .optional()
    .describe('Only once the run has used one of these verbs.'),
});

export const roleSchema = z.strictObject({
  includes: z.array(idSchema).optional().describe('The roles whose verbs this one also has.'),
  verbs: z
    .array(
      z.union([idSchema, conditionalVerbSchema], 'must be a string, or an object with "verb" and "when"'),
    )
    .optional(),
});

const verbNeeded = idSchema.optional();

/** For these types, Sayso can tell all that an event hands out. */
const administrationSchema = z.strictObject({
  'role.granted': verbNeeded,
  'role.changed': verbNeeded,
  'role.revoked': verbNeeded,
  'access.revoked': verbNeeded,
  'grants.revoked': verbNeeded,
  'access.blocked': verbNeeded,
  'role.defined': verbNeeded,
  'role.deleted': verbNeeded,
});

export type AdministeredType = keyof z.infer<typeof administrationSchema>;

export const policySchema = z.strictObject({
  $schema: z.string().optional().describe('For editors. It is not stored.'),
  roles: z.record(idSchema, roleSchema),
  links: z.array(idSchema).optional().describe('The names of the links between resources, besides `parent`.'),
  rules: z.record(idSchema, ruleSchema).optional().describe('By verb: when it is allowed.'),
  requires: z
    .record(idSchema, ruleSchema)
    .optional()
    .describe('By type: nothing is allowed on or below such a resource unless the rule holds on it.'),
  conditions: z.record(idSchema, celSchema).optional().describe('By name, for grants and links.'),
  reservedVerbs: z.array(idSchema).optional().describe("Verbs that no customer's role gives."),
  administration: administrationSchema
    .optional()
    .describe('By event type: the verb that a person needs for such an event to be sent on their behalf.'),
  approvals: z
    .array(approvalRuleSchema)
    .max(LIMITS.policyApprovals, `must hold at most ${LIMITS.policyApprovals}`)
    .optional()
    .describe(
      "Each asks for a person's approval of an agent's call, unless its `when` is false or its `after` has not happened.",
    ),
  requireRun: z
    .array(idSchema)
    .optional()
    .describe('The agents that act only inside a started run, or "*" for all.'),
  budgets: z.array(budgetSchema).optional().describe('Limits on how often an agent may use a verb.'),
});

export type RoleDefinition = z.infer<typeof roleSchema>;

export type PolicyDocument = Omit<z.infer<typeof policySchema>, '$schema'>;

named('Policy', policySchema);

/** As a URL spells it. */
export const policyQuerySchema = z.strictObject({
  waitForFeed: z
    .enum(['true', 'false'])
    .transform((text) => text === 'true')
    .optional(),
  maxStaleMs: z.coerce.number().int().min(0).optional(),
});
