import { setTimeout as sleep } from 'node:timers/promises';
import { load } from './load/index.js';
import { progress } from './report.js';
import { cpuSecondsOf } from './usage.js';

/** Time to run the timers that fell due during a pause, and later to finish what the load left in flight. */
const GRACE_MS = 100;

/** A system's process is paused except in here, so that it takes nothing from the one being timed. */
export async function awake({ server }, work) {
  server.resume();
  try {
    await sleep(GRACE_MS);
    return await work();
  } finally {
    await sleep(GRACE_MS);
    server.pause();
  }
}

/** One timed load, after an untimed one that refills whatever expired while the system waited its turn. */
export async function turn({ options }, system, questions, { inFlight, leadIn = system.leadIn ?? 1 } = {}) {
  await load(system.endpoint, questions, { seconds: options.quick ? 1 : leadIn, inFlight });
  const cpuBefore = cpuSecondsOf(system.server.pid);
  const timing = await load(system.endpoint, questions, { seconds: options.seconds, inFlight });
  return { ...timing, serverCpuUs: (1e6 * (cpuSecondsOf(system.server.pid) - cpuBefore)) / timing.count };
}

/**
 * Measures each system in each round, with another going first each time.
 * Gives each with its `rounds`, and `each(field)` for one field of them.
 */
export async function alternate({ options }, systems, measure) {
  const results = systems.map((system) => {
    const rounds = [];
    return { ...system, rounds, each: (field) => rounds.map((timing) => timing[field]) };
  });
  for (let round = 0; round < options.rounds; round++) {
    progress(`Round ${round + 1} of ${options.rounds}`);
    for (const offset of results.keys()) {
      const system = results[(round + offset) % results.length];
      system.rounds.push(await awake(system, () => measure(system)));
    }
  }
  return results;
}

export const rawOf = (results) =>
  results.map(({ name, kind, endpoint, rounds }) => ({ name, kind, transport: endpoint.transport, rounds }));
