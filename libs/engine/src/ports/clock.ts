/** The time by which grants expire and events are stamped. Waits and deadlines go by the machine's own. */
export interface Clock {
  /** In milliseconds since the epoch. */
  now(): number;
}

export const SYSTEM_CLOCK: Clock = { now: () => Date.now() };
