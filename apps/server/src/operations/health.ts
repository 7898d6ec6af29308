import { Injectable, Optional } from '@nestjs/common';
import { z } from 'zod';
import { FactCache, RedisLink } from '#cache';
import { formatMilliseconds } from '#core';
import { Store } from '#store';
import { AuditLog } from '../audit/audit-log.js';
import { auditStateSchema } from '../audit/schemas.js';
import { Consumer } from '../feed/consumer.js';
import { FeedBarrier } from '../feed/feed-barrier.js';
import { TopicInspector } from '../feed/topic-inspector.js';
import { revisionSchema } from '../http/components.js';
import { Lifetime } from '../platform/lifetime.js';
import { Metrics } from '../platform/metrics.js';
import { StoreHold } from '../platform/store-hold.js';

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

@Injectable()
export class Health {
  constructor(
    private readonly cache: FactCache,
    private readonly store: Store,
    private readonly barrier: FeedBarrier,
    private readonly consumer: Consumer,
    private readonly inspector: TopicInspector,
    private readonly lifetime: Lifetime,
    private readonly auditLog: AuditLog,
    private readonly hold: StoreHold,
    metrics: Metrics,
    @Optional() private readonly redis?: RedisLink,
  ) {
    if (redis)
      metrics.gauge('sayso_redis_up', '1 while Redis is in use', () => Number(redis.problem === undefined));
  }

  /** Only reading the store decides it. Other trouble is the same for every node, and an operator must get in. */
  async readiness(): Promise<Readiness> {
    const trouble = this.lifetime.signal.aborted
      ? 'this node is stopping'
      : await this.cache.catchUp().then(
          () => undefined,
          () => 'the store cannot be read',
        );
    return readinessSchema.parse({
      ready: trouble === undefined,
      problem: trouble,
      storeHeld: this.hold.problem === undefined ? undefined : true,
      redis: this.redisState(),
      feed: this.feedState(),
      audit: this.auditLog.state,
    });
  }

  status(): Status {
    const { warnings, topics } = this.inspector;
    const held = this.barrier.holds?.flatMap(({ principal }) => principal ?? []) ?? [];
    return {
      revision: String(this.cache.version.revision),
      store: this.store.kind,
      storeHold: this.hold.problem,
      redis: this.redisState(),
      audit: this.auditLog.state,
      feed: { ...this.feedState(), held, warnings, topics },
    };
  }

  private redisState(): Status['redis'] {
    if (!this.redis) return { state: 'off' };
    return this.redis.problem === undefined
      ? { state: 'ok' }
      : { state: 'down', problem: this.redis.problem };
  }

  private feedState(): z.infer<typeof feedSchema> {
    const { problem, bypassUntil } = this.barrier;
    return {
      current: problem === undefined,
      problem,
      bypassUntil: bypassUntil === undefined ? undefined : formatMilliseconds(bypassUntil),
      openDeadLetters: this.cache.feed.openDeadLetters,
      consumer: this.consumer.state,
    };
  }
}
