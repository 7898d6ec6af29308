import { expect, it } from '@jest/globals';
import { FactCache } from '#cache';
import { NO_FEED } from '#core';
import { readFresh, ScriptedHistory } from './scripted-history.js';

function leaderAndFollower() {
  const history = new ScriptedHistory();
  const leader = new FactCache(history, { maxBytes: 1e6 });
  const follower = new FactCache(
    {
      newsSince: (known) => leader.catchUp().then(() => structuredClone(leader.newsSince(known))),
      changesUpTo: (revision) => history.changesUpTo(revision),
      load: (keys) => history.load(keys).then(structuredClone),
      inOneSnapshot: (work) => history.inOneSnapshot(work),
    },
    { maxBytes: 1e6 },
  );
  return { history, leader, follower };
}

it('a cache that follows another evicts what changed, and learns of the feed', async () => {
  const { history, leader, follower } = leaderAndFollower();
  history.commit({ a: 1, b: 1 });
  await readFresh(follower, 'a', 'b');
  history.commit({ a: 2 });
  await leader.catchUp();
  history.commit({}, { ...NO_FEED, openDeadLetters: 1 });
  expect((await readFresh(follower, 'a', 'b')).value).toEqual([2, 1]);
  expect(history.loads.at(-1)).toEqual(['resource:a']);
  expect(follower.feed.openDeadLetters).toBe(1);
  expect(leader.newsSince(follower.version)).toEqual({ head: leader.version, changes: [], feed: undefined });
});

it('it starts afresh when the other has lost the thread', async () => {
  const { history, follower } = leaderAndFollower();
  history.commit({ a: 1 });
  await readFresh(follower, 'a');
  history.restoreTo(0);
  history.commit({ a: 2 });
  expect((await readFresh(follower, 'a')).value).toEqual([2]);
  expect(follower.counts.resets).toBe(1);
});
