/** What `nest start` runs: a node with the settings of its environment. */
import { runNode } from './run.js';

await runNode({});
