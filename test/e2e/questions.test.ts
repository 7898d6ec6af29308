import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe } from '@jest/globals';
import { compareQuestionsWithModel } from '../support/questions-suite.js';

describe('on SQLite, Sayso', () => {
  compareQuestionsWithModel(async () => {
    const dataDir = await mkdtemp(join(tmpdir(), 'sayso-questions-'));
    return { location: { dataDir }, remove: () => rm(dataDir, { recursive: true }) };
  }, 25);
});
