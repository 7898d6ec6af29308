import { readdir, readFile, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, it } from '@jest/globals';
import { CHECKOUT, folderOutsideCheckout, INSTALL_TIMEOUT_MS, run } from './project.js';

const FLAGS = ['--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext', '--types', 'node'];
const DECORATORS = ['--experimentalDecorators', '--emitDecoratorMetadata'];

it(
  "every TypeScript example in the docs compiles against the client's published types",
  async () => {
    const folder = await folderOutsideCheckout();
    await symlink(join(CHECKOUT, 'node_modules'), join(folder, 'node_modules'));
    const pages = (await readdir(join(CHECKOUT, 'docs'), { recursive: true })).filter((name) =>
      name.endsWith('.md'),
    );
    const files: string[] = [];
    for (const page of ['README.md', ...pages.map((name) => join('docs', name))]) {
      const text = await readFile(join(CHECKOUT, page), 'utf8');
      for (const [index, [, code]] of [...text.matchAll(/^```ts\n(.*?)^```$/gms)].entries()) {
        files.push(`${page.replaceAll('/', '-')}.${index + 1}.mts`);
        await writeFile(join(folder, files.at(-1)!), code!);
      }
    }
    expect(files.length).toBeGreaterThan(0);
    const tsc = join(CHECKOUT, 'node_modules/typescript/bin/tsc');
    expect(await run(folder, [process.execPath, tsc, ...FLAGS, ...DECORATORS, ...files])).toBe('');
  },
  INSTALL_TIMEOUT_MS,
);
