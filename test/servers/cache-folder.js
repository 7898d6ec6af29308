import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';

/** Where a server that Maven fetched is kept, for every checkout of this user. */
export function cacheFolder(name) {
  return join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'sayso', name);
}

/** Has `fill` write a cache folder, which appears whole or not at all. */
export async function fillCacheFolder(folder, fill) {
  await mkdir(dirname(folder), { recursive: true });
  const partial = await mkdtemp(`${folder}-partial-`);
  try {
    await fill(partial);
    await rename(partial, folder);
  } catch (error) {
    // Another install may have finished first.
    if (!existsSync(folder)) throw error;
  } finally {
    await rm(partial, { recursive: true, force: true });
  }
}
