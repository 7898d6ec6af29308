import { AggregatorRegistry, collectDefaultMetrics, Counter as Total, Gauge, Registry } from 'prom-client';
import { FactCache } from '#cache';
import type { Counter, Metrics } from '#engine';

/** The metrics of one process. */
abstract class ProcessMetrics implements Metrics {
  readonly registry = new Registry();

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

  abstract gauge(name: string, help: string, read: () => number): void;

  observeCache(cache: FactCache): void {
    this.gauge(
      'sayso_revision',
      'The revision that this node has caught up to',
      () => cache.version.revision,
    );
    this.gauge('sayso_dead_letters_open', 'Dead letters in the store', () => cache.feed.openDeadLetters);
    this.amount('sayso_cache_records', 'Records in memory', () => cache.usage.records);
    this.amount('sayso_cache_bytes', 'Estimated size of the records in memory', () => cache.usage.bytes);
    for (const [count, name, help] of CACHE_COUNTS) this.total(name, help, () => cache.counts[count]);
  }

  /** A gauge that adds up over processes. */
  protected amount(name: string, help: string, read: () => number): void {
    const gauge: Gauge = new Gauge({
      name,
      help,
      registers: [this.registry],
      collect: () => gauge.set(read()),
    });
  }

  protected total(name: string, help: string, read: () => number): void {
    const collect = (): void => {
      total.reset();
      total.inc(read());
    };
    const total: Total = new Total({ name, help, registers: [this.registry], collect });
  }
}

/** A node's metrics, for Prometheus to scrape: those of its main process, with its workers' added. */
export class Prometheus extends ProcessMetrics {
  constructor(private readonly samplesOfWorkers: () => Promise<object[][]>) {
    super();
    collectDefaultMetrics({ register: this.registry, eventLoopMonitoringPrecision: 100 });
  }

  gauge(name: string, help: string, read: () => number): void {
    this.amount(name, help, read);
  }

  async scrape(): Promise<string> {
    const others = await this.samplesOfWorkers();
    const own = (await this.registry.getMetricsAsJSON()).map((metric) => ({ ...metric, aggregator: 'sum' }));
    return AggregatorRegistry.aggregate([own, ...others]).metrics();
  }
}

/** It has only what can be added to the main process's. */
export class WorkerMetrics extends ProcessMetrics {
  constructor() {
    super();
    const seconds = (...kinds: ('user' | 'system')[]): number =>
      kinds.reduce((sum, kind) => sum + process.cpuUsage()[kind] / 1e6, 0);
    this.total('process_cpu_user_seconds_total', 'Added', () => seconds('user'));
    this.total('process_cpu_system_seconds_total', 'Added', () => seconds('system'));
    this.total('process_cpu_seconds_total', 'Added', () => seconds('user', 'system'));
    this.amount('process_resident_memory_bytes', 'Added', () => process.memoryUsage.rss());
  }

  /** The engine's gauges are states, which the main process has too. */
  gauge(): void {
    return;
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
