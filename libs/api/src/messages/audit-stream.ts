import { z } from 'zod';
import { LIMITS } from '../values/limits.js';
import { auditItemSchema, pageLimitSchema } from './audit.js';
import { historyItemSchema } from './history.js';

export const streamQuerySchema = z.strictObject({
  cursor: z
    .string()
    .optional()
    .describe('Of an item or a page. Without one, the stream starts at the oldest item that is kept.'),
  limit: pageLimitSchema(LIMITS.auditPage),
});

export const streamItemSchema = z.object({
  id: z.string().describe('The same each time that the item is read.'),
  cursor: z.string().describe('Resumes after this item.'),
  kind: z.enum(['decision', 'change']).describe('Which of the next two fields it has.'),
  decision: auditItemSchema.optional(),
  change: historyItemSchema.optional(),
});

export const streamPageSchema = z.object({
  items: z.array(streamItemSchema),
  cursor: z.string().describe('Resumes after this page, even if it is empty.'),
  more: z.boolean().describe('False if the stream has nothing further for now.'),
});

export const auditTopicSchema = z.object({
  topic: z.string(),
  state: z
    .enum(['sending', 'standby', 'failing'])
    .describe('`standby`: this node is not the one that sends.'),
  lagSeconds: z.int().optional().describe('How far the topic is behind the stream.'),
  problem: z.string().optional(),
});

export type StreamItem = z.infer<typeof streamItemSchema>;
export type StreamPage = z.infer<typeof streamPageSchema>;
export type AuditTopicState = z.infer<typeof auditTopicSchema>;
