import { z } from 'zod';
import type { EventType } from '../events/catalog.js';
import { flag } from '../events/receipts.js';
import { envelopeSchema } from '../events/validate.js';
import { revisedSchema, revisionSchema } from '../values/components.js';
import { LIMITS } from '../values/limits.js';
import { textOfAtMost, timeSchema } from '../values/validation.js';

const source = textOfAtMost(LIMITS.originBytes);

const SYNCED_TYPES = [
  'role.granted',
  'role.revoked',
  'member.added',
  'member.removed',
  'link.added',
  'link.removed',
  'resource.upserted',
  'inheritance.revoked',
] as const satisfies EventType[];

export const RESTRAINTS = ['unchanged', 'superseded', 'foreign'] as const;

export const sourceFactsRequestSchema = z.strictObject({ source, cursor: z.string().nullish() });

export const sourceFactsSchema = revisedSchema.extend({
  items: z
    .array(envelopeSchema.extend({ data: z.looseObject({}) }))
    .describe('Each fact as the event that states it, with the time of the event that made it.'),
  cursor: z.string().optional().describe('A page may be empty and still have one.'),
});

export const syncRequestSchema = z.strictObject({
  source,
  asOf: timeSchema.describe('When the listing was taken. It is the time of every event.'),
  events: z
    .array(
      z.strictObject({
        type: z.enum(SYNCED_TYPES),
        data: z.unknown(),
        ...envelopeSchema.pick({ by: true, reason: true }).shape,
      }),
    )
    .max(LIMITS.eventsPerRequest, `must hold at most ${LIMITS.eventsPerRequest}`),
  dryRun: z.boolean().nullish(),
  completes: revisionSchema
    .nullish()
    .describe(
      'With the last part: the revision of the first page of facts that the listing was compared with.',
    ),
});

export const syncReceiptSchema = revisedSchema.extend({
  results: z.array(
    z.object({
      outcome: z.enum(['applied', ...RESTRAINTS]),
      warning: z.string().optional(),
      withheld: flag('Somebody else has taken it away, so it was left out.'),
    }),
  ),
});

export type SyncReceipt = z.infer<typeof syncReceiptSchema>;
