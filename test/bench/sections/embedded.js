import assert from 'node:assert/strict';
import { openSayso } from 'sayso/embedded';
import { median, ratios } from '../numbers.js';
import { atLeast, factor, spread } from '../report.js';
import { alternate, turn } from '../rounds.js';
import { sharedSayso } from '../systems/index.js';
import { casbinOf, cedarOf } from '../systems/libraries.js';
import { worldOf } from '../world.js';

const CALLS_IN_FLIGHT = 1024;
const IN_THIS_PROCESS = { pause() {}, resume() {} };

/** The engine inside this process, beside a node on the same store, and two libraries. */
export async function embedded(stage) {
  const world = worldOf(stage);
  const node = await sharedSayso(stage);
  const sayso = await openSayso({ databaseUrl: node.databaseUrl });
  stage.afterSection(() => sayso.close());
  const has =
    ({ principal, verb, resource }) =>
    () =>
      sayso.has(principal, verb, resource);

  const inProcess = (name, prepare, inFlight) => ({
    ...{ name, inFlight, server: IN_THIS_PROCESS },
    calls: world.wide.map(({ check, allowed }) => ({ call: prepare(check), allowed })),
  });
  const systems = [
    inProcess('Sayso, embedded', has, CALLS_IN_FLIGHT),
    { ...node, name: 'A node, over HTTP', inFlight: 64 },
    inProcess("Cedar's WebAssembly build", cedarOf(world), 1),
    inProcess('node-casbin', await casbinOf(world), 1),
    inProcess('Sayso, embedded', has, 1),
  ];
  const results = await alternate(stage, systems, async (system) => {
    if (!system.calls) return turn(stage, system, world.wide);
    await run(system, 1);
    return run(system, stage.options.seconds);
  });

  const over = (index) => ratios(results[0].each('rate'), results[index].each('rate'));
  return {
    title: 'Inside a program',
    table: [
      ['System', 'In flight', 'Checks a second', 'CPU a check'],
      ...results.map(({ name, inFlight, each }) => [
        ...[name, inFlight, spread(each('rate'))],
        `${Number(median(each('serverCpuUs')).toPrecision(2))} µs`,
      ]),
    ],
    notes: [
      'Every answer in this process is verified. Each of the embedded engine passes the barrier on PostgreSQL. ' +
        'The libraries are synchronous, and hold all data in memory.',
    ],
    targets: [
      atLeast("Embedded, over a node's rate by HTTP", over(1), 10, factor),
      atLeast("Embedded, over Cedar's WebAssembly build", over(2), 1, factor),
      atLeast('Embedded, over node-casbin', over(3), 1, factor),
    ],
    raw: results.map(({ name, inFlight, rounds }) => ({ name, inFlight, rounds })),
  };
}

/** Times no single call, since that would cost a good part of one. */
async function run({ name, calls, inFlight }, seconds) {
  const [startedAt, cpuBefore] = [performance.now(), process.cpuUsage()];
  let [count, isOver] = [0, false];
  async function caller() {
    while (!isOver) {
      const { call, allowed } = calls[count++ % calls.length];
      if (count % 64 === 0) isOver = performance.now() - startedAt > seconds * 1000;
      if ((await call()) !== allowed) assert.fail(`${name} gave a wrong answer.`);
    }
  }
  await Promise.all(Array.from({ length: inFlight }, caller));
  const { user, system } = process.cpuUsage(cpuBefore);
  return { rate: (1000 * count) / (performance.now() - startedAt), serverCpuUs: (user + system) / count };
}
