import { IN_FLIGHT, verify } from '../load/index.js';
import { whileWriting, WRITES_PER_SECOND } from '../load/writes.js';
import { bestOf, median, ratios } from '../numbers.js';
import { atLeast, factor, ms, percent, progress, spread, whole } from '../report.js';
import { alternate, awake, rawOf, turn } from '../rounds.js';
import { floors, peers, SAMPLE, sharedSayso } from '../systems/index.js';
import { worldOf } from '../world.js';

const FRESH = ['fresh peer'];
const ANY_MODE = ['fresh peer', 'cached peer'];

/** The rate of plain checks, beside every other system. */
export async function compare(stage) {
  const { wide, hot } = worldOf(stage);
  const systems = [await sharedSayso(stage), ...(await peers(stage)), ...(await floors(stage))];
  const workloads = {
    wide: (system) => turn(stage, system, wide),
    hot: (system) => turn(stage, system, hot, { leadIn: 1 }),
    writes: (system) => whileWriting(system, wide, () => turn(stage, system, wide)),
  };

  const results = {};
  for (const name of stage.options.workloads ?? Object.keys(workloads)) {
    progress(`Workload ${name}`);
    const entrants = systems.filter((system) => system.workloads?.includes(name) ?? true);
    results[name] = await alternate(stage, entrants, workloads[name]);
  }
  for (const system of results.writes ?? []) await awake(system, () => verify(system.endpoint, hot));

  /** Sayso's rate over that of the fastest system of these kinds. */
  const lead = (workload, kinds) => {
    const others = results[workload]?.filter(({ kind }) => kinds.includes(kind)) ?? [];
    return ratios(results[workload]?.[0].each('rate'), bestOf(others.map(({ each }) => each('rate'))));
  };
  return {
    title: 'Checks a second',
    table: [
      [
        'Workload',
        'System',
        'Transport',
        'Checks a second',
        'Sayso over it',
        'p99',
        'Server CPU a check',
        'Generator CPU',
        'Writes a second',
      ],
      ...Object.entries(results).flatMap(([workload, all]) =>
        all.map((system) => rowOf(workload, system, all[0])),
      ),
    ],
    notes: [
      `${IN_FLIGHT} checks are in flight. Wide is ${whole(wide.length)} distinct questions, hot is ${hot.length}, and ` +
        `writes is wide with ${WRITES_PER_SECOND} writes a second offered. Each figure is the median of ` +
        `${stage.options.rounds} rounds of ${stage.options.seconds} s, with the range in brackets. Server CPU leaves out ` +
        "PostgreSQL's, and generator CPU is a share of one core. On gRPC that includes the writer, which all have.",
      `Every answer of Sayso and OPA was verified first, and ${whole(Math.min(SAMPLE, wide.length))} of each other mode's.`,
    ],
    targets: [
      atLeast('Wide, over the faster fresh peer', lead('wide', FRESH), 40, factor),
      atLeast('Wide with writes, over the faster fresh peer', lead('writes', FRESH), 15, factor),
      atLeast('Wide, over OPA', lead('wide', ['opa']), 3, factor),
      atLeast('Wide, of the floor', lead('wide', ['floor']), 0.45, percent),
      atLeast('Hot, over SpiceDB and OpenFGA in any mode', lead('hot', ANY_MODE), 4, factor),
    ],
    raw: Object.fromEntries(Object.entries(results).map(([workload, all]) => [workload, rawOf(all)])),
  };
}

function rowOf(workload, { name, kind, endpoint, each }, sayso) {
  return [
    workload,
    name,
    endpoint.transport,
    spread(each('rate')),
    kind === 'sayso' ? '' : spread(ratios(sayso.each('rate'), each('rate')), factor),
    ms(median(each('p99Ms'))),
    `${whole(median(each('serverCpuUs')))} µs`,
    percent(median(each('generatorCpu'))),
    workload === 'writes' ? whole(median(each('writeRate'))) : '',
  ];
}
