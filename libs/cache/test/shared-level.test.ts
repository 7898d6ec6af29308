import { createHmac } from 'node:crypto';
import { expect, it } from '@jest/globals';
import { KINDS_READ } from '#core';
import { ChangeWindow } from '../src/change-window.js';
import { SharedLevel } from '../src/shared-level.js';

const VERSION = { revision: 7, token: 'secret' };

async function accepts(sealed: string) {
  const seal = createHmac('sha256', VERSION.token).update(sealed).digest('base64url');
  const shared = new SharedLevel({ get: async () => [`7 ${seal} []`], set: () => undefined });
  return (await shared.get(['principal:ann'], () => new ChangeWindow(VERSION))).has('principal:ann');
}

it('does not use an entry from a node that reads fewer kinds of fact', async () => {
  expect(await accepts(`${KINDS_READ}\nprincipal:ann\n[]`)).toBe(true);
  expect(await accepts(`${KINDS_READ.filter((kind) => kind !== 'sessionCutoff')}\nprincipal:ann\n[]`)).toBe(
    false,
  );
  expect(await accepts('principal:ann\n[]')).toBe(false);
});
