import { createHash } from 'node:crypto';
import { readdir, readFile } from 'node:fs/promises';
import { extname, join, posix, sep } from 'node:path';
import { fileURLToPath } from 'node:url';

export interface Asset {
  readonly mediaType: string;
  readonly etag: string;
  readonly text: string;
}

const FOLDERS = ['public', 'dist'].map((name) =>
  fileURLToPath(new URL(`../../../console/${name}`, import.meta.url)),
);

const LIBRARIES = ['eventsource-parser', 'preact', 'preact/hooks', 'preact/jsx-runtime'];
const LIBRARY_IMPORT = new RegExp(String.raw`\bfrom\s*["'](${LIBRARIES.join('|')})["']`, 'g');

const MEDIA_TYPES = new Map([
  ['.html', 'text/html; charset=utf-8'],
  ['.css', 'text/css; charset=utf-8'],
  ['.js', 'text/javascript; charset=utf-8'],
  ['.svg', 'image/svg+xml'],
]);

const pathOf = (library: string): string => `lib/${library}.js`;

/** All that the console is made of, by its path below /console. No request ever names a file on disk. */
export async function readAssets(): Promise<Map<string, Asset>> {
  const files = new Map(
    LIBRARIES.map((library) => [pathOf(library), fileURLToPath(import.meta.resolve(library))]),
  );
  for (const folder of FOLDERS) {
    for (const name of await readdir(folder, { recursive: true })) {
      files.set(name.replaceAll(sep, '/'), join(folder, name));
    }
  }

  const assets = new Map<string, Asset>();
  for (const [path, file] of files) {
    const mediaType = MEDIA_TYPES.get(extname(path));
    if (mediaType === undefined) continue;
    const text = linkLibraries(path, await readFile(file, 'utf8'));
    assets.set(path, { mediaType, text, etag: `"${createHash('sha256').update(text).digest('base64url')}"` });
  }
  return assets;
}

/** A browser finds a package by name only through an import map, and that would be an inline script. */
function linkLibraries(path: string, text: string): string {
  return text.replace(
    LIBRARY_IMPORT,
    (_, library: string) => `from './${posix.relative(posix.dirname(path), pathOf(library))}'`,
  );
}
