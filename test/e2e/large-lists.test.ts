import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { describeLargeLists } from '../support/lists-suite.js';

describeLargeLists(async () => {
  const folder = await mkdtemp(join(tmpdir(), 'sayso-lists-'));
  return {
    env: { SAYSO_DATA_DIR: folder },
    execute: (statements) => new Sqlite(join(folder, 'sayso.db')).exec(statements).close(),
    remove: () => rm(folder, { recursive: true }),
  };
});
