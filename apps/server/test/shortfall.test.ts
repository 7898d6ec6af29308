import { expect, it } from '@jest/globals';
import { hasOvertaken } from '../src/feed/shortfall.js';

const feedAt = (next: number, id = 'first') => ({
  openDeadLetters: 0,
  topics: [{ topic: 'events', bulk: false, id, partitions: [{ partition: 0, next, lastPlace: 0 }] }],
});

// Kafka is asked before the store has answered, so the store may know more than it did then.
const ends = {
  askedAt: 0,
  before: feedAt(3),
  topics: ['events'],
  layout: { brokers: new Map(), topics: new Map(), doubt: undefined },
  offsets: new Map([['events', [5]]]),
};

it.each([
  ['is short of the end', feedAt(4), ['events'], false],
  ['is at the end', feedAt(5), ['events'], false],
  ['has read past the end', feedAt(6), ['events'], true],
  ['has gone over to a new topic of that name', feedAt(0, 'second'), ['events'], true],
  ['awaits a topic that was not asked about', feedAt(5), ['events', 'more'], true],
])('asks Kafka again or not when the store %s', (_name, feed, awaited, expected) => {
  expect(hasOvertaken(feed, awaited, ends)).toBe(expected);
});
