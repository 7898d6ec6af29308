// The first step of `npm run generate`, since the client is built from what it writes.
import { writeFile } from 'node:fs/promises';
import { WIRE_FILE, wireTypes } from '../../libs/client/wire.mjs';

await writeFile(WIRE_FILE, await wireTypes());
