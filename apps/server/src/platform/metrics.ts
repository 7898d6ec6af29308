import { Injectable } from '@nestjs/common';
import { collectDefaultMetrics, Counter, Gauge, Registry } from 'prom-client';
import { FactCache } from '#cache';
import { RequestTimes } from './request-times.js';

/** Every metric. Labels take their values from fixed sets, never from a request. */
@Injectable()
export class Metrics {
  readonly registry = new Registry();

  readonly requests = new RequestTimes(this.registry);
  readonly countDecision = this.cheapCounter('sayso_decisions_total', 'Checks answered, by reason', 'reason');
  readonly events = this.counter(
    'sayso_events_total',
    'Events taken, by way in and outcome',
    'via',
    'outcome',
  );
  readonly supersededRevocations = this.counter(
    'sayso_superseded_revocations_total',
    'Revocations that lost to a newer stamp',
  );
  readonly signals = this.counter(
    'sayso_signals_total',
    'Shared Signals events and Okta hook items, by way in and outcome',
    'via',
    'outcome',
  );
  readonly unmatchedRemovals = this.counter(
    'sayso_okta_unmatched_removals_total',
    'Removals from Okta that matched no known membership or group',
  );
  readonly deadLetters = this.counter('sayso_dead_letters_total', 'Kafka records that this node refused');
  readonly countFeedWait = this.cheapCounter(
    'sayso_feed_waits_total',
    'Reads that waited for the feed, by result',
    'result',
  );
  readonly shed = this.counter('sayso_shed_reads_total', 'Reads refused because too many were in progress');
  readonly auditEntries = this.counter('sayso_audit_entries_total', 'Audit entries written to the store');
  readonly auditFailures = this.counter('sayso_audit_failures_total', 'Writes of audit entries that failed');
  readonly auditRefusals = this.counter(
    'sayso_audit_refusals_total',
    'Requests refused because the audit buffer was full',
  );

  constructor(cache: FactCache) {
    collectDefaultMetrics({ register: this.registry, eventLoopMonitoringPrecision: 100 });
    this.gauge(
      'sayso_revision',
      'The revision that this node has caught up to',
      () => cache.version.revision,
    );
    this.gauge('sayso_cache_records', 'Records in memory', () => cache.usage.records);
    this.gauge('sayso_cache_bytes', 'Estimated size of the records in memory', () => cache.usage.bytes);
    this.gauge('sayso_dead_letters_open', 'Dead letters in the store', () => cache.feed.openDeadLetters);
    this.tally('sayso_barrier_reads_total', 'Reads of the change log', () => cache.counts.catchUps);
    this.tally('sayso_cache_hits_total', 'Reads answered from memory alone', () => cache.counts.hits);
    this.tally('sayso_cache_misses_total', 'Reads that had to load a record', () => cache.counts.misses);
    this.tally('sayso_redis_hits_total', 'Records taken from Redis', () => cache.counts.sharedHits);
    this.tally('sayso_fact_queries_total', 'Loads of records from the store', () => cache.counts.loads);
    this.tally(
      'sayso_snapshot_reads_total',
      'Reads that changes kept overtaking',
      () => cache.counts.snapshots,
    );
    this.tally(
      'sayso_cache_resets_total',
      'Times that the whole cache was dropped',
      () => cache.counts.resets,
    );
  }

  /** `read` is called at each scrape. */
  gauge(name: string, help: string, read: () => number): void {
    const gauge: Gauge = new Gauge({
      name,
      help,
      registers: [this.registry],
      collect: () => gauge.set(read()),
    });
  }

  private tally(name: string, help: string, read: () => number): void {
    const collect = (): void => {
      counter.reset();
      counter.inc(read());
    };
    const counter: Counter = new Counter({ name, help, registers: [this.registry], collect });
  }

  /** For what every check counts. Labels are looked up at each scrape, rather than at each call. */
  private cheapCounter(name: string, help: string, label: string): (value: string) => void {
    const unreported = new Map<string, number>();
    const collect = (): void => {
      for (const [value, count] of unreported) counter.inc({ [label]: value }, count);
      unreported.clear();
    };
    const counter: Counter = new Counter({
      name,
      help,
      labelNames: [label],
      registers: [this.registry],
      collect,
    });
    return (value) => void unreported.set(value, (unreported.get(value) ?? 0) + 1);
  }

  private counter<Label extends string>(name: string, help: string, ...labelNames: Label[]): Counter<Label> {
    return new Counter({ name, help, labelNames, registers: [this.registry] });
  }
}
