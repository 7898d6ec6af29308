import { z } from 'zod';
import { named } from '../values/components.js';
import { LIMITS } from '../values/limits.js';
import { idSchema } from '../values/validation.js';

const COUNT_RULE = `must be a whole number from 1 to ${LIMITS.budgetUnits}`;

export const approvalSchema = z.strictObject({
  principal: idSchema,
  actor: idSchema,
  verb: idSchema,
  count: z.int(COUNT_RULE).min(1, COUNT_RULE).max(LIMITS.budgetUnits, COUNT_RULE),
});

export const approvedSchema = z.object({
  remaining: z.int().describe('The uses that the agent has now, these among them.'),
  expiresAt: z.iso.datetime().describe('When those of this approval that are unused lapse.'),
});

export const settlementSchema = z.strictObject({
  decision: z.enum(['approve', 'deny']),
  by: idSchema.nullish().describe("The person who decided. The key's id is recorded either way."),
});

export const callApprovalSchema = named(
  'CallApproval',
  z.object({
    id: z.string(),
    state: z.enum(['pending', 'approved', 'denied', 'used', 'lapsed']),
    principal: z.string(),
    actor: z.string(),
    run: z.string().optional(),
    verb: z.string(),
    resource: z.string().optional().describe('Absent for a search.'),
    arguments: z.record(z.string(), z.unknown()).describe('Show these as text: a model wrote them.'),
    cause: z.string().describe('Why it needs approval.'),
    requestedAt: z.iso.datetime(),
    expiresAt: z.iso.datetime(),
    settled: z.object({ at: z.iso.datetime(), key: z.string(), by: z.string().optional() }).optional(),
  }),
);

export const awaitingQuerySchema = z.strictObject({ principal: idSchema.optional() });

export const awaitingSchema = z.object({
  items: z.array(
    z.object({
      principal: z.string(),
      actor: z.string(),
      verb: z.string(),
      max: z.int(),
      per: z.string(),
      wanted: z.int().describe('The uses that the last refused call needed at once.'),
      refusedAt: z.iso.datetime(),
      resource: z.string().optional().describe('Of the last refused use.'),
      run: z.string().optional(),
    }),
  ),
  calls: z.array(callApprovalSchema).describe('The single calls that await a person, newest first.'),
});

export type CallApproval = z.infer<typeof callApprovalSchema>;
export type Approved = z.infer<typeof approvedSchema>;
export type Awaiting = z.infer<typeof awaitingSchema>;
