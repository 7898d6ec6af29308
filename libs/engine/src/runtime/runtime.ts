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
  /** Counts a read that was refused because too many were in progress. */
  readonly countShed: () => void;
}
