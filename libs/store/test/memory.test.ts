import { describe } from '@jest/globals';
import { SYSTEM_CLOCK } from '#engine';
import { MemoryStore } from '#store/memory';
import { describeErasure } from '../../../test/support/erasure-suite.js';
import { describeHistory } from '../../../test/support/history-suite.js';
import { describeReviews } from '../../../test/support/review-suite.js';
import { compareQuestionsWithModel } from '../../../test/support/questions-suite.js';
import { compareRelationsWithModel } from '../../../test/support/relations-suite.js';
import { describeStream } from '../../../test/support/stream-suite.js';
import { describeLapsing, describeTasks } from '../../../test/support/tasks-suite.js';
import { describeStoreContract } from './contract.js';

const emptyPlace = async () => ({ location: new MemoryStore(SYSTEM_CLOCK), remove: async () => undefined });

describe('the store in memory', () => {
  describeStoreContract(emptyPlace);
  compareQuestionsWithModel(emptyPlace, 15);
  compareRelationsWithModel(emptyPlace, 50, 200);
  describeTasks(emptyPlace);
  describeStream(emptyPlace);
  describeHistory(emptyPlace, 8);
  describeErasure(emptyPlace);
  describeReviews(emptyPlace, 25);
  describeLapsing();
});
