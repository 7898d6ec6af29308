import { createHash } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { cacheFolder } from '../servers/cache-folder.js';
import { runProgram } from '../servers/programs.js';

/** Gives a function that runs a Python with these requirements, which are installed once for all checkouts. */
export async function pythonWith(requirements) {
  const venv = cacheFolder(
    `python-${createHash('sha256').update(readFileSync(requirements)).digest('hex').slice(0, 12)}`,
  );
  const PATH = join(venv, 'bin') + delimiter + process.env.PATH;
  const python = (args, { env, cwd } = {}) =>
    runProgram('env', ['python', ...args], { cwd, env: { ...process.env, PATH, ...env } });
  // Filled in place, since its scripts name its path.
  if (!existsSync(join(venv, 'complete'))) {
    await runProgram('python3', ['-m', 'venv', '--clear', venv]);
    await python(['-m', 'pip', 'install', '--no-compile', '--requirement', requirements]);
    writeFileSync(join(venv, 'complete'), '');
  }
  return python;
}
