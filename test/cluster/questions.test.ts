import { describe } from '@jest/globals';
import { runProgram } from '../servers/programs.js';
import { describeConfinedKeys } from '../support/confined-suite.js';
import { describeErasure } from '../support/erasure-suite.js';
import { describeHistory } from '../support/history-suite.js';
import { describeLarge } from '../support/large-suite.js';
import { describeReviews } from '../support/review-suite.js';
import { compareQuestionsWithModel } from '../support/questions-suite.js';
import { compareRelationsWithModel } from '../support/relations-suite.js';
import { useEmptyStores } from '../support/empty-stores.js';
import { describeStream } from '../support/stream-suite.js';
import { describeTasks } from '../support/tasks-suite.js';

const createStore = useEmptyStores();

async function emptyPlace() {
  const { url, drop } = await createStore();
  return { location: { databaseUrl: url }, dump: () => runProgram('pg_dump', [url]), remove: drop };
}

describe('on PostgreSQL, Sayso', () => {
  compareQuestionsWithModel(emptyPlace, 15);
  compareRelationsWithModel(emptyPlace, 8, 300);
  describeLarge(emptyPlace, 2);
  describeTasks(emptyPlace);
  describeConfinedKeys(emptyPlace);
  describeStream(emptyPlace);
  describeHistory(emptyPlace, 3);
  describeErasure(emptyPlace);
  describeReviews(emptyPlace, 4);
});
