import { z } from 'zod';
import {
  argumentsSchema,
  circumstancesShape,
  delegationSchema,
  envelopeSchema,
  EVENT_DATA,
  EVENT_TYPES,
  idSchema,
  policySchema,
  REASONS,
  timeSchema,
} from '#api';

const events = z.array(z.unknown());

/** A test goes by the facts alone, so it takes none of the fields that spend. */
const delegation = z
  .strictObject(delegationSchema.shape)
  .omit({ spend: true, budgetOf: true, reserveAs: true, reservation: true });

const expectationSchema = z
  .strictObject({
    principal: idSchema,
    verb: idSchema,
    resource: idSchema,
    parent: idSchema.optional().describe('Places a resource that was never registered.'),
    delegation: delegation.optional(),
    arguments: argumentsSchema.optional(),
    ...circumstancesShape,
    allowed: z.boolean(),
    reason: z.enum(REASONS).optional(),
  })
  .refine(({ allowed, reason }) => reason === undefined || allowed === (reason === 'granted'), {
    error: 'contradicts "allowed"',
    path: ['reason'],
  });

export type Expectation = z.infer<typeof expectationSchema>;

const testSchema = z.strictObject({
  name: z.string(),
  events: events.optional().describe("Applied after the file's, for this test alone."),
  now: timeSchema.optional().describe("The clock for this test's events and checks."),
  checks: z.array(expectationSchema).min(1, 'must hold a check'),
});

/** The policy and the events have parsers of their own, which word their refusals better. */
export const testFileSchema = z.strictObject({
  $schema: z.string().optional(),
  policy: z.union([z.string(), z.looseObject({})], 'must be a policy, or the name of its file'),
  events: z
    .union([z.string(), events], 'must be a list of events, or the name of a JSON Lines file')
    .optional(),
  now: timeSchema.optional().describe('The clock. By default the real one.'),
  tests: z.array(testSchema).min(1, 'must hold a test'),
});

/** For editors. */
export function describeTestFile(): z.ZodType {
  const event = z.union(
    EVENT_TYPES.map((type) => envelopeSchema.extend({ type: z.literal(type), data: EVENT_DATA[type] })),
  );
  const fileName = z.string().describe('The name of a file, relative to this one.');
  return testFileSchema.extend({
    policy: z.union([fileName, policySchema]),
    events: z.union([fileName, z.array(event)]).optional(),
    tests: z.array(testSchema.extend({ events: z.array(event).optional() })).min(1),
  });
}
