import { afterAll, beforeAll, describe } from '@jest/globals';
import { createDatabase } from '../servers/index.js';
import { apiOf } from '../support/api.js';
import { startNode } from '../support/node.js';
import { testSyncRoutes } from '../support/sync-suite.js';

let database, node;

beforeAll(async () => {
  database = await createDatabase();
  node = await startNode({ env: { SAYSO_DATABASE_URL: database.url } });
  await apiOf(node).applyPolicy();
});
afterAll(async () => {
  await node.stop();
  await database.drop();
});

describe('on PostgreSQL, the service', () => testSyncRoutes(() => apiOf(node)));
