import { z } from 'zod';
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
});

export type Approved = z.infer<typeof approvedSchema>;
export type Awaiting = z.infer<typeof awaitingSchema>;
