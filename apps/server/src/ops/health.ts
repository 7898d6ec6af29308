import { Injectable, Optional } from '@nestjs/common';
import { formatMilliseconds, type Readiness, readinessSchema, type Status } from '#api';
import { FactCache, RedisLink } from '#cache';
import { AuditLog, Consumer, FeedBarrier, Lifetime, StoreHold, TopicInspector } from '#engine';
import { SqlStore } from '#store';
import { Prometheus } from './metrics.js';

@Injectable()
export class Health {
  constructor(
    private readonly cache: FactCache,
    private readonly store: SqlStore,
    private readonly barrier: FeedBarrier,
    private readonly consumer: Consumer,
    private readonly inspector: TopicInspector,
    private readonly lifetime: Lifetime,
    private readonly auditLog: AuditLog,
    private readonly hold: StoreHold,
    metrics: Prometheus,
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

  private feedState(): Omit<Status['feed'], 'held' | 'warnings' | 'topics'> {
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
