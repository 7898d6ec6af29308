import { collectDefaultMetrics, Counter as Total, Gauge, Registry } from 'prom-client';
import { FactCache } from '#cache';
import type { Counter, Metrics } from '#engine';

/** The engine's metrics, for Prometheus to scrape. */
export class Prometheus implements Metrics {
  readonly registry = new Registry();

  constructor() {
    collectDefaultMetrics({ register: this.registry, eventLoopMonitoringPrecision: 100 });
  }

  /** Checks count too, so labels are looked up at each scrape, rather than at each call. */
  counter(name: string, help: string, ...labelNames: string[]): Counter {
    const unreported = new Map<string, number>();
    const collect = (): void => {
      for (const [labels, count] of unreported)
        total.labels(...labels.split(' ', labelNames.length)).inc(count);
      unreported.clear();
    };
    const total: Total = new Total({ name, help, labelNames, registers: [this.registry], collect });
    return (count, ...labels) => {
      const key = labels.length === 1 ? (labels[0] as string) : labels.join(' ');
      unreported.set(key, (unreported.get(key) ?? 0) + count);
    };
  }

  gauge(name: string, help: string, read: () => number): void {
    const gauge: Gauge = new Gauge({
      name,
      help,
      registers: [this.registry],
      collect: () => gauge.set(read()),
    });
  }

  observeCache(cache: FactCache): void {
    this.gauge(
      'sayso_revision',
      'The revision that this node has caught up to',
      () => cache.version.revision,
    );
    this.gauge('sayso_cache_records', 'Records in memory', () => cache.usage.records);
    this.gauge('sayso_cache_bytes', 'Estimated size of the records in memory', () => cache.usage.bytes);
    this.gauge('sayso_dead_letters_open', 'Dead letters in the store', () => cache.feed.openDeadLetters);
    for (const [count, name, help] of CACHE_COUNTS) {
      const collect = (): void => {
        total.reset();
        total.inc(cache.counts[count]);
      };
      const total: Total = new Total({ name, help, registers: [this.registry], collect });
    }
  }
}

const CACHE_COUNTS = [
  ['catchUps', 'sayso_barrier_reads_total', 'Reads of the change log'],
  ['hits', 'sayso_cache_hits_total', 'Reads answered from memory alone'],
  ['misses', 'sayso_cache_misses_total', 'Reads that had to load a record'],
  ['sharedHits', 'sayso_redis_hits_total', 'Records taken from Redis'],
  ['loads', 'sayso_fact_queries_total', 'Loads of records from the store'],
  ['snapshots', 'sayso_snapshot_reads_total', 'Reads that changes kept overtaking'],
  ['resets', 'sayso_cache_resets_total', 'Times that the whole cache was dropped'],
] as const;
