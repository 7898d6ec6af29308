import { spawn } from 'node:child_process';
import { EventEmitter } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';

export const SAYSO_BIN = fileURLToPath(new URL('../../apps/cli/dist/main.js', import.meta.url));
export const ADMIN_KEY = 'admin-key-for-tests';

const running = new Set();
process.on('exit', () => running.forEach((child) => child.kill('SIGKILL')));

/** This process's environment without any Sayso setting that the developer may have exported. */
export function cleanEnvironment() {
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('SAYSO_')));
}

/**
 * Runs the built `sayso serve` on free loopback ports, and resolves once it listens.
 * It gets a data folder of its own, removed when it ends, unless `env` names one.
 * @param {object} [options]
 * @param {Record<string, string | undefined>} [options.env] Settings, by their variable's name.
 * @param {string[]} [options.args] Flags for `serve`.
 * @param {string[]} [options.nodeArgs] Flags for Node.js.
 * @param {string} [options.checkout] Another checkout, whose build is run.
 */
export function startProcess({ env = {}, args = [], nodeArgs = [], checkout } = {}) {
  const program = checkout ? join(checkout, 'apps/cli/dist/main.js') : SAYSO_BIN;
  return launchNode(env, (settings) =>
    spawn(process.execPath, [...nodeArgs, program, 'serve', ...args], {
      env: { ...cleanEnvironment(), ...settings },
      stdio: ['ignore', 'pipe', 'pipe'],
    }),
  );
}

/** Completes the settings, and follows the child process that `launch` gives them to. */
export async function launchNode(env, launch) {
  const dataDir = env.SAYSO_DATA_DIR ?? (await mkdtemp(join(tmpdir(), 'sayso-node-')));
  const settings = { SAYSO_HTTP_PORT: '0', SAYSO_GRPC_PORT: '0', SAYSO_ADMIN_KEY: ADMIN_KEY, ...env };
  // A worker process takes half a second to start, and gets no connection from most tests.
  if (process.env.JEST_WORKER_ID && !('SAYSO_CORES' in env)) settings.SAYSO_CORES = '1';
  const child = launch({ ...settings, SAYSO_DATA_DIR: dataDir });
  running.add(child);
  let stderr = '';
  child.stderr.on('data', (chunk) => (stderr += chunk));
  const log = [];
  const entries = new EventEmitter();
  const lines = createInterface(child.stdout).on('line', (line) => {
    log.push(JSON.parse(line));
    entries.emit(log.at(-1).msg, log.at(-1));
  });

  async function detach() {
    lines.close();
    child.stderr.removeAllListeners('data');
    child.removeAllListeners('close');
    running.delete(child);
    if (!env.SAYSO_DATA_DIR) await rm(dataDir, { recursive: true, force: true });
  }
  const exited = new Promise((resolve) => {
    child.once('close', (code, signal) => resolve(detach().then(() => code ?? signal)));
  });
  const logs = (message) =>
    new Promise((resolve, reject) => {
      entries.once(message, resolve);
      exited.then((status) => reject(new Error(`sayso serve ended with ${status}: ${stderr}`)));
    });

  const { url, grpcAddress } = await logs('listening');
  const signal = (name) => void child.kill(name);
  const end = (name) => {
    signal(name);
    signal('SIGCONT');
    return exited;
  };

  return {
    url,
    grpcAddress,
    dataDir,
    adminKey: settings.SAYSO_ADMIN_KEY,
    pid: child.pid,
    /** Its log so far, one object a line. */
    log,
    /** Resolves with the next entry that has this message. */
    logs,
    stderr: () => stderr,
    /** Stops following the process, and removes the data folder. */
    detach,
    /** Each resolves with the exit code, or the name of the signal that ended it. */
    exited,
    stop: () => end('SIGTERM'),
    kill: () => end('SIGKILL'),
    pause: () => signal('SIGSTOP'),
    resume: () => signal('SIGCONT'),
  };
}
