import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { apiOf } from '../../support/api.js';
import { cleanEnvironment, SAYSO_BIN, startNode } from '../../support/node.js';
import { times } from '../numbers.js';
import { megabytes, seconds, under, whole } from '../report.js';
import { peakMbOf } from '../usage.js';

const uuid = (at) => `${String(at).padStart(8, '0')}-0000-4000-8000-000000000000`;

/** The time and memory of `sayso sync` for a large listing: at first, and again with a hundredth of it replaced. */
export async function sync(stage) {
  const rows = 1_000_000 * stage.options.scale;
  const folder = await mkdtemp(join(tmpdir(), 'sayso-sync-'));
  const node = await startNode({ env: { SAYSO_DATABASE_URL: await stage.database() } });
  stage.afterSection(() => Promise.all([node.stop(), rm(folder, { recursive: true })]));
  await apiOf(node).applyPolicy();

  async function run(first) {
    const file = join(folder, 'access.csv');
    const grants = times(rows, (at) => `${uuid((first + at) >> 3)},viewer,${uuid((first + at) % 9973)}\n`);
    await writeFile(file, `principal,role,resource\n${grants.join('')}`);
    const startedAt = performance.now();
    const child = spawn(process.execPath, [SAYSO_BIN, 'sync', '--source', 'hr', '--json', file], {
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

  const runs = [await run(0), await run(rows / 100)];
  assert.deepEqual(
    runs.map(({ add, remove }) => [add, remove]),
    [
      [rows, 0],
      [rows / 100, rows / 100],
    ],
  );
  const nodeMb = peakMbOf(node.pid);
  return {
    title: `A sync of ${whole(rows)} rows`,
    table: [
      ['Added', 'Removed', 'Time', "The command's peak memory", 'Lines of progress'],
      ...runs.map((each) => [
        whole(each.add),
        whole(each.remove),
        seconds(each.took),
        megabytes(each.peakMb),
        whole(each.progressLines),
      ]),
    ],
    targets: [
      under(
        "A large sync, the command's memory",
        Math.max(...runs.map(({ peakMb }) => peakMb)),
        500,
        megabytes,
      ),
      under("A large sync, the node's memory", nodeMb, 500, megabytes),
    ],
    raw: { runs, nodeMb },
  };
}
