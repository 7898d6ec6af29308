import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { apiOf } from '../../support/api.js';
import { cleanEnvironment, SAYSO_BIN, startNode } from '../../support/node.js';
import { times } from '../numbers.js';
import { atMost, megabytes, percent, seconds, under, whole } from '../report.js';
import { settle } from '../stage.js';
import { profileArgs } from '../systems/sayso.js';
import { peakMbOf } from '../usage.js';

const uuid = (at) => `${String(at).padStart(8, '0')}-0000-4000-8000-000000000000`;

/** A sync that changes 2% takes at most this much of the time that 0.1.0 took. */
const SHARE_OF_TIME = 1 / 7;

/** The time and memory of `sayso sync` for a large listing: at first, and again with a hundredth of it replaced. */
export async function sync(stage) {
  const rows = 1_000_000 * stage.options.scale;
  const builds = [];
  for (const checkout of [undefined, ...stage.options.against])
    builds.push(await syncTwice(stage, rows, checkout));
  const [{ runs, nodeMb }, ...others] = builds;
  return {
    title: `A sync of ${whole(rows)} rows`,
    table: [
      ['Build', 'Added', 'Removed', 'Time', "The command's peak memory", 'Lines of progress'],
      ...builds.flatMap((build) =>
        build.runs.map((each) => [
          build.name,
          whole(each.add),
          whole(each.remove),
          seconds(each.took),
          megabytes(each.peakMb),
          whole(each.progressLines),
        ]),
      ),
    ],
    targets: [
      ...(others.length > 0 ? others : [{ name: 'another build' }]).map(({ name, runs: theirs }) =>
        atMost(
          `A sync that changes 2%, of the time of ${name}`,
          theirs && runs[1].took / theirs[1].took,
          SHARE_OF_TIME,
          percent,
        ),
      ),
      under(
        "A large sync, the command's memory",
        Math.max(...runs.map(({ peakMb }) => peakMb)),
        500,
        megabytes,
      ),
      under("A large sync, the node's memory", nodeMb, 500, megabytes),
    ],
    raw: builds,
  };
}

async function syncTwice(stage, rows, checkout) {
  const folder = await mkdtemp(join(tmpdir(), 'sayso-sync-'));
  const databaseUrl = await stage.database();
  const nodeArgs = profileArgs(stage, !checkout && 'sync');
  const node = await startNode({ env: { SAYSO_DATABASE_URL: databaseUrl }, nodeArgs, checkout });
  stage.afterSection(() => Promise.all([node.stop(), rm(folder, { recursive: true })]));
  await apiOf(node).applyPolicy();
  const program = checkout ? join(checkout, 'apps/cli/dist/main.js') : SAYSO_BIN;

  async function run(first) {
    const file = join(folder, 'access.csv');
    const grants = times(rows, (at) => `${uuid((first + at) >> 3)},viewer,${uuid((first + at) % 9973)}\n`);
    await writeFile(file, `principal,role,resource\n${grants.join('')}`);
    const startedAt = performance.now();
    const child = spawn(process.execPath, [program, 'sync', '--source', 'hr', '--json', file], {
      env: { ...cleanEnvironment(), SAYSO_URL: node.url, SAYSO_KEY: node.adminKey },
    });
    let peakMb = 0;
    const sampler = setInterval(() => (peakMb = peakMbOf(child.pid) || peakMb), 100);
    child.once('exit', () => clearInterval(sampler));
    const [stdout, stderr, [code]] = await Promise.all([
      text(child.stdout),
      text(child.stderr),
      once(child, 'exit'),
    ]);
    assert.equal(code, 0, stderr);
    const progressLines = stderr.split('\n').length - 1;
    return { ...JSON.parse(stdout), took: (performance.now() - startedAt) / 1000, peakMb, progressLines };
  }

  const runs = [await run(0)];
  await settle(databaseUrl);
  runs.push(await run(rows / 100));
  assert.deepEqual(
    runs.map(({ add, remove }) => [add, remove]),
    [
      [rows, 0],
      [rows / 100, rows / 100],
    ],
  );
  const nodeMb = peakMbOf(node.pid);
  await node.stop();
  return { name: checkout ? basename(checkout) : 'This build', runs, nodeMb };
}
