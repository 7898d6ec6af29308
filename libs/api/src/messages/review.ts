import { z } from 'zod';
import { revisionSchema } from '../values/components.js';
import { LIMITS } from '../values/limits.js';
import { idSchema, timeSchema } from '../values/validation.js';
import { consistencyShape, grantDetailsShape, momentShape, provenanceShape } from './checks.js';
import { witnessSchema } from './explain.js';
import { listLimitSchema } from './lists.js';

export const reviewQuerySchema = z.strictObject({
  under: idSchema.describe('This resource and those below it. `*` is all.'),
  ...momentShape,
  since: timeSchema.nullish().describe('Only the rows that differ from those of this time.'),
  sinceRevision: revisionSchema.nullish(),
  limit: listLimitSchema.describe(
    `Up to ${LIMITS.listPage}. By default ${LIMITS.defaultListPage}. A page has more rather than part one principal's rows on one resource.`,
  ),
  cursor: z.string().nullish().describe('From the page before, of the same review.'),
  ...consistencyShape,
});

export const reviewRowSchema = z.object({
  change: z.enum(['added', 'removed', 'changed']).optional().describe('Given with `since`.'),
  resource: z.string(),
  principal: z.string().optional().describe('Absent in the row of a group or of holders as a whole.'),
  kind: z.enum(['grant', 'link', 'block']),
  name: z.string().optional().describe('The role, or the link.'),
  on: z.string().describe('Where it was made: `resource`, or one above that.'),
  group: z.string().optional().describe('The group that it was made to.'),
  via: z
    .array(z.string())
    .optional()
    .describe("The groups on the way there, the principal's own first. `*` is everyone."),
  holders: grantDetailsShape.holders,
  label: grantDetailsShape.label,
  condition: grantDetailsShape.condition,
  status: z
    .enum(['active', 'conditional', 'pending', 'blocked', 'suspended'])
    .describe('With any of the last three, it does not count on `resource`.'),
  since: z.iso.datetime().describe('The latest time or start among it and the memberships on the way.'),
  until: z.iso.datetime().optional().describe('The earliest expiry among those.'),
  event: witnessSchema.optional().describe('What made it.'),
  membership: witnessSchema.optional().describe('What put the principal in the first group on the way.'),
  lastUsed: z
    .object({ at: z.iso.datetime(), actor: z.string(), entry: z.string() })
    .optional()
    .describe(
      'The last time that an agent was allowed, for the principal, something there that it bears on.',
    ),
  unusedSince: z.iso
    .datetime()
    .optional()
    .describe('No use was found, but the principal has so many entries that none before this time was read.'),
});

export const reviewPageSchema = z.object({
  ...provenanceShape,
  at: z.iso.datetime().describe('This and `revision` are the same on every page of a review.'),
  items: z.array(reviewRowSchema),
  cursor: z
    .string()
    .optional()
    .describe('Absent on the last page. Until then, even an empty page is not the end.'),
});

export type ReviewRow = z.infer<typeof reviewRowSchema>;
export type ReviewPage = z.infer<typeof reviewPageSchema>;
