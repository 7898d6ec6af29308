import { describe } from '@jest/globals';
import { createDatabase } from '../servers/index.js';
import { compareQuestionsWithModel } from '../support/questions-suite.js';

describe('on PostgreSQL, Sayso', () => {
  compareQuestionsWithModel(async () => {
    const { url, drop } = await createDatabase();
    return { location: { databaseUrl: url }, remove: drop };
  }, 15);
});
