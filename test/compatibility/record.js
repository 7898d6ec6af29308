// `npm run release:record`: makes the present proto and OpenAPI document those that later changes must not break.
import { readFile, writeFile } from 'node:fs/promises';
import { gzipSync } from 'node:zlib';
import { buf } from '../support/buf.js';

const here = (path) => new URL(path, import.meta.url);

await writeFile(here('released/proto.binpb'), await buf(['build', '--exclude-source-info', '-o', '-']));
await writeFile(here('released/openapi.json.gz'), gzipSync(await readFile(here('../../docs/openapi.json'))));
