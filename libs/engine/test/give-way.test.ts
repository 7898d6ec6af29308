import { expect, it } from '@jest/globals';
import { giveWay } from '../src/runtime/give-way.js';

it('lets the event loop turn while work that never waits goes on', async () => {
  let hasTurned = false;
  const deadline = Date.now() + 5000;
  await giveWay();
  setImmediate(() => (hasTurned = true));
  while (!hasTurned && Date.now() < deadline) await giveWay();
  expect(hasTurned).toBe(true);
});
