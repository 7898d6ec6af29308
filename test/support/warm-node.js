import { spawn } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { afterAll } from '@jest/globals';
import { cleanEnvironment, launchNode } from './node.js';

const HOST = fileURLToPath(new URL('node-host.js', import.meta.url));
const STOP_WITHIN_MS = 2000;

const idle = [];
afterAll(() => idle.splice(0).forEach((host) => host.kill('SIGKILL')));

/**
 * Like `startNode`, but in a process that an earlier test of the file has released, if there is one.
 * Most of a start goes on loading modules. `stop` and `kill` still end the process.
 */
export async function startWarmNode(env = {}) {
  const host = idle.pop() ?? spawn(process.execPath, [HOST], { env: cleanEnvironment() });
  const node = await launchNode(env, (settings) => {
    host.stdin.write(`${JSON.stringify(settings)}\n`);
    return host;
  });

  async function release() {
    if (host.killed) return node.kill();
    host.stdin.write('\n');
    const stopped = node.logs('stopped').then(() => true);
    if (!(await Promise.race([stopped, sleep(STOP_WITHIN_MS, false, { ref: false })]))) return node.kill();
    await node.detach();
    idle.push(host);
  }

  let released;
  return { ...node, release: () => (released ??= release()) };
}
