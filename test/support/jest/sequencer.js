import Sequencer from '@jest/test-sequencer';

/** Jest goes by a file's size until it has timed a run, and these files are small for how long they take. */
const LONGEST = [
  'test/cluster/history.test.ts',
  'test/cluster/questions.test.ts',
  'test/cluster/confused-deputy.test.ts',
  'test/cluster/docs.test.ts',
  'test/cluster/model.test.ts',
  'test/cluster/large-lists.test.ts',
  'libs/store/test/sqlite.test.ts',
  'libs/store/test/memory.test.ts',
  'libs/store/test/large.test.ts',
  'test/e2e/questions.test.ts',
  'test/e2e/model.test.ts',
];

const isLong = ({ path }) => LONGEST.some((file) => path.endsWith(file));

/** Starts the longest files first, so that no worker is left to finish alone. */
export default class LongestFirst extends Sequencer {
  sort(tests) {
    return super.sort(tests).sort((one, other) => isLong(other) - isLong(one));
  }
}
