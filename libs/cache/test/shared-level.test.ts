import { expect, it } from '@jest/globals';
import { KINDS_READ } from '#core';
import { ChangeWindow } from '../src/change-window.js';
import { seal, SharedLevel } from '../src/shared-level.js';

const VERSION = { revision: 7, token: 'secret' };

async function accepts(kinds: readonly string[]) {
  const shared = new SharedLevel({ get: async () => [seal('principal:ann', [], VERSION, kinds.join())] });
  return (await shared.get(['principal:ann'], () => new ChangeWindow(VERSION))).has('principal:ann');
}

it('does not use an entry from a node that reads fewer kinds of fact', async () => {
  expect(await accepts(KINDS_READ)).toBe(true);
  expect(await accepts(KINDS_READ.filter((kind) => kind !== 'sessionCutoff'))).toBe(false);
});
