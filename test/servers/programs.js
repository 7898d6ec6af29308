import { spawn } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { basename, delimiter, isAbsolute, join } from 'node:path';

export const INSTALL_HINT = 'Run `npm run servers -- install`.';

const DEBIAN_POSTGRES = '/usr/lib/postgresql';

/** Debian keeps PostgreSQL's server programs off PATH, in a folder for each major version. */
function debianPostgresFolders() {
  if (!existsSync(DEBIAN_POSTGRES)) return [];
  return readdirSync(DEBIAN_POSTGRES)
    .sort((a, b) => Number(b) - Number(a))
    .map((version) => join(DEBIAN_POSTGRES, version, 'bin'));
}

/** The path of an installed program, or undefined. */
export function findProgram(name) {
  if (isAbsolute(name)) return existsSync(name) ? name : undefined;
  return [...debianPostgresFolders(), ...(process.env.PATH ?? '').split(delimiter)]
    .map((folder) => join(folder, name))
    .find((path) => existsSync(path));
}

/** The path of a program that must be installed. */
export function requireProgram(name) {
  const path = findProgram(name);
  if (!path) throw new Error(`${name} is not installed. ${INSTALL_HINT}`);
  return path;
}

/** Runs a program to its end and resolves with all it printed; a failure rejects with that text. */
export function runProgram(name, args, { input, onSpawn, ...options } = {}) {
  return new Promise((resolve, reject) => {
    const child = spawn(requireProgram(name), args, options);
    if (child.pid) onSpawn?.(child.pid);
    let output = '';
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding('utf8').on('data', (text) => (output += text));
    }
    // A program that ends before reading its input is judged by its exit code.
    child.stdin.on('error', () => {}).end(input);
    child.on('error', reject).on('close', (code, signal) => {
      if (code === 0) resolve(output);
      else reject(new Error(`${basename(name)} ended with ${signal ?? `code ${code}`}:\n${output}`));
    });
  });
}
