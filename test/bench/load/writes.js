import { setTimeout as sleep } from 'node:timers/promises';
import { grant, revoke } from '../../support/grants.js';

export const WRITES_PER_SECOND = 100;
const MOST_IN_FLIGHT = 16;

/** How many writes each system has had. */
const written = new WeakMap();

/**
 * Runs `work` while the users who are asked about gain a role in turn, and then lose it in turn. It is on a
 * resource that no question concerns, so each write is a real change and every answer stays as verified.
 * `prefix` starts that resource's id, and so gives its type.
 * Adds `writeRate` to the result: a system that cannot keep up is sent fewer.
 */
export async function whileWriting({ name, endpoint, write }, questions, work, prefix = 'ws') {
  // Two modes may share a store, so each has a resource of its own.
  const spare = `${prefix}_spare_${name.replace(/\W+/g, '_')}`;
  const inFlight = new Set();
  const startedAt = performance.now();
  let [isOver, acknowledged, failure] = [false, 0, undefined];

  function writeNext() {
    const count = written.get(endpoint) ?? 0;
    written.set(endpoint, count + 1);
    const change = Math.floor(count / questions.length) % 2 === 0 ? grant : revoke;
    const sending = write(change(questions[count % questions.length].check.principal, spare))
      .then(
        () => acknowledged++,
        (error) => (failure ??= error),
      )
      .finally(() => inFlight.delete(sending));
    inFlight.add(sending);
  }

  async function keepPace() {
    for (let sent = 1; !isOver && !failure; sent++) {
      writeNext();
      if (inFlight.size >= MOST_IN_FLIGHT) await Promise.race(inFlight);
      await sleep(Math.max(0, startedAt + (sent * 1000) / WRITES_PER_SECOND - performance.now()));
    }
  }

  const pacing = keepPace();
  const result = await work().finally(() => (isOver = true));
  const writeRate = acknowledged / ((performance.now() - startedAt) / 1000);
  await pacing;
  await Promise.all(inFlight);
  if (failure) throw failure;
  return { ...result, writeRate };
}
