import { describe, expect, it } from '@jest/globals';
import { switchedOff } from '../faults/switched-off/index.js';
import { newAdmin, testBudgets } from '../support/budgets-suite.js';
import { startNode } from '../support/node.js';
import { useTwoNodes } from '../support/two-nodes.js';

const nodes = useTwoNodes();

describe('two nodes on PostgreSQL', () => {
  testBudgets(() => nodes);

  it("would overspend without the account's lock", async () => {
    const env = { SAYSO_DATABASE_URL: nodes[0].databaseUrl };
    const careless = await Promise.all(
      nodes.map(() => startNode({ env, nodeArgs: switchedOff('budget-lock') })),
    );
    const allowed = [];
    for (let round = 0; round < 20 && !allowed.some((count) => count > 5); round++)
      allowed.push(await (await newAdmin(careless)).race(40));
    await Promise.all(careless.map((node) => node.kill()));
    expect(Math.max(...allowed)).toBeGreaterThan(5);
  });
});
