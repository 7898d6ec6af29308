import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { SqlStore } from '#store';
import { databaseNameOf, runSql, withDatabase } from '../../servers/database.js';
import { apiOf } from '../../support/api.js';
import { startNode } from '../../support/node.js';
import { jsonCaller, jsonHeaders } from '../load/http.js';
import { load, verify } from '../load/index.js';
import { chunksOf } from '../numbers.js';
import { progress } from '../report.js';
import { resultsFolder } from '../results.js';
import { awake } from '../rounds.js';
import { settle } from '../stage.js';
import { peakMbOf } from '../usage.js';
import { worldOf } from '../world.js';

const EVENTS_PER_REQUEST = 5000;
const CHECKS_PER_BATCH = 1000;

/** The flags that make each process of a node write a profile into the folder `name` as it stops, if profiles were asked for. */
export function profileArgs({ options }, name) {
  return options.profile && name
    ? ['--cpu-prof', `--cpu-prof-dir=${join(resultsFolder(options), 'profiles', name)}`]
    : [];
}

/** A node's API, with what the benchmark does in bulk. */
export function bulkApiOf(node) {
  const call = jsonCaller(node.url, node.adminKey);
  return {
    call,
    metric: apiOf(node).metric,
    async sendAll(events) {
      for (const chunk of chunksOf(events, EVENTS_PER_REQUEST)) await call('POST /v1/events', chunk);
    },
    /** Brings the checks' records into memory. */
    async askAll(checks) {
      for (const chunk of chunksOf(checks, CHECKS_PER_BATCH))
        await call('POST /v1/check/batch', { checks: chunk });
    },
  };
}

/** A database that holds the world, loaded by a node that has since stopped. */
export function loadedWorld(stage, multiple = 1, checkout = undefined, world = worldOf(stage, multiple)) {
  return stage.once(`${checkout ?? 'sayso'}'s world ${world.name}`, async () => {
    const url = await stage.database();
    const nodeArgs = profileArgs(stage, `load-${world.name.replace(' ', '-')}`);
    const loader = await startNode({ env: { SAYSO_DATABASE_URL: url }, nodeArgs, checkout });
    progress('Loading the world into Sayso');
    await apiOf(loader).applyPolicy(world.policy);
    const { key } = await apiOf(loader).ok('POST /v1/keys', { name: 'bench', scopes: ['check'] });
    const events = world.events();
    const startedAt = performance.now();
    await bulkApiOf(loader).sendAll(events);
    const loading = { seconds: (performance.now() - startedAt) / 1000, peakMb: peakMbOf(loader.pid) };
    await loader.stop();
    await settle(url);
    return { url, key, loading };
  });
}

/** So that what one section writes changes nothing for the next. */
export async function copyOf(stage, url) {
  const name = `sayso_copy_${randomBytes(8).toString('hex')}`;
  const postgres = await stage.server('postgres');
  await runSql(postgres.url, `CREATE DATABASE ${name} TEMPLATE ${databaseNameOf(url)} STRATEGY FILE_COPY`);
  // A node would take a copy for a restored backup, and hold it.
  const store = await SqlStore.open({ databaseUrl: withDatabase(url, name) });
  await store.write((transaction) => transaction.lineage.moveHome()).finally(() => store.close());
  return withDatabase(url, name);
}

/**
 * A node on a copy of the world, verified, warmed under load and paused. It lasts for the section.
 * @param {object} options
 * @param {string} options.profile The name of its profile.
 * @param {number} [options.multiple] The size of its world.
 * @param {object} [options.world] Another world than the plain one.
 * @param {boolean} [options.isShared] Makes it last for the run.
 * @param {string} [options.checkout] Runs the build there, in place of this one.
 * @returns {Promise<import('./index.js').System>} Also with its `api`, `key` and `databaseUrl`.
 */
export async function warmSayso(
  stage,
  { profile, env, nodeArgs = [], multiple = 1, world = worldOf(stage, multiple), isShared = false, checkout },
) {
  const { url, key } = await loadedWorld(stage, multiple, checkout, world);
  // To copy another build's store would migrate it.
  const databaseUrl = checkout ? url : await copyOf(stage, url);
  const node = await startNode({
    env: { SAYSO_DATABASE_URL: databaseUrl, ...env },
    nodeArgs: [...nodeArgs, ...profileArgs(stage, profile)],
    checkout,
  });
  stage[isShared ? 'defer' : 'afterSection'](node.stop);
  const api = bulkApiOf(node);
  const endpoint = {
    transport: 'HTTP',
    url: `${node.url}/v1/check`,
    headers: jsonHeaders(key),
    encode: JSON.stringify,
    isAllowed: (answer) => JSON.parse(answer).allowed,
  };
  const write = (event) => api.call('POST /v1/events', event);
  const system = { name: 'Sayso', kind: 'sayso', server: node, endpoint, write, api, key, databaseUrl };

  const { wide } = world;
  await awake(system, async () => {
    await verify(endpoint, wide);
    await load(endpoint, wide, { seconds: stage.options.quick ? 1 : 2 });
  });
  return system;
}
