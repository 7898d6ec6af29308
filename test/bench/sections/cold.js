import assert from 'node:assert/strict';
import { bestOf, median, ratios } from '../numbers.js';
import { atLeast, factor, ms, spread } from '../report.js';
import { alternate, awake, rawOf, turn } from '../rounds.js';
import { freshPeers } from '../systems/index.js';
import { warmSayso } from '../systems/sayso.js';
import { worldOf } from '../world.js';

const FORGETFUL = new URL('../systems/forgetful.js', import.meta.url).href;

/** The rate of a node that has to read every record of every check from PostgreSQL. */
export async function cold(stage) {
  const { wide } = worldOf(stage);
  const peers = await freshPeers(stage);
  const sayso = await warmSayso(stage, { profile: 'cold', nodeArgs: ['--import', FORGETFUL] });
  const systems = [{ ...sayso, name: 'Sayso, with nothing cached' }, ...peers];
  const results = await alternate(stage, systems, (system) => turn(stage, system, wide));
  assert.equal(
    await awake(sayso, () => sayso.api.metric('sayso_cache_records')),
    0,
    'The node kept records.',
  );

  const [ours, ...theirs] = results.map(({ each }) => each('rate'));
  return {
    title: 'With nothing cached',
    table: [
      ['System', 'Checks a second', 'p99'],
      ...results.map(({ name, each }) => [name, spread(each('rate')), ms(median(each('p99Ms')))]),
    ],
    notes: ['The node has no Redis, and keeps no principal, group or resource. The peers keep their caches.'],
    targets: [atLeast('Nothing cached, over the faster fresh peer', ratios(ours, bestOf(theirs)), 2, factor)],
    raw: rawOf(results),
  };
}
