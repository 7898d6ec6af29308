import childProcess from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { cleanEnvironment, launchNode, startProcess } from './node-process.js';

export * from './node-process.js';

const HOST = fileURLToPath(new URL('node-host.js', import.meta.url));
const RELEASE_WITHIN_MS = 2000;
/** Each node leaves some timers and listeners behind in its process. */
const NODES_PER_HOST = 20;

// Jest loads this file anew for each test file, and only Node.js's own modules last from one to the next.
const idle = (childProcess[Symbol.for('sayso.idleHosts')] ??= []);

/**
 * Takes the options of `startProcess`. Most of a start goes on loading modules, so under Jest a node that needs only
 * settings runs in a process that an earlier node has stopped in. `kill` ends the process.
 */
export async function startNode({ env = {}, ...flags } = {}) {
  const isPlain =
    Object.values(flags).flat().length === 0 && Object.keys(env).every((name) => name.startsWith('SAYSO_'));
  if (!isPlain || !process.env.JEST_WORKER_ID) {
    const node = await startProcess({ env, ...flags });
    return { ...node, release: node.kill };
  }

  const { host, uses } = idle.pop() ?? {
    host: childProcess.spawn(process.execPath, [HOST], { env: cleanEnvironment() }),
    uses: 0,
  };
  const handles = [host, ...host.stdio];
  for (const handle of handles) handle.ref();
  const node = await launchNode(env, (settings) => {
    host.stdin.write(`${JSON.stringify(settings)}\n`);
    return host;
  });

  async function stop(patience) {
    if (host.killed || host.exitCode !== null || uses === NODES_PER_HOST)
      return patience ? node.kill() : node.stop();
    host.stdin.write('\n');
    const stopped = node.logs('stopped').then(
      () => true,
      () => false,
    );
    const overdue = patience ? [sleep(patience, false, { ref: false })] : [];
    if (!(await Promise.race([stopped, ...overdue]))) return node.kill();
    await node.detach();
    // It ends when its input does, with this process.
    for (const handle of handles) handle.unref();
    idle.push({ host, uses: uses + 1 });
    return 0;
  }

  let ended;
  return {
    ...node,
    stop: () => (ended ??= stop()),
    /** For a node whose last moments do not matter. */
    release: () => (ended ??= stop(RELEASE_WITHIN_MS)),
    kill: () => (host.killed || !ended ? (ended = node.kill()) : ended),
  };
}
