import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { parseBody } from '../src/transport/http/json.js';

const parse = async (text: string) => parseBody(Buffer.from(text), 'key');
const PIECE = 128 * 1024;

/** JSON text whose strings and blanks are so long, here and there, that it has to be cut at several levels. */
const { value: largeJson } = fc.letrec((tie) => {
  const blank = fc.oneof(
    { weight: 30, arbitrary: fc.constantFrom('', ' \n') },
    fc.constant(' '.repeat(PIECE)),
  );
  const padded = (inner) => fc.tuple(blank, inner, blank).map((parts) => parts.join(''));
  const key = padded(fc.constantFrom('"a"', '"__proto__"', '"1"', '"b:,\\"}"'));
  const entry = fc.tuple(key, tie('value')).map((parts) => parts.join(':'));
  const list = (item) =>
    fc.tuple(fc.array(item, { maxLength: 4 }), blank).map(([items, end]) => items.join() + end);
  const text = fc.tuple(fc.constantFrom('x', '\\\\', '\\",[', 'é'), fc.constantFrom(1, PIECE / 3, PIECE));
  return {
    value: padded(
      fc.oneof(
        { maxDepth: 3 },
        fc.oneof(
          fc.constantFrom('0', 'null', '-1.5e3'),
          text.map(([unit, count]) => `"${unit.repeat(count)}"`),
        ),
        list(tie('value')).map((inner) => `[${inner}]`),
        list(entry).map((inner) => `{${inner}}`),
      ),
    ),
  };
});

it('gives what JSON.parse does, and refuses what that refuses', async () => {
  const damage = fc.option(fc.tuple(fc.nat(), fc.constantFrom('', ',', ',,', ':', ']', '}', '[', '"', ' 0')));
  const outcomes = { parsed: 0, refused: 0 };
  await fc.assert(
    fc.asyncProperty(largeJson, damage, fc.boolean(), async (whole: string, harm, isHarmed) => {
      const marks = Array.from(whole.matchAll(/(?<!\\",?)[,:[\]{}]/g), ({ index }) => index);
      const at = harm && isHarmed ? marks[harm[0] % marks.length] : undefined;
      const text = at === undefined ? whole : whole.slice(0, at) + harm![1] + whole.slice(at + 1);
      let expected = 'invalid_request';
      try {
        expected = JSON.stringify(JSON.parse(text));
      } catch {
        outcomes.refused += Number(text.length > PIECE);
      }
      outcomes.parsed += Number(text.length > PIECE && expected !== 'invalid_request');
      expect((await parse(text).then(JSON.stringify, ({ code }) => code)) === expected).toBe(true);
    }),
    { seed: 1, numRuns: 250, endOnFailure: true },
  );
  expect(Math.min(outcomes.parsed, outcomes.refused)).toBeGreaterThan(15);
});

const long = `"${'x'.repeat(PIECE)}"`;

it.each([
  ['a comma at the end', `[${long},]`],
  ['a comma at the start', `{,"a":${long}}`],
  ['two commas', `[${long},,${long}]`],
  ['brackets that do not match', `[${long}}`],
  ['a key without a value', `{${long}}`],
  ['a value without a key', `{:${long}}`],
  ['a second value', `[${long}] 0`],
  ['no end', `[${long}`],
  ['a string with no end', long.slice(0, -1)],
  ['a string whose last quote is escaped', `${long.slice(0, -1)}\\"`],
  ['two strings', `${long} ""`],
  ['a quote among blanks', `"${' '.repeat(PIECE)}`],
])('refuses %s', (_, text) => expect(parse(text)).rejects.toMatchObject({ code: 'invalid_request' }));

it.each(['\\ud83d\\ude00', '\u{1f600}', '\ufeff', '\\\\u', '\\"'])(
  'cuts a long string anywhere around %s',
  async (unit) => {
    for (let before = PIECE - 13; before <= PIECE; before++) {
      const text = `"${'x'.repeat(before)}${unit.repeat(3)}"`;
      expect((await parse(text)) === JSON.parse(text)).toBe(true);
    }
  },
);

it('skips a byte-order mark', async () => expect(await parse(`\ufeff[${long},1]`)).toHaveLength(2));

it.each([
  ['members', JSON.stringify(Object.fromEntries(Array.from({ length: 20_001 }, (_, at) => [`key${at}`, 0])))],
  ['members', `[${'0,'.repeat(200_000)}0]`],
  ['objects and arrays', `[${'[[[]]],'.repeat(170_000)}0]`],
  ['levels deep', `${'['.repeat(9)}${long}${']'.repeat(9)}`],
])('refuses a body for its %s', (cause, text) =>
  expect(parse(text)).rejects.toMatchObject({ code: 'too_large', message: expect.stringContaining(cause) }),
);

it('lets the event loop turn while it parses', async () => {
  let [turns, isDone] = [0, false];
  const count = () => isDone || (turns++, setImmediate(count));
  count();
  await parse(JSON.stringify(Array(10_000).fill({ data: { text: 'x'.repeat(500) } })));
  isDone = true;
  expect(turns).toBeGreaterThan(5);
});
