import { z } from 'zod';
import { exactlyOneOf } from '../events/catalog.js';
import { eventsSchema } from '../events/receipts.js';
import { named } from '../values/components.js';
import { LIMITS } from '../values/limits.js';
import { idSchema } from '../values/validation.js';
import { consistencyShape } from './checks.js';

const countSchema = z.int().min(0).nullish();

export const preconditionSchema = named(
  'Precondition',
  z
    .strictObject({
      check: z
        .strictObject({
          principal: idSchema,
          verb: idSchema,
          resource: idSchema,
          allowed: z.boolean().nullish().describe('By default true.'),
        })
        .nullish()
        .describe('The check has this answer.'),
      grants: z
        .strictObject({
          resource: idSchema,
          role: idSchema,
          principal: idSchema.nullish().describe('Counts only this one.'),
          atLeast: countSchema,
          atMost: countSchema,
        })
        .refine(({ atLeast, atMost }) => (atLeast ?? atMost) != null, 'needs "atLeast" or "atMost"')
        .nullish()
        .describe('So many subjects have a grant of the role on the resource itself.'),
      after: z
        .boolean()
        .nullish()
        .describe('It has to hold once the events are applied, rather than before.'),
    })
    .check(exactlyOneOf('check', 'grants')),
);

/** What a request says besides its events. */
export const writeTermsSchema = z.strictObject({
  // Null is refused: a person whom the caller failed to find must not turn into no limit at all.
  onBehalfOf: idSchema.optional().describe('The events are applied only if this person may make them.'),
  preconditions: z
    .array(preconditionSchema)
    .max(LIMITS.preconditions, `must hold at most ${LIMITS.preconditions}`)
    .nullish(),
  waitForFeed: consistencyShape.waitForFeed,
});

/** For the OpenAPI document. */
export const writeRequestSchema = z.union([
  ...eventsSchema.options,
  writeTermsSchema.extend({ events: eventsSchema }),
]);

export type Precondition = z.infer<typeof preconditionSchema>;
export type WriteTerms = z.infer<typeof writeTermsSchema>;
