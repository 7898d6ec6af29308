// scim2-tester reads what the service advertises, and tries every attribute of it.
import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from '@jest/globals';
import { cacheFolder, fillCacheFolder } from '../servers/cache-folder.js';
import { runProgram } from '../servers/programs.js';
import { startNode } from '../support/node.js';

const REQUIREMENTS = 'test/outside/scim2-tester/requirements.txt';
const CHECK = 'test/outside/scim2-tester/check.py';

const pythonIn = (venv: string, args: string[], env = {}) =>
  runProgram('env', [join(venv, 'bin/python'), ...args], { env: { ...process.env, ...env } });

async function installTester() {
  const venv = cacheFolder(
    `scim2-tester-${createHash('sha256').update(readFileSync(REQUIREMENTS)).digest('hex').slice(0, 12)}`,
  );
  if (existsSync(venv)) return venv;
  await fillCacheFolder(venv, async (partial) => {
    await runProgram('python3', ['-m', 'venv', partial]);
    await pythonIn(partial, [
      '-m',
      'pip',
      'install',
      '--no-compile',
      '--no-deps',
      '--requirement',
      REQUIREMENTS,
    ]);
  });
  return venv;
}

it('passes scim2-tester, which skips only the search across resource types', async () => {
  const venv = await installTester();
  const node = await startNode();
  try {
    const env = { SCIM_URL: `${node.url}/scim/v2`, SCIM_KEY: node.adminKey };
    const results = JSON.parse(await pythonIn(venv, ['-W', 'ignore', CHECK], env));
    const skipped = {
      status: 'SKIPPED',
      title: 'search_with_attributes',
      reason: expect.stringContaining('several resource types'),
    };
    expect(results.filter(({ status }) => status !== 'SUCCESS')).toEqual([skipped, skipped]);
    expect(results.length).toBeGreaterThan(100);
  } finally {
    await node.stop();
  }
}, 300_000);
