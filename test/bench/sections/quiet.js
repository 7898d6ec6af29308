import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { grant, read, revoke } from '../../support/grants.js';
import { asking } from '../load/index.js';
import { percentile, seeded, times } from '../numbers.js';
import { ms, under, whole } from '../report.js';
import { awake } from '../rounds.js';
import { warmSayso } from '../systems/sayso.js';

const LONGEST_PAUSE_MS = 20;
const GIVE_UP_MS = 30_000;

/** How soon an event on a quiet feed is in force for checks that do not wait for the feed. */
export async function quiet(stage) {
  const [untimed, timed] = stage.options.quick ? [5, 20] : [200, 500];
  const feed = await stage.feed();
  const sayso = await warmSayso(stage, { profile: 'quiet', env: feed.env });
  const principals = times(untimed + timed, (index) => `user_leaver_${index}`);
  const below = seeded(1);

  async function revokeEach(ask) {
    const delays = [];
    for (const principal of principals) {
      const check = read(principal, 'doc_0');
      assert(await ask(check));
      await sleep(below(LONGEST_PAUSE_MS));
      await feed.publish([revoke(principal, 'ws_0')]);
      const acknowledgedAt = performance.now();
      while (await ask(check))
        assert(performance.now() - acknowledgedAt < GIVE_UP_MS, 'A revocation never came.');
      delays.push(performance.now() - acknowledgedAt);
    }
    return delays.slice(untimed);
  }

  const delaysMs = await awake(sayso, async () => {
    await sayso.api.sendAll(principals.map((principal) => grant(principal, 'ws_0')));
    return asking(sayso.endpoint, revokeEach);
  });
  return {
    title: 'An event on a quiet feed',
    table: [
      ['Revocations', 'p50', 'p99', 'Longest'],
      [whole(timed), ...[50, 99, 100].map((rank) => ms(percentile(delaysMs, rank)))],
    ],
    notes: ["From Kafka's acknowledgement to the first denial, with plain checks asked back to back."],
    targets: [under('An event on a quiet feed is in force, at p99', percentile(delaysMs, 99), 10, ms)],
    raw: { delaysMs },
  };
}
