import { randomUUID } from 'node:crypto';
import { link, mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf } from '#api';
import { newSecret } from '#engine';
import { labelOf, type Settings } from '#settings';

/** The key that opens this node before any other exists: the setting, else the one kept in the data folder. */
export async function adminKeyOf({ adminKey, dataDir }: Settings): Promise<string> {
  if (adminKey !== undefined) return adminKey;
  const file = join(dataDir, 'admin.key');
  try {
    const secret = (await readFile(file, 'utf8').catch(() => generate(dataDir, file))).trim();
    if (secret === '') throw new Error(`${file} is empty; delete it to get a new key`);
    return secret;
  } catch (cause) {
    throw new Error(`${labelOf('dataDir')} cannot hold the admin key: ${messageOf(cause)}`, { cause });
  }
}

async function generate(dataDir: string, file: string): Promise<string> {
  await mkdir(dataDir, { recursive: true, mode: 0o700 });
  const draft = `${file}.${randomUUID()}`;
  await writeFile(draft, `${newSecret()}\n`, { mode: 0o600, flush: true });
  // A link appears whole and never replaces a file, so processes that start together end up with one key.
  await link(draft, file).catch((error: unknown) => {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
  });
  await rm(draft);
  return readFile(file, 'utf8');
}
