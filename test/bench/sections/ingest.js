import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from '../../support/api.js';
import { grant } from '../../support/grants.js';
import { load } from '../load/index.js';
import { median, times } from '../numbers.js';
import { atLeast, percent, perSecond, spread, whole } from '../report.js';
import { alternate, awake, turn } from '../rounds.js';
import { warmSayso } from '../systems/sayso.js';
import { worldOf } from '../world.js';

/** The backlog lasts through every round at this rate. A faster node is judged on the rounds that it lasted. */
const BACKLOG_PER_SECOND = 30_000;
const EVENTS_PER_SEND = 2000;
const ALONE_SECONDS = 2;

export const appliedBy = ({ api }) => api.metric('sayso_events_total{via="feed",outcome="applied"');

/** Each is to a new principal, with its own id and time. */
export async function publishGrants(feed, { workspaces }, from, to) {
  const eventAt = (index) => ({
    ...{ specversion: '1.0', id: randomUUID(), source: 'bench', time: new Date() },
    ...grant(`user_newcomer_${index}`, `ws_${index % workspaces}`),
  });
  for (let sent = from; sent < to; sent += EVENTS_PER_SEND)
    await feed.publish(times(Math.min(EVENTS_PER_SEND, to - sent), (index) => eventAt(sent + index)));
}

/** How fast a node applies a backlog in Kafka, and what that leaves for checks. */
export async function ingest(stage) {
  const { rounds, seconds, quick } = stage.options;
  const { wide, size } = worldOf(stage);
  const feed = await stage.feed();
  const sayso = await warmSayso(stage, { profile: 'ingest', env: feed.env });
  const [undisturbed] = await alternate(stage, [sayso], (system) => turn(stage, system, wide));

  // Published while the node is paused, so that the producer takes nothing from it.
  const backlog =
    (quick ? BACKLOG_PER_SECOND / 2 : BACKLOG_PER_SECOND) * (1 + ALONE_SECONDS + rounds * seconds);
  await publishGrants(feed, size, 0, backlog);

  const applied = () => appliedBy(sayso);
  async function during(work) {
    const [before, startedAt] = [await applied(), performance.now()];
    const checks = await work();
    const after = await applied();
    const eventRate = (after - before) / ((performance.now() - startedAt) / 1000);
    return { eventRate, checkRate: checks?.rate, lasted: after < backlog };
  }
  const [alone, ...all] = await awake(sayso, async () => {
    await eventually(async () => assert((await applied()) > 0, 'No event was applied.'), 60_000);
    await sleep(1000);
    const windows = [await during(() => sleep(ALONE_SECONDS * 1000))];
    while (windows.length <= rounds)
      windows.push(await during(() => load(sayso.endpoint, wide, { seconds })));
    return windows;
  });
  const together = all.filter(({ lasted }) => lasted);
  assert(together.length > 0, 'The backlog ran out within the first round. Ask for more rounds.');

  const [eventRates, checkRates] = ['eventRate', 'checkRate'].map((field) =>
    together.map((round) => round[field]),
  );
  const usualRate = median(undisturbed.each('rate'));
  return {
    title: 'Ingest from Kafka',
    table: [
      ['Work', 'Events a second', 'Checks a second'],
      ['Checks alone', '', spread(undisturbed.each('rate'))],
      ['Events alone', whole(alone.eventRate), ''],
      [`Both, for ${together.length} of ${rounds} rounds`, spread(eventRates), spread(checkRates)],
    ],
    notes: [
      `A backlog of ${whole(backlog)} records on three partitions. Each is a grant to a new principal, with its own ` +
        'id and time. The checks are the wide ones, which do not wait for the feed.',
    ],
    targets: [
      atLeast('Events from Kafka, during checks', eventRates, 20_000, perSecond),
      atLeast(
        'Check rate kept during ingest',
        checkRates.map((rate) => rate / usualRate),
        0.5,
        percent,
      ),
    ],
    raw: { undisturbed: undisturbed.rounds, alone, together },
  };
}
