import { describe, expect, it } from '@jest/globals';
import { Story } from '../faults/story.js';
import { verify } from '../faults/verify.js';

const [YES, NO] = ['granted', 'originator_not_entitled'];

/** A grant, acknowledged at time 2 as revision 5, and its revocation, in flight from 10 to 20, as revision 8. */
function kindsFoundIn(
  checks,
  log: [string, number[]][] = [
    ['s/0/0', [5]],
    ['s/1/0', [8]],
  ],
) {
  const script = {
    writes: [[{}], [{}]],
    questions: [],
    answers: [
      [YES, YES],
      [NO, NO],
    ],
  };
  const story = new Story('s', script, { channel: 'http', timed: false });
  story.writes.push({ sentAt: 1, acknowledgedAt: 2 }, { sentAt: 10, acknowledgedAt: 20 });
  story.checks.push(...checks);
  return Object.entries(verify([story], new Map(log))).flatMap(([kind, found]) => found.map(() => kind));
}

describe("the history checker's verdict", () => {
  it('accepts either answer while a write is in flight', () => {
    const before = { start: 19, end: 30, revision: 7, reasons: [YES, YES] };
    expect(kindsFoundIn([before, { start: 5, end: 11, revision: 8, reasons: [NO, NO] }])).toEqual([]);
  });

  it.each([
    ['staleAllows', { start: 21, end: 22, revision: 7, reasons: [YES] }],
    ['staleDenials', { start: 3, end: 9, revision: 5, reasons: [NO] }],
    ['wrongForRevision', { start: 12, end: 13, revision: 7, reasons: [YES, NO] }],
    ['wrongForRevision', { start: 12, end: 13, revision: 8, reasons: [YES] }],
  ])('finds %s in %j', (kind, check) => {
    expect(kindsFoundIn([check])).toEqual([kind]);
  });

  it.each([
    ['lostEvents', []],
    ['misapplied', [8, 9]],
    ['misapplied', [4]],
  ])('finds %s when the revocation is in the log at %j', (kind, revisions) => {
    expect(
      kindsFoundIn(
        [],
        [
          ['s/0/0', [5]],
          ['s/1/0', revisions],
        ],
      ),
    ).toEqual([kind]);
  });
});
