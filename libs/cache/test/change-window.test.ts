import { expect, it } from '@jest/globals';
import { resourceKey } from '#core';
import { ChangeWindow } from '../src/change-window.js';

const version = (revision: number) => ({ revision, token: `t${revision}` });
const change = (revision: number, ...names: string[]) => ({
  ...version(revision),
  previous: `t${revision - 1}`,
  touched: names.map(resourceKey),
});

it('vouches for a record only if no later change touched it', () => {
  const window = ChangeWindow.endingAt(version(2), [change(1, 'a'), change(2, 'b')]);
  const heldSince = (name) => [0, 1, 2, 3].filter((at) => window.isUnchanged(resourceKey(name), version(at)));
  expect(['a', 'b', 'c'].map(heldSince)).toEqual([[1, 2], [2], [0, 1, 2]]);
});

it('vouches for nothing from before a gap in the changes', () => {
  const window = ChangeWindow.endingAt(version(3), [change(1), change(3)]);
  expect(window.isUnchanged('resource:a', version(1))).toBe(false);
});

it('forgets old changes rather than grow, and then vouches for nothing from before them', () => {
  const window = ChangeWindow.endingAt(version(1), [change(1, 'a')]);
  for (let revision = 2; revision <= 60_000; revision++) window.append(change(revision, 'b'));
  expect(window.isUnchanged('resource:a', version(0))).toBe(false);
  expect(window.isUnchanged('resource:a', version(1))).toBe(false);
  expect(window.isUnchanged('resource:a', version(59_000))).toBe(true);
  expect(window.isUnchanged('resource:b', version(59_000))).toBe(false);
});
