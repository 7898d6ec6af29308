import { z } from 'zod';
import { EVENT_DATA } from '../events/catalog.js';
import { named, revisionSchema } from '../values/components.js';
import { SaysoError } from '../values/errors.js';
import { LIMITS } from '../values/limits.js';
import { REASONS } from '../values/reasons.js';
import {
  argumentsSchema,
  idSchema,
  propertiesSchema,
  refuseIfHuge,
  timeSchema,
  validate,
} from '../values/validation.js';
import { delegationSchema, parseAt } from './delegation.js';

export const consistencyShape = {
  waitForFeed: z
    .boolean()
    .nullish()
    .describe('Also reflect all that Kafka had acknowledged when the read began.'),
  maxStaleMs: z
    .int()
    .min(0)
    .nullish()
    .describe('Accept an answer that was proven fresh this long ago, and so may miss a revocation since.'),
};

export type ConsistencyRequest = z.infer<z.ZodObject<typeof consistencyShape>>;

export const momentShape = {
  at: timeSchema.nullish().describe('Answer as Sayso would have at this time. It needs the scope `audit`.'),
  atRevision: revisionSchema.nullish().describe('Likewise, as just after this revision was committed.'),
};

export type MomentRequest = z.infer<z.ZodObject<typeof momentShape>>;

export function isAboutPast(request: { at?: unknown; atRevision?: unknown }): boolean {
  return (request.at ?? request.atRevision) != null;
}

const time = timeSchema
  .nullish()
  .describe("When it was known to hold. By default the delegation's `issuedAt`.");

export const sentFactSchema = named(
  'SentFact',
  z.discriminatedUnion(
    'type',
    [
      z.strictObject({ type: z.literal('member.added'), time, data: EVENT_DATA['member.added'].strict() }),
      z.strictObject({ type: z.literal('role.granted'), time, data: EVENT_DATA['role.granted'].strict() }),
      z.strictObject({ type: z.literal('link.added'), time, data: EVENT_DATA['link.added'].strict() }),
    ],
    'must be "member.added", "role.granted" or "link.added"',
  ),
);

/** What a read may send besides its ids. */
export const circumstancesShape = {
  properties: z
    .strictObject({
      principal: propertiesSchema.nullish(),
      resource: propertiesSchema.nullish(),
      action: propertiesSchema.nullish(),
    })
    .nullish()
    .describe('For conditions. Where a key is also stored, a condition must hold for both values.'),
  context: propertiesSchema.nullish().describe('For conditions.'),
  facts: z
    .array(sentFactSchema)
    .max(LIMITS.factsPerCheck, `must hold at most ${LIMITS.factsPerCheck}`)
    .nullish()
    .describe('They count for this read alone. One gives nothing if it has been revoked since its `time`.'),
  excludeEveryone: z
    .boolean()
    .nullish()
    .describe('Leaves out the grants of group `*`. Its blocks still apply.'),
};

export const parentSchema = idSchema.nullish().describe('Places a resource that was never registered.');

const recheckSchema = z
  .boolean()
  .nullish()
  .describe('Repeats a check that allowed work still in progress. The audit log takes it only if it denies.');

const callArguments = argumentsSchema
  .nullish()
  .describe(
    'What a person is shown, and approves, if the call needs that. By default `context` and the sent properties.',
  );

// Strict, because a misspelt field could be the one that would have denied.
export const checkSchema = named(
  'Check',
  z.strictObject({
    principal: idSchema,
    verb: idSchema,
    resource: idSchema,
    parent: parentSchema,
    delegation: delegationSchema
      .nullish()
      .describe('Makes the check wait for the feed, unless it says otherwise, and puts it in the audit log.'),
    recheck: recheckSchema,
    arguments: callArguments,
    ...circumstancesShape,
    ...momentShape,
    ...consistencyShape,
  }),
);

const compiledCheckSchema = z.compile(checkSchema, { strict: true });

export type Check = z.infer<typeof checkSchema>;

export const delegationCheckSchema = z.strictObject({
  principal: idSchema,
  verb: idSchema,
  delegation: delegationSchema,
  recheck: recheckSchema,
  arguments: callArguments,
  ...momentShape,
  ...consistencyShape,
});

