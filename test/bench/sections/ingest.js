import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { basename } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from '../../support/api.js';
import { grant } from '../../support/grants.js';
import { load } from '../load/index.js';
import { median, times } from '../numbers.js';
import { atLeast, factor, percent, spread, whole } from '../report.js';
import { alternate, awake, turn } from '../rounds.js';
import { warmSayso } from '../systems/sayso.js';
import { worldOf } from '../world.js';
import { BATCH, peerWriteRates, WRITERS } from './peer-writes.js';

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
  const builds = [];
  for (const checkout of [undefined, ...stage.options.against]) builds.push(await ingestBy(stage, checkout));
  const peers = await peerWriteRates(stage);
  const [ours, ...others] = builds;
  const fastestPeer = peers.length > 0 ? Math.max(...peers.map(({ rate }) => rate)) : undefined;
  return {
    title: 'Ingest from Kafka',
    table: [
      ['System', 'Work', 'Events a second', 'Checks a second'],
      ...builds.flatMap(({ name, usualRates, aloneRate, eventRates, checkRates }) => [
        [name, 'Checks alone', '', spread(usualRates)],
        [name, 'Events alone', whole(aloneRate), ''],
        [
          name,
          `Both, for ${eventRates.length} of ${stage.options.rounds} rounds`,
          spread(eventRates),
          spread(checkRates),
        ],
      ]),
      ...peers.map(({ name, rate }) => [name, 'Writes alone', whole(rate), '']),
    ],
    notes: [
      `A backlog of ${whole(ours.backlog)} records on three partitions. Each is a grant to a new principal, with its own ` +
        'id and time. The checks are the wide ones, which do not wait for the feed. A peer gets the same grants over ' +
        `HTTP, ${whole(BATCH)} to a request and ${WRITERS} requests at a time.`,
    ],
    targets: [
      ...(others.length > 0 ? others : [{ name: 'another build' }]).map(({ name, eventRates }) =>
        atLeast(
          `Events from Kafka during checks, of the rate of ${name}`,
          eventRates && median(ours.eventRates) / median(eventRates),
          4,
          factor,
        ),
      ),
      atLeast(
        "Events from Kafka, of the faster peer's batched writes",
        fastestPeer && ours.aloneRate / fastestPeer,
        2,
        factor,
      ),
      atLeast(
        'Check rate kept during ingest',
        ours.checkRates.map((rate) => rate / median(ours.usualRates)),
        0.5,
        percent,
      ),
    ],
    raw: { builds, peers },
  };
}

async function ingestBy(stage, checkout) {
  const { rounds, seconds, quick } = stage.options;
  const { wide, size } = worldOf(stage);
  const feed = await stage.feed();
  const sayso = await warmSayso(stage, { profile: !checkout && 'ingest', env: feed.env, checkout });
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
  await sayso.server.stop();
  const together = all.filter(({ lasted }) => lasted);
  assert(together.length > 0, 'The backlog ran out within the first round. Ask for more rounds.');
  return {
    name: checkout ? basename(checkout) : 'This build',
    backlog,
    usualRates: undisturbed.each('rate'),
    aloneRate: alone.eventRate,
    eventRates: together.map(({ eventRate }) => eventRate),
    checkRates: together.map(({ checkRate }) => checkRate),
  };
}
