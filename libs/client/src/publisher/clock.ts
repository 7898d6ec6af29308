import { formatStamp } from '../vendor/api.js';

/** In microseconds. One for the process, so that its publishers agree on the order of their events. */
let latest = 0;

/** An RFC 3339 time later than any given before: within one millisecond, and when the clock steps back. */
export function nextTime(): string {
  latest = Math.max(Date.now() * 1000, latest + 1);
  return formatStamp(latest);
}
