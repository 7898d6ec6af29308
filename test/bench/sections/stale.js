import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { grant, read, revoke } from '../../support/grants.js';
import { asking } from '../load/index.js';
import { times } from '../numbers.js';
import { atMost, seconds, whole } from '../report.js';
import { awake } from '../rounds.js';
import { peers, sharedSayso } from '../systems/index.js';

const PROBES = 4;
const STAGGER_MS = 200;
const POLL_MS = 10;
/** SpiceDB blends the old revision with the new for half a second, so one answer settles nothing. */
const STEADY_MS = 700;
const GIVE_UP_MS = 60_000;

/** For how long each system still allows, once it has acknowledged a revocation. */
export async function stale(stage) {
  const raw = [];
  for (const [index, system] of [await sharedSayso(stage), ...(await peers(stage))].entries()) {
    const probeAt = async (at) => {
      await sleep(at * STAGGER_MS);
      return asking(system.endpoint, (ask) => probe(system, ask, `user_probe_${index}_${at}`));
    };
    const allowedAtMs = (await awake(system, () => Promise.all(times(PROBES, probeAt)))).flat();
    raw.push({ name: system.name, staleAllows: allowedAtMs.length, longestMs: Math.max(0, ...allowedAtMs) });
  }
  return {
    title: 'Allows after a revocation',
    table: [
      ['System', 'Stale allows', 'The last came after'],
      ...raw.map(({ name, staleAllows, longestMs }) => [
        name,
        whole(staleAllows),
        staleAllows > 0 ? seconds(longestMs / 1000) : '',
      ]),
    ],
    notes: [
      `Each system revokes ${PROBES} roles whose allows it has just given, and is asked every ${POLL_MS} ms. OPA's ` +
        'revocation is a write to that one server, so its window in use is the time that data takes to be pushed there.',
    ],
    targets: [atMost("Sayso's stale allows", raw[0].staleAllows, 0, whole)],
    raw,
  };
}

/** Gives the start of each check that was allowed after the revocation's acknowledgement. */
async function probe({ name, write }, ask, principal) {
  async function untilSteadily(expected) {
    const [startedAt, wrongAtMs] = [performance.now(), []];
    for (let now = 0; now < (wrongAtMs.at(-1) ?? 0) + STEADY_MS; now = performance.now() - startedAt) {
      assert(now < GIVE_UP_MS, `${name} did not come to answer ${expected}.`);
      if ((await ask(read(principal, 'doc_0'))) !== expected) wrongAtMs.push(now);
      await sleep(POLL_MS);
    }
    return wrongAtMs;
  }
  await write(grant(principal, 'ws_0'));
  await untilSteadily(true);
  await write(revoke(principal, 'ws_0'));
  return untilSteadily(false);
}
