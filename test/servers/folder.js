import { spawn, spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { requireProgram, runProgram } from './programs.js';
import { retry } from './retry.js';

// A server's folder holds its data, its logs and a record of each of its processes,
// so the path is all that another process needs in order to end it.

const REAPER = fileURLToPath(new URL('reaper.js', import.meta.url));
const RECORD_SUFFIX = '.process.json';
const EXIT_TIMEOUT_MS = 30_000;

/** The reaper of each folder that this process owns. */
const reapers = new Map();

/**
 * Runs `launch` on a new temporary folder, which is discarded if it fails, and at the latest when
 * this process ends.
 * @template Server
 * @param {string} kind
 * @param {(folder: string) => Promise<Server>} launch
 * @returns {Promise<Server & { folder: string, stop(): Promise<void> }>}
 */
export async function launchInFolder(kind, launch) {
  const folder = await mkdtemp(join(tmpdir(), `sayso-${kind}-`));
  const reaper = spawn(process.execPath, [REAPER, folder], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  reaper.unref();
  reapers.set(folder, reaper);
  try {
    return { ...(await launch(folder)), folder, stop: () => discardFolder(folder) };
  } catch (error) {
    await discardFolder(folder);
    throw error;
  }
}

/** Lets a folder and its processes outlive this process. */
export function disownFolder(folder) {
  reapers.get(folder)?.kill('SIGKILL');
  reapers.delete(folder);
}

/** Notes a process whose command line names `folder`, and the signal that ends it at once. */
export function recordProcess(folder, name, { pid, killSignal }) {
  writeFileSync(join(folder, name + RECORD_SUFFIX), JSON.stringify({ pid, killSignal }));
}

/** Runs a program that writes into `folder`, recorded so that it cannot refill a discarded one. */
export function runInFolder(folder, program, args, options) {
  const onSpawn = (pid) =>
    recordProcess(folder, `${basename(program)}-${pid}`, { pid, killSignal: 'SIGTERM' });
  return runProgram(program, args, { ...options, cwd: folder, onSpawn });
}

/** The recorded processes of a folder that still run. */
export function liveProcesses(folder) {
  if (!existsSync(folder)) return [];
  return (
    readdirSync(folder)
      .filter((file) => file.endsWith(RECORD_SUFFIX))
      .map((file) => JSON.parse(readFileSync(join(folder, file), 'utf8')))
      // Pids are reused, but only our own server has this folder on its command line.
      .filter(({ pid }) => commandLineOf(pid).includes(folder))
  );
}

/** Ends a folder's processes and removes it. Safe to repeat. */
export async function discardFolder(folder) {
  for (const { pid, killSignal } of liveProcesses(folder)) {
    signalIfAlive(pid, killSignal);
    // A paused process acts on no catchable signal until it continues.
    signalIfAlive(pid, 'SIGCONT');
  }
  const expectAllEnded = () => {
    const [survivor] = liveProcesses(folder);
    if (survivor) throw new Error(`Process ${survivor.pid} of ${folder} did not end.`);
  };
  await retry(expectAllEnded, { timeoutMs: EXIT_TIMEOUT_MS });
  await rm(folder, { recursive: true, force: true, maxRetries: 5 });
  disownFolder(folder);
}

function commandLineOf(pid) {
  return spawnSync(requireProgram('ps'), ['-ww', '-o', 'args=', '-p', String(pid)]).stdout.toString();
}

function signalIfAlive(pid, signal) {
  try {
    process.kill(pid, signal);
  } catch (error) {
    if (error.code !== 'ESRCH') throw error;
  }
}
