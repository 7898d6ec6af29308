/** Where a path really leads, on the file system that the proxy sees. */
import { lstat, readdir, realpath } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';

const isAbsent = (error: unknown): boolean =>
  ['ENOENT', 'ENOTDIR'].includes((error as NodeJS.ErrnoException).code ?? '');

/**
 * The path in its one spelling, under the folder's own name. Undefined if a symbolic link takes it out of the folder,
 * or if that cannot be told.
 */
export async function pathWithin(folder: string, path: string): Promise<string | undefined> {
  try {
    const [root, real] = await Promise.all([resolved(folder), resolved(path)]);
    return `${real}/`.startsWith(`${root}/`) ? folder + real.slice(root.length) : undefined;
  } catch {
    return undefined;
  }
}

/** As `realpath`, but the last parts need not exist yet. */
async function resolved(path: string): Promise<string> {
  try {
    return await realpath(path);
  } catch (error) {
    if (!isAbsent(error)) throw error;
  }
  const [parent, name] = [await resolved(dirname(path)), basename(path)];
  const siblings = await readdir(parent).catch((error: unknown) => {
    if (isAbsent(error)) return [];
    throw error;
  });
  // Writing through a link to nowhere makes its target. And servers match a name in any of its Unicode forms.
  const twins = siblings.filter((each) => each.normalize() === name.normalize());
  for (const twin of twins) {
    if ((await lstat(join(parent, twin))).isSymbolicLink()) throw new Error('a link that cannot be followed');
  }
  return join(parent, twins[0] ?? name);
}
