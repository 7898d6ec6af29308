import { nextTurn } from '#cache';

/** A check takes a few turns of the event loop, and waits for a slice in each. */
const SHORTEST_SLICE_MS = 0.25;
const MOST_RESUMED_IN_A_SLICE = 16;

// One event loop, so one slice for all the long work on it. Parties take turns, in the order of this map.
const paused = new Map<string, (() => void)[]>();
let count = 0;
let sliceEndsAt = 0;
let handingOut: Promise<void> | undefined;

/**
 * Long work awaits this between its steps, so that checks are answered meanwhile. A slice lasts a quarter of the time
 * since the last, so however busy the node is, long work gets a fifth of it. `party` is whom the work is for.
 */
export function giveWay(party = ''): Promise<void> | undefined {
  if (performance.now() < sliceEndsAt) return undefined;
  return new Promise((resume) => {
    if (!paused.get(party)?.push(resume)) paused.set(party, [resume]);
    count++;
    handingOut ??= handOutSlices();
  });
}

async function handOutSlices(): Promise<void> {
  while (count > 0) {
    const pausedAt = performance.now();
    // These all come in one turn, and what one resumes has run before the next.
    const moments = Array.from({ length: Math.min(count, MOST_RESUMED_IN_A_SLICE) + 1 }, nextTurn);
    await moments[0];
    const now = performance.now();
    sliceEndsAt = now + Math.max((now - pausedAt) / 4, SHORTEST_SLICE_MS);
    resumeNext();
    for (const moment of moments.slice(1, -1)) {
      await moment;
      if (performance.now() < sliceEndsAt) resumeNext();
    }
    await moments.at(-1);
  }
  handingOut = undefined;
}

function resumeNext(): void {
  const [party, steps] = paused.entries().next().value as [string, (() => void)[]];
  steps.shift()?.();
  count--;
  paused.delete(party);
  if (steps.length > 0) paused.set(party, steps);
}