export const batchSchema = z.strictObject({
  checks: z.array(checkSchema).max(LIMITS.checksPerBatch),
  allOrNothing: z.boolean().nullish().describe('No unit of a budget is spent unless every check is allowed.'),
  ...momentShape,
  ...consistencyShape,
});

const batchEnvelopeSchema = batchSchema.extend({ checks: z.array(z.unknown()) });

export const snapshotSchema = z.strictObject({ principal: idSchema, ...momentShape, ...consistencyShape });

export const provenanceShape = {
  revision: revisionSchema,
  feedBypassed: z
    .literal(true)
    .optional()
    .describe("The feed was not proven current; an operator's bypass applied."),
};

export const pastShape = {
  past: z
    .literal(true)
    .optional()
    .describe('It is about the past, and so allows nothing, whatever its `reason`.'),
  at: z.iso.datetime().optional().describe('The time of a past answer.'),
};

export type Provenance = z.infer<z.ZodObject<typeof provenanceShape & typeof pastShape>>;

export const decisionSchema = z.object({
  allowed: z.boolean(),
  reason: z.enum(REASONS),
  message: z.string().optional().describe('What to mend in the check, where the reason does not say.'),
  uncounted: z
    .literal(true)
    .optional()
    .describe('The verb has a budget, and this allow took no unit: the check had no `spend`.'),
  started: z
    .literal(true)
    .optional()
    .describe('With an allow of a `look`: the run was started, so its tokens are to be bound to it.'),
  approval: z
    .object({ id: z.string(), denied: z.literal(true).optional().describe('The person has said no.') })
    .optional()
    .describe('With `approval_required`, what a person can approve. With an allow, what they did approve.'),
});
const heldShape = {
  resource: z.string(),
  group: z
    .string()
    .optional()
    .describe('The group through which it reaches the principal, if it is not their own.'),
};

export const periodShape = { startsAt: z.iso.datetime().optional(), expiresAt: z.iso.datetime().optional() };

export const grantDetailsShape = {
  holders: z
    .object({ resource: z.string(), role: z.string().optional(), verb: z.string().optional() })
    .optional(),
  label: z.string().optional(),
  ...periodShape,
  condition: z.object({ name: z.string(), params: z.record(z.string(), z.unknown()).optional() }).optional(),
};

export const checkAnswerSchema = decisionSchema.extend({ ...provenanceShape, ...pastShape });
export const batchAnswerSchema = z.object({
  ...provenanceShape,
  ...pastShape,
  results: z.array(decisionSchema).describe('One for each check, in their order.'),
});
export const snapshotAnswerSchema = z.object({
  ...provenanceShape,
  ...pastShape,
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
        .describe('Those that also depend on a condition, a rule, a requirement or its start.'),
      under: z.string().optional().describe("The resource that a customer's role is confined to."),
      ...grantDetailsShape,
    }),
  ),
  blocks: z.array(z.object(heldShape)),
  links: z
    .array(z.object({ resource: z.string(), link: z.string() }))
    .optional()
    .describe('Those that point to the principal.'),
});

export type CheckAnswer = z.infer<typeof checkAnswerSchema>;
export type BatchAnswer = z.infer<typeof batchAnswerSchema>;
export type SnapshotAnswer = z.infer<typeof snapshotAnswerSchema>;

export function parseCheck(input: unknown, now: number): Check {
  return parseAt(compiledCheckSchema, input, now);
}

/** Leaves its checks to `parseBatched`. */
export function parseBatch(input: unknown): z.infer<typeof batchEnvelopeSchema> {
  const batch = validate(batchEnvelopeSchema, input, 'invalid_request');
  const { length } = batch.checks;
  if (length <= LIMITS.checksPerBatch) return batch;
  throw new SaysoError('too_large', `checks: a batch holds at most ${LIMITS.checksPerBatch}, not ${length}`);
}

export function parseBatched(item: unknown, index: number, now: number): Check {
  try {
    refuseIfHuge(item, 'invalid_request');
    const check = parseCheck(item, now);
    if (!isAboutPast(check)) return check;
    throw new SaysoError(
      'invalid_request',
      'a batch has one revision, so `at` and `atRevision` go beside `checks`',
    );
  } catch (error) {
    throw error instanceof SaysoError ? error.at('checks', index) : error;
  }
}
