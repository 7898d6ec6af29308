// Finishes what tsc has built. Jest cannot require() an ES module, the testing kit needs the engine,
// and the package must not depend on the rest of this repository.
import { readFile, writeFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const SERVICE = '../embedded/dist/service.js';

/** Each file's source, and its format. */
const BUNDLES = {
  'dist/cjs/vendor/jose.js': ['dist/esm/vendor/jose.js', 'cjs'],
  'dist/cjs/vendor/openid-client.js': ['dist/esm/vendor/openid-client.js', 'cjs'],
  'dist/cjs/testing/service.js': [SERVICE, 'cjs'],
};
for (const name of ['api', 'api-values', 'eventsource-parser']) {
  for (const format of ['esm', 'cjs'])
    BUNDLES[`dist/${format}/vendor/${name}.js`] = [`src/vendor/${name}.ts`, format];
}

/** Zod's translations are half of its size, and its English comes by another way. */
const withoutLocales = {
  name: 'without-locales',
  setup: ({ onLoad }) => onLoad({ filter: /zod.v4.locales.index\.js$/ }, () => ({ contents: 'export {};' })),
};

const files = {
  'dist/esm/testing/service.js': "export { createService } from '../../cjs/testing/service.js';\n",
};
const packages = new Set();
for (const [file, [source, format]] of Object.entries(BUNDLES)) {
  const { outputFiles, metafile } = await build({
    ...{
      entryPoints: [here(source)],
      absWorkingDir: here('../..'),
      format,
      platform: 'node',
      target: 'node20',
    },
    ...{ bundle: true, write: false, metafile: true, external: ['ioredis'], plugins: [withoutLocales] },
  });
  files[file] = outputFiles[0].text;
  for (const input of Object.keys(metafile.inputs))
    packages.add(/.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0]);
}
packages.delete(undefined);

async function licenceOf(folder) {
  const texts = ['LICENSE', 'LICENSE.md'].map((name) => readFile(here(`../../${folder}/${name}`), 'utf8'));
  return `${folder.replace(/.*node_modules\//, '')}\n\n${await Promise.any(texts)}`;
}
files['dist/THIRD-PARTY-LICENSES'] = (await Promise.all([...packages].sort().map(licenceOf))).join('\n\n');

// Only if it differs, since test suites build while others run from these files.
for (const [file, text] of Object.entries(files)) {
  if (text !== (await readFile(here(file), 'utf8').catch(() => undefined))) await writeFile(here(file), text);
}
