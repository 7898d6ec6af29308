import assert from 'node:assert/strict';
import { grant, read } from '../../support/grants.js';
import { asking, verify } from '../load/index.js';
import { median, percentile, times } from '../numbers.js';
import { atMost, factor, ms, under, whole } from '../report.js';
import { awake } from '../rounds.js';
import { settle } from '../stage.js';
import { warmSayso } from '../systems/sayso.js';
import { place, worldOf } from '../world.js';

const MOVES = 100;
const HOMES = ['org_old', 'org_new'];

/** What it costs to move a large workspace to another organisation, and whom else it disturbs. */
export async function move(stage) {
  const { wide } = worldOf(stage);
  const sayso = await warmSayso(stage, { profile: 'move' });
  const { api, endpoint } = sayso;
  const workspaces = [10, 100_000 * stage.options.scale].map((size) => ({
    id: `ws_of_${size}`,
    size,
    costsMs: [],
  }));
  const documentsOf = ({ size }) => times(size, (index) => `doc_${index}_of_${size}`);

  async function moveInTurn(ask) {
    for (let count = 1; count <= MOVES; count++) {
      const to = HOMES[count % 2];
      for (const { id, size, costsMs } of workspaces) {
        const startedAt = performance.now();
        await sayso.write({ type: 'workspace.migrated', data: { workspace: id, to } });
        const allowed = await ask(read('user_old', `doc_${count % size}_of_${size}`));
        costsMs.push(performance.now() - startedAt);
        assert.equal(allowed, to === 'org_old');
      }
    }
  }

  const misses = await awake(sayso, async () => {
    await api.sendAll([...HOMES.map((home) => place(home)), grant('user_old', 'org_old')]);
    for (const workspace of workspaces) {
      await api.sendAll([
        place(workspace.id, 'org_old'),
        ...documentsOf(workspace).map((id) => place(id, workspace.id)),
      ]);
    }
    await settle(sayso.databaseUrl);
    await api.askAll(workspaces.flatMap(documentsOf).map((id) => read('user_old', id)));
    await verify(endpoint, wide);
    await asking(endpoint, moveInTurn);
    const before = await api.metric('sayso_cache_misses_total');
    await verify(endpoint, wide);
    return (await api.metric('sayso_cache_misses_total')) - before;
  });

  const [small, large] = workspaces.map(({ costsMs }) => median(costsMs));
  return {
    title: 'Moving a workspace',
    table: [
      ['Documents', 'Moves', 'p50', 'p99'],
      ...workspaces.map(({ size, costsMs }) => [
        whole(size),
        MOVES,
        ms(median(costsMs)),
        ms(percentile(costsMs, 99)),
      ]),
    ],
    notes: [
      'A move is timed from sending it to the answer of a check that shows it, with all its documents in memory. ' +
        `Afterwards ${whole(misses)} of ${whole(wide.length)} checks of other tenants missed the cache.`,
    ],
    targets: [
      under('Moving a large workspace, over a small one', large / small, 2, factor),
      atMost("Other tenants' cache misses after the moves", misses, 0, whole),
    ],
    raw: { workspaces, misses },
  };
}
