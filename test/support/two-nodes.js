import { afterAll, beforeAll } from '@jest/globals';
import { createDatabase } from '../servers/index.js';
import { apiOf } from './api.js';
import { startNode } from './node.js';

/**
 * Two nodes on a new PostgreSQL database that holds the policy, for the tests of a file.
 * @returns {(Awaited<ReturnType<typeof startNode>> & { databaseUrl: string })[]} Filled before the first test.
 */
export function useTwoNodes(settings = {}) {
  const nodes = [];
  let database;
  beforeAll(async () => {
    database = await createDatabase();
    const env = { SAYSO_DATABASE_URL: database.url, ...settings };
    const started = await Promise.all([startNode({ env }), startNode({ env })]);
    nodes.push(...started.map((node) => ({ ...node, databaseUrl: database.url })));
    await apiOf(nodes[0]).applyPolicy();
  });
  afterAll(async () => {
    await Promise.all(nodes.map((node) => node.release()));
    await database?.drop();
  });
  return nodes;
}
