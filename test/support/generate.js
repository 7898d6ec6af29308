// `npm run generate`: writes the files that are derived from the proto, the routes, the file formats and the client's types.
import { writeFile } from 'node:fs/promises';
import { apiOf } from './api.js';
import { apiReport, REPORT_FILE } from '../compatibility/api-report.js';
import { buildDescriptors, DESCRIPTORS_FILE } from './buf.js';
import { EDITOR_SCHEMAS } from './editor-schemas.js';
import { startNode } from './node.js';
import { GENERATED_PAGES, regenerate } from './reference.js';

await writeFile(DESCRIPTORS_FILE, await buildDescriptors());

for (const [name, schema] of Object.entries(EDITOR_SCHEMAS)) {
  await writeFile(new URL(`../../schemas/${name}`, import.meta.url), `${JSON.stringify(schema, null, 2)}\n`);
}

await writeFile(REPORT_FILE, await apiReport());

const node = await startNode();
const document = await apiOf(node).ok('GET /openapi.json');
await node.stop();
await writeFile(
  new URL('../../docs/openapi.json', import.meta.url),
  `${JSON.stringify(document, null, 2)}\n`,
);

for (const page of GENERATED_PAGES) await writeFile(page, await regenerate(page));
