import { type Clock, Engine, type EngineSettings, newSecret, NO_LOG, NO_METRICS } from '#engine';
import { MemoryStore } from '#store/memory';

const DAY_MS = 86_400_000;

/** A node's defaults. */
const SETTINGS: Omit<EngineSettings, 'adminKey'> = {
  ...{ cacheMb: 128, maxWaitingReads: 20_000, maxStale: 60_000 },
  ...{ audit: 'delegated', auditBuffered: false, auditBufferMb: 32 },
  ...{ auditRetention: 90 * DAY_MS, changeRetention: DAY_MS, eventIdRetention: 7 * DAY_MS },
  ...{ waitForFeed: 'delegated', feedDeadline: 2000, kafkaConsume: false, kafkaOnRefused: 'hold' },
};

/** The engine inside a program, on a store in memory. Its caller is `engine.access.adminKey`. It needs no `start` or `close`. */
export function createEngine(
  clock: Clock,
  store = new MemoryStore(clock),
  changes: Partial<EngineSettings> = {},
): Engine {
  const settings = { ...SETTINGS, ...changes, adminKey: newSecret() };
  return new Engine({ settings, store, auditStore: store, clock, log: NO_LOG, metrics: NO_METRICS });
}
