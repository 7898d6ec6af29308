import { percentile, times } from '../numbers.js';

/**
 * @typedef {object} Timing
 * @property {number} count
 * @property {number} rate
 * @property {number} p50Ms
 * @property {number} p99Ms
 * @property {number} generatorCpu The share of one core that making the load took.
 */

/**
 * Keeps `inFlight` calls of `ask` going, on the items in turn, until the time is up or one rejects.
 * @returns {Promise<Timing>}
 */
export async function drive(ask, items, { inFlight, seconds }) {
  const latencies = [];
  const [startedAt, cpuBefore] = [performance.now(), process.cpuUsage()];
  let deadline = startedAt + seconds * 1000;
  let next = 0;
  const caller = async () => {
    for (let now = performance.now(); now < deadline;) {
      const askedAt = now;
      await ask(items[next++ % items.length]);
      latencies.push((now = performance.now()) - askedAt);
    }
  };
  await Promise.all(times(inFlight, caller)).finally(() => (deadline = 0));

  const elapsed = (performance.now() - startedAt) / 1000;
  const { user, system } = process.cpuUsage(cpuBefore);
  return {
    count: latencies.length,
    rate: latencies.length / elapsed,
    p50Ms: percentile(latencies, 50),
    p99Ms: percentile(latencies, 99),
    generatorCpu: (user + system) / 1e6 / elapsed,
  };
}
