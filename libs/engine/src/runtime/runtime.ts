import { RateLimits } from './rate-limits.js';
import type { Clock } from '../ports/clock.js';
import type { EngineSettings } from '../ports/settings.js';
import type { Log, Metrics } from '../ports/telemetry.js';
import { Lifetime } from './lifetime.js';

/** What every part of the engine runs on. */
export interface Runtime {
  readonly settings: EngineSettings;
  readonly clock: Clock;
  readonly log: Log;
  readonly metrics: Metrics;
  readonly lifetime: Lifetime;
  readonly rateLimits: RateLimits;
  /** Counts a read that was refused because too many were in progress. */
  readonly countShed: () => void;
}

export function runtimeOf({
  settings,
  clock,
  log,
  metrics,
}: Pick<Runtime, 'settings' | 'clock' | 'log' | 'metrics'>): Runtime {
  const shed = metrics.counter('sayso_shed_reads_total', 'Reads refused because too many were in progress');
  const [lifetime, rateLimits] = [new Lifetime(), new RateLimits()];
  return { settings, clock, log, metrics, lifetime, rateLimits, countShed: () => shed(1) };
}
