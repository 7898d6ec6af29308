import { availableParallelism } from 'node:os';
import { IN_FLIGHT } from '../load/index.js';
import { chunksOf, median, ratios } from '../numbers.js';
import { factor, ms, spread, whole } from '../report.js';
import { alternate, rawOf, turn } from '../rounds.js';
import { warmSayso } from '../systems/sayso.js';
import { worldOf } from '../world.js';

const CHECKS_PER_BATCH = 100;
const CROWD = 512;

/** What a second core gains, and what a check costs in processor time. */
export async function cores(stage) {
  const { wide } = worldOf(stage);
  const nodes = [];
  for (const count of [1, 2]) {
    const node = await warmSayso(stage, { profile: `cores-${count}`, env: { SAYSO_CORES: String(count) } });
    const batching = { ...node, endpoint: { ...node.endpoint, url: `${node.endpoint.url}/batch` } };
    nodes.push({ ...node, name: String(count), batching });
  }
  const checks = wide.map(({ check }) => check);
  const batches = Array.from(chunksOf(checks, CHECKS_PER_BATCH), (some) => ({ check: { checks: some } }));
  const workloads = {
    [`One check a request, ${IN_FLIGHT} connections`]: (node) => turn(stage, node, wide),
    [`One check a request, ${CROWD} connections`]: (node) => turn(stage, node, wide, { inFlight: CROWD }),
    async [`Batches of ${CHECKS_PER_BATCH}, ${IN_FLIGHT} connections`](node) {
      const { rate, serverCpuUs, ...rest } = await turn(stage, node.batching, batches);
      return { ...rest, rate: rate * CHECKS_PER_BATCH, serverCpuUs: serverCpuUs / CHECKS_PER_BATCH };
    },
  };

  const [rows, raw] = [[], {}];
  for (const [workload, measure] of Object.entries(workloads)) {
    const [one, two] = await alternate(stage, nodes, measure);
    raw[workload] = rawOf([one, two]);
    for (const { name, each } of [one, two]) {
      const gain = name === two.name ? spread(ratios(two.each('rate'), one.each('rate')), factor) : '';
      const cost = `${whole(median(each('serverCpuUs')))} µs`;
      rows.push([workload, name, spread(each('rate')), gain, cost, ms(median(each('p99Ms')))]);
    }
  }
  return {
    title: 'One core and two',
    table: [['Workload', 'Cores', 'Checks a second', 'Gain', "The node's CPU a check", 'p99'], ...rows],
    notes: [`The node shares this machine's ${availableParallelism()} cores with wrk and PostgreSQL.`],
    targets: [],
    raw,
  };
}
