import { nextTurn } from '#cache';

const SHORTEST_SLICE_MS = 1;

// One event loop, so one slice for all the long work on it.
let sliceEndsAt = 0;
let pause: Promise<void> | undefined;

/**
 * Long work awaits this between its steps, so that checks are answered meanwhile. It then goes on for a quarter of
 * the time that it waited, so however busy the node is, the work takes at most five times as long.
 */
export function giveWay(): Promise<void> | undefined {
  if (performance.now() < sliceEndsAt) return undefined;
  return (pause ??= waitOneTurn());
}

async function waitOneTurn(): Promise<void> {
  const pausedAt = performance.now();
  await nextTurn();
  const now = performance.now();
  sliceEndsAt = now + Math.max((now - pausedAt) / 4, SHORTEST_SLICE_MS);
  pause = undefined;
}
