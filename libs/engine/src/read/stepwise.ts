import type { Answer, FactCache } from '#cache';
import type { World } from '#core';
import { giveWay } from '../runtime/give-way.js';

/** Each call takes one step of a computation, and the last gives its value. All must be given the same world. */
export type Stepwise<Value> = (world: World) => Value | undefined;

export function inOneGo<Value>(world: World, step: Stepwise<Value>): Value {
  for (;;) {
    const value = step(world);
    if (value !== undefined) return value;
  }
}

/** Gives way between the steps, for as long as memory has all that they read, at one revision. Else it starts again, in one go. */
export async function readInSteps<Value>(
  cache: FactCache,
  party: string,
  begin: () => Stepwise<Value>,
): Promise<Answer<Value>> {
  const [step, { token }] = [begin(), cache.version];
  while (cache.version.token === token) {
    const answer = readIfAtHand(cache, step);
    if (!answer) break;
    if (answer.value !== undefined) return { value: answer.value, revision: answer.revision };
    await giveWay(party);
  }
  await giveWay(party);
  return cache.read((world) => inOneGo(world, begin()));
}

/** After a miss the cache runs a computation again, which a step must not be. */
function readIfAtHand<Value>(cache: FactCache, step: Stepwise<Value>): Answer<Value | undefined> | undefined {
  let runs = 0;
  const answer = cache.read((world) => (runs++ === 0 ? step(world) : undefined));
  return answer instanceof Promise ? undefined : answer;
}
