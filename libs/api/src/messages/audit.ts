import { z } from 'zod';
import { revisionSchema } from '../values/components.js';
import { LIMITS } from '../values/limits.js';
import { REASONS } from '../values/reasons.js';
import { idSchema, timeSchema } from '../values/validation.js';
import { explanationSchema } from './explain.js';

const values = z.record(z.string(), z.unknown());

const basisSchema = z.object({
  parent: z.string().optional(),
  issuedAt: z.iso.datetime().optional(),
  scopes: z.array(z.string()).readonly().optional(),
  context: values.optional().describe("This and `properties` hold only what the policy's conditions read."),
  properties: values.optional(),
  facts: z.array(values).optional(),
  excludeEveryone: z.literal(true).optional(),
  look: z.literal(true).optional(),
  omitted: z.array(z.string()).readonly().optional().describe('The values that were left out as sensitive.'),
});

export const auditItemSchema = z.object({
  id: z.string(),
  time: z.iso.datetime(),
  principal: z.string(),
  actor: z.string().nullable().describe('Null for a check without a delegation.'),
  priorActors: z.array(z.string()).readonly(),
  run: z.string().nullable(),
  verb: z.string(),
  resource: z.string().nullable().describe('Null for a delegation check.'),
  allowed: z.boolean(),
  reason: z.enum(REASONS),
  approval: z.object({ id: z.string() }).optional().describe('The one that it asked for, or used.'),
  basis: basisSchema.optional().describe('What else the decision rested on.'),
  revision: revisionSchema,
  feedBypassed: z.literal(true).optional(),
});

export const auditAnswerSchema = z.object({
  items: z.array(auditItemSchema),
  cursor: z
    .string()
    .optional()
    .describe('Absent on the last page. Until then, even an empty page is not the end.'),
});

export const replaySchema = explanationSchema.extend({
  entry: auditItemSchema,
  reproduced: z
    .boolean()
    .describe("Whether `reason` is the entry's. An erasure may have removed what it rested on."),
});

export const auditStateSchema = z.object({
  state: z.enum(['off', 'ok', 'failing', 'full']),
  pending: z.int(),
  problem: z.string().optional(),
});

export type AuditItem = z.infer<typeof auditItemSchema>;
export type Replay = z.infer<typeof replaySchema>;
export type AuditAnswer = z.infer<typeof auditAnswerSchema>;
export type AuditState = z.infer<typeof auditStateSchema>;

/** A cursor is an entry's id. */
const AUDIT_ID = /^[0-9a-f]{32}$/;

// Entries are timed to the millisecond, so a bound within one counts from the next.
export const boundSchema = timeSchema.transform(
  ({ milliseconds, microseconds }) => milliseconds + Math.sign(microseconds),
);

export function pageLimitSchema(most: number): z.ZodDefault<z.ZodCoercedNumber> {
  const rule = `must be a whole number from 1 to ${most}`;
  return z.coerce
    .number(rule)
    .int(rule)
    .min(1, rule)
    .max(most, rule)
    .default(100)
    .describe(`Up to ${most}. By default 100.`);
}

export const auditQuerySchema = z.strictObject({
  principal: idSchema.optional(),
  actor: idSchema.optional().describe('An agent anywhere in the chain.'),
  run: idSchema.optional(),
  resource: idSchema.optional().describe('That very resource, not those below it.'),
  allowed: z.boolean().optional(),
  since: boundSchema.optional().describe('At or after this time.'),
  until: boundSchema.optional().describe('Before this time.'),
  limit: pageLimitSchema(LIMITS.auditPage),
  cursor: z
    .string()
    .regex(AUDIT_ID, 'must be the cursor of an earlier page')
    .optional()
    .describe('From the page before. Send the same filters with it.'),
});

/** As a URL spells it. */
export const auditParametersSchema = auditQuerySchema.extend({
  allowed: z
    .enum(['true', 'false'], 'must be true or false')
    .transform((text) => text === 'true')
    .optional(),
});
