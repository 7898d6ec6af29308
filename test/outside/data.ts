import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const DEFAULT_FOLDER = fileURLToPath(new URL('../../../shared/data', import.meta.url));

/** Other people's data is read in place, and is no part of this repository. */
export function outsideData(folder: string, file: string) {
  const path = join(process.env.SAYSO_OUTSIDE_DATA ?? DEFAULT_FOLDER, folder, file);
  try {
    return readFileSync(path, 'utf8');
  } catch (cause) {
    throw new Error(`Cannot read ${path}. Set SAYSO_OUTSIDE_DATA to the folder that holds ${folder}/.`, {
      cause,
    });
  }
}
