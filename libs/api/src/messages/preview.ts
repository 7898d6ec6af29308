import { z } from 'zod';
import { eventsSchema, receiptSchema } from '../events/receipts.js';
import { named } from '../values/components.js';
import { LIMITS } from '../values/limits.js';
import { consistencyShape, provenanceShape } from './checks.js';
import { policySchema } from './policy.js';

const LIMIT = `must be from 0 to ${LIMITS.previewSample}`;

/** The events and the policy have parsers of their own, which word their refusals better. */
export const proposalSchema = z.strictObject({
  events: z.unknown().optional(),
  policy: z.unknown().optional(),
  limit: z
    .int()
    .min(0, LIMIT)
    .max(LIMITS.previewSample, LIMIT)
    .nullish()
    .describe(
      `The size of each sample, up to ${LIMITS.previewSample}. By default ${LIMITS.defaultPreviewSample}.`,
    ),
  ...consistencyShape,
});

export const describedProposalSchema = proposalSchema.extend({
  events: eventsSchema.nullish(),
  policy: z.union([policySchema, z.string().describe('As YAML or JSON.')]).nullish(),
});

const tallySchema = named(
  'Tally',
  z.object({
    total: z.int().describe('Triples of a principal, a verb and a resource.'),
    principals: z.int(),
    verbs: z.array(z.object({ verb: z.string(), total: z.int() })),
    sample: z.array(
      z.object({
        principal: z.string().optional(),
        everyone: z
          .literal(true)
          .optional()
          .describe('In place of a principal: each whom no event has named.'),
        verbs: z.array(z.string()),
        resource: z.string(),
        count: z.int().describe('How many resources, on or below that one.'),
      }),
    ),
    complete: z.boolean().describe('Whether the sample accounts for the total.'),
  }),
);

export const previewAnswerSchema = z.object({
  ...provenanceShape,
  results: receiptSchema.shape.results,
  gained: tallySchema,
  lost: tallySchema,
});

export type PreviewAnswer = z.infer<typeof previewAnswerSchema>;
