import { z } from 'zod';
import { circumstancesShape, idSchema, LIMITS, parseEach, REASONS, SaysoError, validate } from '#core';
import { named, revisionSchema } from '../http/components.js';
import { delegationSchema } from './delegation.js';

export const freshnessShape = {
  waitForFeed: z
    .boolean()
    .nullish()
    .describe('Also reflect all that Kafka had acknowledged when the read began.'),
  maxStaleMs: z.int().min(0).nullish().describe('Accept an answer that was proven fresh this long ago.'),
};

export type Freshness = z.infer<z.ZodObject<typeof freshnessShape>>;

export const parentSchema = idSchema.nullish().describe('Places a resource that was never registered.');

const recheckSchema = z
  .boolean()
  .nullish()
  .describe('Repeats a check that allowed work still in progress. The audit log takes it only if it denies.');

// Strict, because a misspelt field could be the one that would have denied.
export const checkSchema = named(
  'Check',
  z.strictObject({
    principal: idSchema,
    verb: idSchema,
    resource: idSchema,
    parent: parentSchema,
    delegation: delegationSchema.nullish(),
    recheck: recheckSchema,
    ...circumstancesShape,
    ...freshnessShape,
  }),
);

const compiledCheckSchema = z.compile(checkSchema, { strict: true });

export type Check = z.infer<typeof checkSchema>;

export const delegationCheckSchema = z.strictObject({
  principal: idSchema,
  verb: idSchema,
  delegation: delegationSchema,
  recheck: recheckSchema,
  ...freshnessShape,
});

export const batchSchema = z.strictObject({
  checks: z.array(checkSchema).max(LIMITS.checksPerBatch),
  allOrNothing: z.boolean().nullish().describe('No unit of a budget is spent unless every check is allowed.'),
  ...freshnessShape,
});

const batchEnvelopeSchema = batchSchema.extend({ checks: z.array(z.unknown()) });

export const snapshotSchema = z.strictObject({ principal: idSchema, ...freshnessShape });

export const provenanceShape = {
  revision: revisionSchema,
  feedBypassed: z
    .literal(true)
    .optional()
    .describe("The feed was not proven current; an operator's bypass applied."),
};

export type Provenance = z.infer<z.ZodObject<typeof provenanceShape>>;

const decisionSchema = z.object({
  allowed: z.boolean(),
  reason: z.enum(REASONS),
  message: z.string().optional().describe('What to mend in the check, where the reason does not say.'),
  uncounted: z
    .literal(true)
    .optional()
    .describe('The verb has a budget, and this allow took no unit: the check had no `spend`.'),
});
const heldShape = { resource: z.string(), group: z.string().optional() };

export const checkAnswerSchema = decisionSchema.extend(provenanceShape);
export const batchAnswerSchema = z.object({ ...provenanceShape, results: z.array(decisionSchema) });
export const snapshotAnswerSchema = z.object({
  ...provenanceShape,
  suspended: z.boolean(),
  groups: z.array(z.string()),
  grants: z.array(
    z.object({
      role: z.string(),
      ...heldShape,
      verbs: z.array(z.string()),
      conditionalVerbs: z
        .array(z.string())
        .optional()
        .describe('Those that it gives only if a condition holds.'),
      under: z.string().optional().describe("The resource that a customer's role is confined to."),
      expiresAt: z.iso.datetime().optional(),
    }),
  ),
  blocks: z.array(z.object(heldShape)),
});

export type CheckAnswer = z.infer<typeof checkAnswerSchema>;
export type BatchAnswer = z.infer<typeof batchAnswerSchema>;
export type SnapshotAnswer = z.infer<typeof snapshotAnswerSchema>;

export function parseCheck(input: unknown): Check {
  return validate(compiledCheckSchema, input, 'invalid_request');
}

export function parseBatch(input: unknown): z.infer<typeof batchSchema> {
  const { checks, ...options } = validate(batchEnvelopeSchema, input, 'invalid_request');
  if (checks.length > LIMITS.checksPerBatch) {
    throw new SaysoError(
      'too_large',
      `checks: a batch holds at most ${LIMITS.checksPerBatch}, not ${checks.length}`,
    );
  }
  return { checks: parseEach('checks', checks, parseCheck), ...options };
}
