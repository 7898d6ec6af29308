import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe } from '@jest/globals';
import { MemoryStore } from '#store/memory';
import { compareFiltersWithChecks } from '../../../test/support/filter-suite.js';
import { sqliteTable } from '../../../test/support/filter-on-sqlite.js';
import { NOW } from '../../../test/support/relations-scenario.js';

describe('on SQLite, Sayso', () => {
  async function emptyPlace() {
    const dataDir = await mkdtemp(join(tmpdir(), 'sayso-filters-'));
    return { location: { dataDir }, remove: () => rm(dataDir, { recursive: true }) };
  }
  compareFiltersWithChecks(emptyPlace, sqliteTable, 30);
});

describe('in memory, Sayso', () => {
  const emptyPlace = async () => ({ location: new MemoryStore({ now: () => NOW }), remove: async () => {} });
  compareFiltersWithChecks(emptyPlace, sqliteTable, 30, 100);
});
