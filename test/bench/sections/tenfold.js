import { apiOf, eventually } from '../../support/api.js';
import { startNode } from '../../support/node.js';
import { median, ratios } from '../numbers.js';
import { atLeast, atMost, factor, megabytes, percent, seconds, spread, under, whole } from '../report.js';
import { alternate, awake, turn } from '../rounds.js';
import { loadedWorld, warmSayso } from '../systems/sayso.js';
import { peakMbOf } from '../usage.js';
import { worldOf } from '../world.js';

async function secondsToReady(databaseUrl) {
  const startedAt = performance.now();
  const node = await startNode({ env: { SAYSO_DATABASE_URL: databaseUrl } });
  await eventually(() => apiOf(node).ok('GET /readyz'));
  const elapsed = (performance.now() - startedAt) / 1000;
  await node.stop();
  return elapsed;
}

/** Sayso on the world, and on one with ten times as much of everything. */
export async function tenfold(stage) {
  const systems = [];
  for (const multiple of [1, 10]) {
    const sayso = await warmSayso(stage, { profile: `world-${multiple}`, multiple });
    systems.push({ ...sayso, world: worldOf(stage, multiple), loaded: await loadedWorld(stage, multiple) });
  }
  const results = await alternate(stage, systems, async (system) => ({
    ...(await turn(stage, system, system.world.wide)),
    readySeconds: await secondsToReady(system.loaded.url),
  }));

  const raw = [];
  for (const { world, loaded, api, server, each } of results) {
    // In the large world these need more than the default cache holds.
    const sweep = world.ask(world.size.users / 2).map(({ check }) => check);
    const cacheMb = await awake({ server }, async () => {
      await api.askAll(sweep);
      return (await api.metric('sayso_cache_bytes')) / 1e6;
    });
    const [rates, readySeconds, peakMb] = [each('rate'), each('readySeconds'), peakMbOf(server.pid)];
    raw.push({ size: world.size, loading: loaded.loading, rates, readySeconds, cacheMb, peakMb });
  }

  const [usual, large] = raw;
  return {
    title: 'At ten times the world',
    table: [
      [
        'Documents',
        'Warm checks a second',
        'Loading',
        'Ready after',
        'Cache',
        'Peak memory, checking',
        'Peak memory, loading',
      ],
      ...raw.map(({ size, rates, loading, readySeconds, cacheMb, peakMb }) => [
        whole(size.documents),
        spread(rates),
        ...[loading.seconds, median(readySeconds)].map(seconds),
        ...[cacheMb, peakMb, loading.peakMb].map(megabytes),
      ]),
    ],
    notes: [
      'Both are timed on the same number of questions. Memory is read after a further check for half of all users.',
    ],
    targets: [
      atLeast('Ten times the world: warm rate kept', ratios(large.rates, usual.rates), 0.7, percent),
      atMost('Ten times the world: time to load', large.loading.seconds / usual.loading.seconds, 12, factor),
      atMost('Ten times the world: time to ready', ratios(large.readySeconds, usual.readySeconds), 2, factor),
      under('Ten times the world: peak memory', Math.max(large.peakMb, large.loading.peakMb), 512, megabytes),
    ],
    raw,
  };
}
