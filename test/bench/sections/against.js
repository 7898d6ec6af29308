import assert from 'node:assert/strict';
import { basename } from 'node:path';
import { eventually } from '../../support/api.js';
import { median, ratios } from '../numbers.js';
import { atLeast, percent, spread, whole } from '../report.js';
import { alternate, rawOf, turn } from '../rounds.js';
import { warmSayso } from '../systems/sayso.js';
import { cpuSecondsOf } from '../usage.js';
import { asAgent, worldOf } from '../world.js';
import { appliedBy, publishGrants } from './ingest.js';

/** A round of ingest has this many for each of its seconds. */
const EVENTS_PER_SECOND = 15_000;
const KEPT = { checks: 0.97, ingest: 0.8 };

/** The rates of checks and of ingest from Kafka, beside the builds in other checkouts. */
export async function against(stage) {
  const { wide, hot, size } = worldOf(stage);
  const systems = [];
  for (const checkout of [undefined, ...stage.options.against]) {
    const feed = await stage.feed();
    const system = await warmSayso(stage, { checkout, env: feed.env });
    systems.push({ ...system, feed, name: checkout ? basename(checkout) : 'This build' });
  }
  const results = {};
  for (const [name, questions] of Object.entries({ Wide: wide, Hot: hot, Delegated: asAgent(wide) }))
    results[name] = await alternate(stage, systems, (system) => turn(stage, system, questions));
  results.Ingest = await alternate(stage, systems, (system) => ingestRound(stage, system, size));

  return {
    title: 'Against other builds',
    table: [
      ['Workload', 'Build', 'Checks or events a second', 'Server CPU for each'],
      ...Object.entries(results).flatMap(([workload, all]) =>
        all.map(({ name, each }) => [
          workload,
          name,
          spread(each('rate')),
          `${whole(median(each('serverCpuUs')))} µs`,
        ]),
      ),
    ],
    notes: ['Each build has a database and a topic of its own.'],
    targets: Object.entries(results).flatMap(([workload, [ours, ...others]]) =>
      others.map(({ name, each }) =>
        atLeast(
          `${workload}, of the rate of ${name}`,
          ratios(ours.each('rate'), each('rate')),
          workload === 'Ingest' ? KEPT.ingest : KEPT.checks,
          percent,
        ),
      ),
    ),
    raw: Object.fromEntries(Object.entries(results).map(([workload, all]) => [workload, rawOf(all)])),
  };
}

/** The backlog is published while the node is paused. The clock starts once the node is at work on it. */
async function ingestRound({ options }, system, size) {
  const { server, feed } = system;
  const from = await appliedBy(system);
  const to = from + EVENTS_PER_SECOND * (1 + options.seconds);
  server.pause();
  await publishGrants(feed, size, from, to).finally(server.resume);
  const reaching = (count) =>
    eventually(async () => {
      const applied = await appliedBy(system);
      assert(applied >= count, 'The backlog was not applied.');
      return { applied, time: performance.now(), cpu: cpuSecondsOf(server.pid) };
    }, 120_000);
  const [start, end] = [await reaching(from + 1), await reaching(to)];
  const count = end.applied - start.applied;
  return {
    rate: (1000 * count) / (end.time - start.time),
    serverCpuUs: (1e6 * (end.cpu - start.cpu)) / count,
  };
}
