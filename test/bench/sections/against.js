import { basename } from 'node:path';
import { median, ratios } from '../numbers.js';
import { atLeast, percent, spread, whole } from '../report.js';
import { alternate, rawOf, turn } from '../rounds.js';
import { warmSayso } from '../systems/sayso.js';
import { asAgent, worldOf } from '../world.js';

/** The rate of checks, beside the builds in other checkouts. */
export async function against(stage) {
  const { wide, hot } = worldOf(stage);
  const systems = [];
  for (const checkout of [undefined, ...stage.options.against]) {
    const system = await warmSayso(stage, { checkout, env: (await stage.feed()).env });
    systems.push({ ...system, name: checkout ? basename(checkout) : 'This build' });
  }
  const results = {};
  for (const [name, questions] of Object.entries({ Wide: wide, Hot: hot, Delegated: asAgent(wide) }))
    results[name] = await alternate(stage, systems, (system) => turn(stage, system, questions));

  return {
    title: 'Against other builds',
    table: [
      ['Workload', 'Build', 'Checks a second', 'Server CPU a check'],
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
          0.95,
          percent,
        ),
      ),
    ),
    raw: Object.fromEntries(Object.entries(results).map(([workload, all]) => [workload, rawOf(all)])),
  };
}
