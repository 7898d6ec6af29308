// Runs one node after another: a line of input gives the settings of the next, and an empty line stops it.
import { createInterface } from 'node:readline';
import { start } from '../../apps/server/dist/index.js';

let node;
process.once('SIGTERM', () => node.stop().then(() => process.exit()));

for await (const line of createInterface(process.stdin)) {
  if (line) node = await start({}, JSON.parse(line));
  else await node.stop();
}
process.exit();
