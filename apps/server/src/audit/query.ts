import { z } from 'zod';
import { idSchema, LIMITS, timeSchema } from '#core';

/** A cursor is an entry's id. */
const AUDIT_ID = /^[0-9a-f]{32}$/;

// Entries are timed to the millisecond, so a bound within one counts from the next.
const boundSchema = timeSchema.transform(
  ({ milliseconds, microseconds }) => milliseconds + Math.sign(microseconds),
);

const LIMIT_RULE = `must be a whole number from 1 to ${LIMITS.auditPage}`;
const limitSchema = z.coerce
  .number(LIMIT_RULE)
  .int(LIMIT_RULE)
  .min(1, LIMIT_RULE)
  .max(LIMITS.auditPage, LIMIT_RULE);

export const auditQuerySchema = z.strictObject({
  principal: idSchema.optional(),
  actor: idSchema.optional().describe('An agent anywhere in the chain.'),
  run: idSchema.optional(),
  resource: idSchema.optional().describe('That very resource, not those below it.'),
  allowed: z.boolean().optional(),
  since: boundSchema.optional().describe('At or after this time.'),
  until: boundSchema.optional().describe('Before this time.'),
  limit: limitSchema.default(100),
  cursor: z.string().regex(AUDIT_ID, 'must be the cursor of an earlier page').optional(),
});

/** As a URL spells it. */
export const auditParametersSchema = auditQuerySchema.extend({
  allowed: z
    .enum(['true', 'false'], 'must be true or false')
    .transform((text) => text === 'true')
    .optional(),
});
