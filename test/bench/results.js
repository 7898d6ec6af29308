import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

/** A quick run has a folder of its own, so that it never replaces real figures. */
export function resultsFolder({ quick }) {
  return fileURLToPath(new URL(quick ? 'results/quick' : 'results', import.meta.url));
}

export async function saveResult(options, section, result) {
  await mkdir(resultsFolder(options), { recursive: true });
  await writeFile(join(resultsFolder(options), `${section}.json`), JSON.stringify(result));
}

export async function loadResult(options, section) {
  return JSON.parse(await readFile(join(resultsFolder(options), `${section}.json`), 'utf8'));
}
