import { mkdtemp, readdir, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe } from '@jest/globals';
import Sqlite from 'better-sqlite3';
import { describeErasure } from '../../../test/support/erasure-suite.js';
import { describeHistory } from '../../../test/support/history-suite.js';
import { describeReviews } from '../../../test/support/review-suite.js';
import { compareRelationsWithModel } from '../../../test/support/relations-suite.js';
import { describeStream } from '../../../test/support/stream-suite.js';
import { describeTasks } from '../../../test/support/tasks-suite.js';
import { describeSqlContract } from './sql-contract.js';

async function emptyPlace() {
  const dataDir = await mkdtemp(join(tmpdir(), 'sayso-store-'));
  return {
    location: { dataDir },
    execute: async (statement) => void new Sqlite(join(dataDir, 'sayso.db')).exec(statement).close(),
    // Not only its rows: the bytes of its files.
    dump: async () =>
      (
        await Promise.all((await readdir(dataDir)).map((name) => readFile(join(dataDir, name), 'utf8')))
      ).join(),
    remove: () => rm(dataDir, { recursive: true }),
  };
}

describe('the store on SQLite', () => {
  describeSqlContract(emptyPlace);
  compareRelationsWithModel(emptyPlace, 12, 100);
  describeTasks(emptyPlace);
  describeStream(emptyPlace);
  describeHistory(emptyPlace, 3);
  describeErasure(emptyPlace);
  describeReviews(emptyPlace, 5);
});
