import { z } from 'zod';
import { revisionSchema } from '../values/components.js';
import { auditStateSchema } from './audit.js';
import { auditTopicSchema } from './audit-stream.js';

const problem = z.string().optional();

const redisSchema = z.object({ state: z.enum(['off', 'ok', 'down']), problem });

const consumerSchema = z.object({ state: z.enum(['off', 'running', 'failing']), problem });

const feedSchema = z.object({
  current: z.boolean(),
  problem,
  bypassUntil: z.iso.datetime().optional(),
  openDeadLetters: z.int(),
  consumer: consumerSchema,
});

const partitionSchema = z.object({
  partition: z.int(),
  next: z.int(),
  end: z.int().optional(),
  lag: z.int().optional(),
});

/** Anyone may ask, so it gives no cause: those name brokers, topics and the store's address. */
export const readinessSchema = z.object({
  ready: z.boolean(),
  problem,
  storeHeld: z.literal(true).optional(),
  redis: redisSchema.omit({ problem: true }),
  feed: feedSchema.omit({ problem: true }).extend({ consumer: consumerSchema.omit({ problem: true }) }),
  audit: auditStateSchema.omit({ problem: true }),
});

export const statusSchema = z.object({
  revision: revisionSchema,
  store: z.enum(['sqlite', 'postgres']),
  storeHold: problem.describe('Why the store is held, if it is.'),
  redis: redisSchema,
  audit: auditStateSchema,
  auditTopic: auditTopicSchema.optional(),
  feed: feedSchema.extend({
    held: z.array(z.string()).describe('The principals whose reads a dead letter holds.'),
    warnings: z.array(z.string()),
    topics: z.array(
      z.object({ topic: z.string(), bulk: z.boolean(), gap: problem, partitions: z.array(partitionSchema) }),
    ),
  }),
});

export type Readiness = z.infer<typeof readinessSchema>;
export type Status = z.infer<typeof statusSchema>;
