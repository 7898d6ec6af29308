import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const DEFAULT_FOLDER = fileURLToPath(new URL('../../../shared/data', import.meta.url));

export const outsideData = (folder: string, file: string) =>
  reading(folder, file, (path) => readFileSync(path, 'utf8'));

/** The paths of all that is in the folder, however deep. */
export const outsideFiles = (folder: string) =>
  reading(folder, '', (path) =>
    readdirSync(path, { recursive: true, encoding: 'utf8' }).map((name) => join(path, name)),
  );

/** Other people's data is read in place, and is no part of this repository. */
function reading<Result>(folder: string, file: string, read: (path: string) => Result) {
  const path = join(process.env.SAYSO_OUTSIDE_DATA ?? DEFAULT_FOLDER, folder, file);
  try {
    return read(path);
  } catch (cause) {
    throw new Error(`Cannot read ${path}. Set SAYSO_OUTSIDE_DATA to the folder that holds ${folder}/.`, {
      cause,
    });
  }
}
