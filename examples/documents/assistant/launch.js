import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { pythonWith } from '../../../test/support/python.js';

const here = (path) => fileURLToPath(new URL(path, import.meta.url));

/** Gives a function that runs assistant.py once, with these settings and no others, on one request. */
export async function prepareAssistant() {
  const python = await pythonWith(here('requirements.txt'));
  const interpreter = (await python(['-c', 'import sys; print(sys.executable)'])).trim();

  return async (settings, request) => {
    const env = { ...settings, PYTHONPATH: here('../../../sdks/python/src') };
    const running = promisify(execFile)(interpreter, [here('assistant.py')], { env, timeout: 120_000 });
    // On its input, since other users can read a command line. An early end is judged by its exit code.
    running.child.stdin.on('error', () => {}).end(JSON.stringify(request));
    return JSON.parse((await running).stdout);
  };
}
