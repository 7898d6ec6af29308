import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe } from '@jest/globals';
import Sqlite from 'better-sqlite3';
import { describeSqlContract } from './sql-contract.js';

describe('the store on SQLite', () => {
  describeSqlContract(async () => {
    const dataDir = await mkdtemp(join(tmpdir(), 'sayso-store-'));
    return {
      location: { dataDir },
      execute: async (statement) => void new Sqlite(join(dataDir, 'sayso.db')).exec(statement).close(),
      remove: () => rm(dataDir, { recursive: true }),
    };
  });
});
