import { IN_FLIGHT, verify } from '../load/index.js';
import { whileWriting, WRITES_PER_SECOND } from '../load/writes.js';
import { bestOf, median, ratios } from '../numbers.js';
import { relationsWorldOf } from '../relations-world.js';
import { atLeast, factor, ms, progress, spread, whole } from '../report.js';
import { alternate, awake, rawOf, turn } from '../rounds.js';
import { freshPeersOn, SAMPLE } from '../systems/index.js';
import { warmSayso } from '../systems/sayso.js';

/** The rate of checks in the relation-heavy world, beside the peers that can model it. */
export async function relations(stage) {
  const world = relationsWorldOf(stage);
  const { wide, hot } = world;
  const systems = [
    await warmSayso(stage, { profile: 'relations', world }),
    ...(await freshPeersOn(stage, world)),
  ];
  progress('Workload wide');
  const quiet = await alternate(stage, systems, (system) => turn(stage, system, wide));
  // While nothing is written, SpiceDB answers a question that comes round again from its cache.
  progress('Workload writes');
  const writes = await alternate(stage, systems, (system) =>
    whileWriting(system, wide, () => turn(stage, system, wide), 'folder'),
  );
  for (const system of systems) await awake(system, () => verify(system.endpoint, hot));

  return {
    title: 'Checks a second, with relations',
    table: [
      ['Workload', 'System', 'Transport', 'Checks a second', 'Sayso over it', 'p99', 'Writes a second'],
      ...rowsOf('wide', quiet),
      ...rowsOf('writes', writes),
    ],
    notes: [
      `The world has ${whole(world.events().length)} events, ${IN_FLIGHT} checks are in flight, and ${WRITES_PER_SECOND} ` +
        `writes a second are offered. All ${whole(wide.length)} of Sayso's answers were verified first, and ` +
        `${whole(Math.min(SAMPLE, wide.length))} of each peer's.`,
    ],
    targets: [
      atLeast('With relations, over the faster fresh peer', leadOf(quiet), 10, factor),
      atLeast('With relations and writes, over the faster fresh peer', leadOf(writes), 10, factor),
    ],
    raw: { wide: rawOf(quiet), writes: rawOf(writes) },
  };
}

const leadOf = ([sayso, ...peers]) =>
  ratios(sayso.each('rate'), bestOf(peers.map(({ each }) => each('rate'))));

const rowsOf = (workload, results) =>
  results.map(({ name, kind, endpoint, each }) => [
    workload,
    name,
    endpoint.transport,
    spread(each('rate')),
    kind === 'sayso' ? '' : spread(ratios(results[0].each('rate'), each('rate')), factor),
    ms(median(each('p99Ms'))),
    workload === 'writes' ? whole(median(each('writeRate'))) : '',
  ]);
