import { Sayso } from '@sayso/client';
import { drive } from '../load/drive.js';
import { IN_FLIGHT } from '../load/index.js';
import { median, ratios } from '../numbers.js';
import { atLeast, factor, ms, percent, spread } from '../report.js';
import { alternate, rawOf, turn } from '../rounds.js';
import { floors, sharedSayso } from '../systems/index.js';
import { worldOf } from '../world.js';

const CALLS_IN_FLIGHT = 256;

/** The rate of `has()` in one process, beside the floor's under wrk. */
export async function client(stage) {
  const { wide } = worldOf(stage);
  const node = await sharedSayso(stage);
  const sayso = new Sayso({ url: node.server.url, key: node.key });
  async function ask({ check: { principal, verb, resource }, allowed }) {
    if ((await sayso.has(principal, verb, resource)) !== allowed)
      throw new Error(`has() is wrong about ${principal}.`);
  }
  async function throughClient() {
    await drive(ask, wide, { inFlight: CALLS_IN_FLIGHT, seconds: 1 });
    return drive(ask, wide, { inFlight: CALLS_IN_FLIGHT, seconds: stage.options.seconds });
  }

  const systems = [{ ...node, name: 'Sayso, through `has()`' }, ...(await floors(stage))];
  const results = await alternate(stage, systems, (system) =>
    system.kind === 'floor' ? turn(stage, system, wide) : throughClient(),
  );
  const [ours, floor] = results.map(({ each }) => each('rate'));
  return {
    title: 'Through the client',
    table: [
      ['System', 'Checks a second', 'p99', "The caller's CPU"],
      ...results.map(({ name, each }) => [
        name,
        spread(each('rate')),
        ms(median(each('p99Ms'))),
        percent(median(each('generatorCpu'))),
      ]),
    ],
    notes: [
      `The client has ${CALLS_IN_FLIGHT} calls in flight, and every answer is verified. The floor has wrk's ${IN_FLIGHT}.`,
    ],
    targets: [atLeast('Through the client, over the floor', ratios(ours, floor), 1, factor)],
    raw: rawOf(results),
  };
}
