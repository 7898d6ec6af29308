import { z } from 'zod';
import { idSchema } from '../values/validation.js';

export const deadLetterQuerySchema = z.strictObject({
  limit: z.coerce.number().int().min(1).max(100).default(20),
  cursor: idSchema.optional(),
});

const bytesSchema = z.base64().nullable();

const letterSchema = z.object({
  id: z.string(),
  refusedAt: z.iso.datetime(),
  reason: z.string(),
  holds: z
    .union([z.literal('anyone'), z.array(z.string()).readonly()])
    .describe('The principals whose reads it holds until it is closed.'),
  topic: z.string(),
  partition: z.int(),
  offset: z.int(),
  timestamp: z.iso.datetime(),
  key: bytesSchema,
  value: bytesSchema,
  headers: z.record(z.string(), bytesSchema),
});

export const deadLettersSchema = z.object({ items: z.array(letterSchema), cursor: z.string().optional() });

export type DeadLetterItem = z.infer<typeof letterSchema>;
export type DeadLetterPage = z.infer<typeof deadLettersSchema>;

const DAY_MS = 24 * 60 * 60 * 1000;

export const bypassSchema = z.strictObject({
  forMs: z.int().min(1).max(DAY_MS, 'a bypass lasts at most 24 hours'),
});
