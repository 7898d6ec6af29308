import { afterAll, beforeAll, describe } from '@jest/globals';
import { testBudgets } from '../support/budgets-suite.js';
import { startNode } from '../support/node.js';

const nodes = [];
beforeAll(async () => {
  nodes.push(await startNode());
  nodes.unshift(await startNode({ env: { SAYSO_DATA_DIR: nodes[0].dataDir } }));
});
afterAll(async () => {
  for (const node of nodes) await node.stop();
});

describe('two nodes on one SQLite file', () => testBudgets(() => nodes));
