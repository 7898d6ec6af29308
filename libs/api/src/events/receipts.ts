import { z } from 'zod';
import { named, pascalCase, referenceTo, revisedSchema } from '../values/components.js';
import { LIMITS } from '../values/limits.js';
import { EVENT_DATA, EVENT_TYPES, type EventType, isRevocation } from './catalog.js';
import { envelopeSchema } from './validate.js';

/** JSON Schema cannot be derived from a refinement, so the choice of subject or member is restated. */
function choiceIn({ shape }: z.ZodObject): { oneOf?: object[] } {
  const other = ['subgroup', 'group'].find((key) => key in shape);
  if (!('principal' in shape) || other === undefined) return {};
  return {
    oneOf: ['principal', other, ...('holders' in shape ? ['holders'] : [])].map((key) => ({
      required: [key],
      properties: { [key]: { type: key === 'holders' ? 'object' : 'string' } },
    })),
  };
}

const attributes = referenceTo(envelopeSchema.omit({ type: true }), 'EventAttributes');

function schemaOf(type: EventType): z.ZodType {
  const data: z.ZodObject = EVENT_DATA[type];
  const body = z.object({
    type: z.literal(type),
    data: (isRevocation(type) ? data : data.strict()).meta({ ...data.meta(), ...choiceIn(data) }),
  });
  return named(pascalCase(type), body);
}

const eventSchema = named('Event', z.union(EVENT_TYPES.map(schemaOf)).meta({ allOf: [attributes] }));

/** For the OpenAPI document. `parseEvents` validates with the same parts, and words its refusals better. */
export const eventsSchema = z.union([eventSchema, z.array(eventSchema).max(LIMITS.eventsPerRequest)]);

export const RUN_EVENTS: readonly EventType[] = EVENT_TYPES.filter((type) => type.startsWith('run.'));

export const flag = (meaning: string): z.ZodOptional<z.ZodLiteral<true>> =>
  z.literal(true).optional().describe(meaning);

export const receiptSchema = named(
  'Receipt',
  revisedSchema.extend({
    results: z
      .array(
        z.object({
          outcome: z
            .enum(['applied', 'superseded', 'duplicate'])
            .describe(
              '`superseded`: a later event had already settled the matter. `duplicate`: its source and id were seen before.',
            ),
          warning: z.string().optional(),
          accessStands: flag('It is a removal, and has lost to something newer.'),
          misspelt: flag(
            'It names a role that was never seen, or an unseen id that is close to a known one.',
          ),
          withheld: flag('It has an `importid`, and what it would have given back was left out.'),
        }),
      )
      .describe('One for each event, in their order.'),
  }),
);

export type Receipt = z.infer<typeof receiptSchema>;
