import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe } from '@jest/globals';
import { SYSTEM_CLOCK } from '#engine';
import { MemoryStore } from '#store/memory';
import { describeLarge } from '../../../test/support/large-suite.js';

describe('the store in memory', () => {
  describeLarge(async () => ({ location: new MemoryStore(SYSTEM_CLOCK), remove: async () => undefined }), 12);
});

describe('the store on SQLite', () => {
  describeLarge(async () => {
    const dataDir = await mkdtemp(join(tmpdir(), 'sayso-store-'));
    return { location: { dataDir }, remove: () => rm(dataDir, { recursive: true }) };
  }, 3);
});
