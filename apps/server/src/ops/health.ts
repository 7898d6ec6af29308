import { Injectable, Optional } from '@nestjs/common';
import { formatMilliseconds, type Readiness, readinessSchema, type Status } from '#api';
import { RedisLink } from '#cache';
import { Engine } from '#engine';
import { SqlStore } from '#store';
import { Prometheus } from './metrics.js';

@Injectable()
export class Health {
  constructor(
    private readonly engine: Engine,
    private readonly store: SqlStore,
    metrics: Prometheus,
    @Optional() private readonly redis?: RedisLink,
  ) {
    if (redis)
      metrics.gauge('sayso_redis_up', '1 while Redis is in use', () => Number(redis.problem === undefined));
  }

  /** Only reading the store decides it. Other trouble is the same for every node, and an operator must get in. */
  async readiness(): Promise<Readiness> {
    const trouble = this.engine.lifetime.signal.aborted
      ? 'this node is stopping'
      : await this.engine.cache.catchUp().then(
          () => undefined,
          () => 'the store cannot be read',
        );
    return readinessSchema.parse({
      ready: trouble === undefined,
      problem: trouble,
      storeHeld: this.engine.hold.problem === undefined ? undefined : true,
      redis: this.redisState(),
      feed: this.feedState(),
      audit: this.engine.audit.state,
    });
  }

  status(): Status {
    const { warnings, topics } = this.engine.topics;
    const held = this.engine.feedBarrier.holds?.flatMap(({ principal }) => principal ?? []) ?? [];
    return {
      revision: String(this.engine.cache.version.revision),
      store: this.store.kind,
      storeHold: this.engine.hold.problem,
      redis: this.redisState(),
      audit: this.engine.audit.state,
      auditTopic: this.engine.auditTopic?.state,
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
    const { problem, bypassUntil } = this.engine.feedBarrier;
    return {
      current: problem === undefined,
      problem,
      bypassUntil: bypassUntil === undefined ? undefined : formatMilliseconds(bypassUntil),
      openDeadLetters: this.engine.cache.feed.openDeadLetters,
      consumer: this.engine.consumer.state,
    };
  }
}
