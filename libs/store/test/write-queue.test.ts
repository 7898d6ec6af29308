import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe } from '@jest/globals';
import { SYSTEM_CLOCK } from '#engine';
import { MemoryStore } from '#store/memory';
import { describeWriteQueue } from './write-queue-contract.js';

describe('in memory', () => {
  describeWriteQueue(async () => ({
    location: new MemoryStore(SYSTEM_CLOCK),
    remove: async () => undefined,
  }));
});

describe('on SQLite', () => {
  describeWriteQueue(async () => {
    const dataDir = await mkdtemp(join(tmpdir(), 'sayso-queue-'));
    return { location: { dataDir }, remove: () => rm(dataDir, { recursive: true }) };
  });
});
