import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, it } from '@jest/globals';
import { Barrier } from '#cache';

/** A barrier whose probes end when the test says so. */
function barrierWithProbes() {
  const probes: { resolve(result: string): void; reject(error: Error): void }[] = [];
  const barrier = new Barrier(
    () => new Promise<string>((resolve, reject) => probes.push({ resolve, reject })),
  );
  return { barrier, probes };
}

async function settle() {
  for (let turn = 0; turn < 3; turn++) await nextTurn();
}

it('lets callers that arrive together share one probe', async () => {
  const { barrier, probes } = barrierWithProbes();
  const passes = [barrier.pass(), barrier.pass()];
  await settle();
  expect(probes).toHaveLength(1);
  probes[0]?.resolve('first');
  expect(await Promise.all(passes)).toEqual(['first', 'first']);
});

it('never joins the probe in flight: all who arrive meanwhile wait for it, and share the next', async () => {
  const { barrier, probes } = barrierWithProbes();
  const passes = [barrier.pass()];
  for (let late = 0; late < 2; late++) {
    await settle();
    passes.push(barrier.pass());
  }
  await settle();
  expect(probes).toHaveLength(1);
  probes[0]?.resolve('first');
  await settle();
  probes[1]?.resolve('second');
  expect(await Promise.all(passes)).toEqual(['first', 'second', 'second']);
});

it('fails the callers of a failed probe, and no others', async () => {
  const { barrier, probes } = barrierWithProbes();
  const early = barrier.pass();
  await settle();
  const late = barrier.pass();
  probes[0]?.reject(new Error('down'));
  await expect(early).rejects.toThrow('down');
  await settle();
  probes[1]?.resolve('second');
  expect(await late).toBe('second');
});

it('gathers callers while they keep coming, but not for ever', async () => {
  let probes = 0;
  const barrier = new Barrier(() => Promise.resolve(++probes));
  const passes = [];
  for (let turn = 0; turn < 10; turn++) {
    passes.push(barrier.pass());
    await nextTurn();
  }
  const shared = await Promise.all(passes);
  expect(shared.slice(0, 3)).toEqual([1, 1, 1]);
  expect(shared.at(-1)).toBeGreaterThan(1);
});
