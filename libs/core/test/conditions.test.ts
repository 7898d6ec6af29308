import { describe, expect, it } from '@jest/globals';
import { compilePolicy, explain } from '#core';
import { event, grant, Ledger, NOW, place } from './ledger.js';

const policyWith = (when: string) =>
  compilePolicy({ roles: { owner: { verbs: [{ verb: 'delete', when }] } } });

async function ledgerWith(when: string) {
  const ledger = new Ledger(policyWith(when));
  await ledger.send(
    grant('ann', 'owner', '*'),
    place('doc', undefined, { properties: { owner: 'ann', level: 3, tags: ['a', 'b'], constructor: 1 } }),
    event('principal.upserted', { principal: 'ann', properties: { tags: ['b'], team: { name: 'red' } } }),
  );
  return ledger;
}

/** `granted`, or why the condition did not grant. */
async function outcomeOf(when: string, more = {}) {
  const ledger = await ledgerWith(when);
  const { reason, nearMisses } = await explain(
    ledger,
    { principal: 'ann', verb: 'delete', resource: 'doc', ...more },
    NOW / 1000,
  );
  return nearMisses[0]?.message ?? reason;
}

describe('timestamp()', () => {
  const reading = (at) => outcomeOf('timestamp(context.at) == timestamp(1799139600)', { context: { at } });

  it.each([
    '2027-01-05T09:00:00.000456+00:00',
    '2027-01-05T09:00:00Z',
    '2027-01-05t10:30:00.000000001+01:30',
    '2027-01-05 09:00:00z',
    '2027-01-05T08:59:60-00:00',
  ])('reads %s', async (at) => {
    expect(await reading(at)).toBe('granted');
  });

  it.each(['2027-01-05T09:00:00.000', '2027-02-30T09:00:00Z', 'Tue, 05 Jan 2027 09:00:00 GMT'])(
    'fails on %s',
    async (at) => {
      expect(await reading(at)).toMatch('takes an RFC 3339 time');
    },
  );
});

describe('a condition', () => {
  it.each([
    ['resource.properties.owner == principal.id'],
    ['resource.id == "doc" && resource.type == "folder"'],
    ['resource.properties.level == 3 && resource.properties.level < 4'],
    ['principal.properties.tags.exists(tag, tag in resource.properties.tags)'],
    ['principal.properties.team == {"name": "red"}'],
    ['!has(context.locked) && context.?open.orValue(true)'],
    ['resource.properties.constructor == 1'],
    ['principal.id.matches("(?i)^A.n$")'],
    ['context.missing || true'],
    [
      'action.properties.soft && context.ip == "::1"',
      { properties: { action: { soft: true } }, context: { ip: '::1' } },
    ],
    ['context["__proto__"] == 1', { context: JSON.parse('{"__proto__": 1}') }],
    ['timestamp(context.time).getHours("Asia/Tokyo") == 9', { context: { time: '2030-01-01T00:00:00Z' } }],
    [
      'resource.properties.isNew && resource.properties.level < 5',
      { properties: { resource: { isNew: true, level: 4 } } },
    ],
    ['resource.type == "todo"', { resource: 'unregistered', type: 'todo' }],
  ])('grants if %s', async (when, more = {}) => expect(await outcomeOf(when, more)).toBe('granted'));

  it.each([
    ['resource.properties.owner != principal.id', /is false$/],
    [
      'resource.properties.owner == principal.id',
      /for the sent/,
      { properties: { resource: { owner: null } } },
    ],
    ['resource.properties.owner == "bo"', /for the stored/, { properties: { resource: { owner: 'bo' } } }],
    ['"a" in principal.properties.tags', /for the stored/, { properties: { principal: { tags: ['a'] } } }],
    ['resource.properties.missing != 1', /failed: .*missing/],
    ['resource.properties.toString != 1', /failed: .*toString/],
    ['resource.type != "secret"', /failed: .*type/, { resource: 'unregistered' }],
    ['resource.properties.owner > 1', /failed: .*overload/],
    ['resource.properties.owner', /failed: .*neither true nor false/],
    ['1 / 0 == 1', /failed: .*zero/],
  ])('does not grant on %s', async (when, why, more = {}) =>
    expect(await outcomeOf(when, more)).toMatch(why),
  );

  it('is judged at each check', async () => {
    const ledger = await ledgerWith('resource.properties.owner == principal.id');
    expect(ledger.reason('ann', 'delete', 'doc')).toBe('granted');
    await ledger.send(place('doc', undefined, { properties: { owner: 'bo' } }));
    expect(ledger.reason('ann', 'delete', 'doc')).toBe('originator_not_entitled');
    expect(ledger.holdings('ann').grants).toMatchObject([{ verbs: [], conditionalVerbs: ['delete'] }]);
  });

  it.each([
    ['resource.owner == principal.id', /owner/],
    ['user.id == "ann"', /Unknown variable: user/],
    ['principal.id', /gives a string/],
    ['principal.id = "ann"', /=/],
    ['', /when: /],
    ['principal.id.matches(context.pattern)', /written out/],
    ['principal.id.matches("(a)\\\\1")', /escape/],
    ['context.list.join(context.text) == ""', /join\(\) is not available/],
    ['meter()', /not available/],
    [Array(300).fill('true').join('&&'), /maxAstNodes/],
  ])('is refused with the policy: %s', (when, message) => {
    expect(() => policyWith(when)).toThrow(
      expect.objectContaining({ code: 'invalid_policy', message: expect.stringMatching(message) }),
    );
  });
});

// Without the meter, or with the library's own `matches`, most of these run for hours or fill the memory.
describe('the cost of a condition', () => {
  const context = { list: Array.from({ length: 3000 }, (_, index) => index), text: `${'a'.repeat(60)}!` };

  it.each([
    'context.list.all(a, a in context.list)',
    'context.list.all(a, context.list.all(b, context.list.all(c, true)))',
    'context.list.exists(a, context.list.exists(b, context.list.exists(c, false))) || true',
    'context.list.exists(a, a.missing) || true',
    `[context.text]${'.map(t, t + t)'.repeat(40)}.size() == 1`,
    `[[1]]${'.map(l, [l, l])'.repeat(40)}.all(l, l == l)`,
    'context.list.all(a, timestamp("2030-01-01T00:00:00Z").getHours("Asia/Tokyo") == 9)',
  ])('is bounded: %s', async (when) =>
    expect(await outcomeOf(when, { context })).toMatch(/over 100000 steps/),
  );

  it('is bounded for a duration, which the library reads in cubic time', async () => {
    const when = 'duration(context.ttl) < duration("1h")';
    expect(await outcomeOf(when, { context: { ttl: '59m59.5s' } })).toBe('granted');
    expect(await outcomeOf(when, { context: { ttl: '1'.repeat(10_000) } })).toMatch(/too long/);
  });

  it("is bounded for the policy's patterns", () => {
    expect(() => policyWith(`principal.id.matches("${'a{1000}'.repeat(51)}")`)).toThrow(/50000 instructions/);
  });

  it('leaves room for a loop over a long list', async () => {
    expect(await outcomeOf('context.list.all(a, a >= 0)', { context })).toBe('granted');
  });

  it('is linear for a pattern that would backtrack', async () => {
    expect(await outcomeOf('context.text.matches("^(a+)+$")', { context })).toMatch(/is false$/);
  });
});
