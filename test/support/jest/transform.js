import { createHash } from 'node:crypto';
import { transformSync, version } from 'esbuild';

const OPTIONS = {
  loader: 'ts',
  target: 'es2023',
  sourcemap: 'inline',
  sourcesContent: false,
  tsconfigRaw: { compilerOptions: { experimentalDecorators: true, useDefineForClassFields: true } },
};

/** Strips the types. */
export default {
  process: (source, sourcefile) => transformSync(source, { ...OPTIONS, sourcefile }),
  getCacheKey: (source, path) =>
    createHash('sha1')
      .update(JSON.stringify([version, OPTIONS, path, source]))
      .digest('hex'),
};
