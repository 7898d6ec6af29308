import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll } from '@jest/globals';
import { cleanEnvironment, SAYSO_BIN } from '../../../test/support/node.js';

interface Options {
  env?: Record<string, string | undefined>;
  input?: string | Buffer;
  cwd?: string;
}

export function spawnSayso(args: string[], { env, input, cwd }: Options = {}) {
  // Node.js would spend a quarter of each command on optimising the HTTP parser of `fetch`.
  const child = spawn(process.execPath, ['--liftoff-only', SAYSO_BIN, ...args], {
    env: { ...cleanEnvironment(), ...env },
    cwd,
  });
  // A command that fails early leaves its input unread.
  child.stdin.on('error', () => undefined).end(input);
  return child;
}

/** Runs the built CLI to its end. A string is split at its spaces. */
export async function runSayso(command: string | string[], options?: Options) {
  const child = spawnSayso(typeof command === 'string' ? command.split(' ') : command, options);
  const [stdout, stderr, [code]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, 'close'),
  ]);
  return { code, stdout, stderr };
}

export const environmentOf = ({ url, adminKey }) => ({ SAYSO_URL: url, SAYSO_KEY: adminKey });

/** The CLI, connected to a node as its admin. */
export function cliOf(node) {
  return (command: string | string[], options: Options = {}) =>
    runSayso(command, { ...options, env: { ...environmentOf(node), ...options.env } });
}

const folders: string[] = [];
afterAll(() => Promise.all(folders.map((folder) => rm(folder, { recursive: true, force: true }))));

/** Removed after the file's tests. */
export async function scratchFolder() {
  const folder = await mkdtemp(join(tmpdir(), 'sayso-cli-'));
  folders.push(folder);
  return folder;
}
