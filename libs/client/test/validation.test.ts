import { describe, expect, it } from '@jest/globals';
import { EVENT_DATA, EVENT_TYPES, stampOf } from '#api';
import { parseEvent } from '#core';
import { inspect } from '../src/publisher/inspect.js';

const NOW = Date.parse('2026-06-01T00:00:00Z');
const nested = (levels: number) => (levels === 0 ? 1 : { inner: nested(levels - 1) });

/** On and around each limit, for any field. */
const VALUES = [
  ...[undefined, null, true, 0, [], {}, '', '*', 'a', 'a\n', '\x85', '\ud800', '1.0', '0.3'],
  ...['é'.repeat(256), 'é'.repeat(257), 'a'.repeat(1024), 'a'.repeat(1025)],
  ...[['a'], [''], [1], Array(100).fill('a'), Array(101).fill('a'), Array(1001).fill('a')],
  ...['keep', 'revoke', 'revoke-subtree', 'KEEP'],
  ...[nested(32), nested(33), { a: 'x'.repeat(16_376) }, { a: 'x'.repeat(16_377) }],
  ...['2026-06-01T00:01:00Z', '2026-06-01T00:01:00.001Z', '2026-06-01 02:00:00.1234567+02:00'],
  ...['1970-01-01T00:00:00Z', '1969-12-31T23:59:59Z', '2016-12-31t23:59:60z', '2026-02-30T00:00:00Z'],
  ...['2026-01-01', '2026-01-01T00:00:00', '2026-01-01T25:00:00Z', '2026-13-01T00:00:00Z'],
];

function verdictOf(judge: () => { warnings: readonly string[] }) {
  try {
    return judge().warnings.length > 0 ? 'warned' : 'accepted';
  } catch (error) {
    return (error as { code: string }).code;
  }
}

/** Each id is the name of its field. */
function validData(type: string) {
  const fields = Object.entries(EVENT_DATA[type].shape);
  const needed = fields.filter(([field, schema]) => field === 'principal' || !schema.isOptional());
  const others = { properties: {}, verbs: [], token: 'a'.repeat(43), expiresAt: '2031-01-01T00:00:00Z' };
  return Object.fromEntries(needed.map(([field]) => [field, others[field] ?? field]));
}

describe("the publisher's validation", () => {
  it.each(EVENT_TYPES)('keys a %s event by one of its ids', (type) => {
    const data = validData(type);
    const [, field] = inspect({ type, data }, NOW).key.split(':');
    expect(data).toHaveProperty(field);
  });

  it.each(EVENT_TYPES)('accepts, warns of and refuses the same %s events as the server', (type) => {
    const data = validData(type);
    const attributes = ['specversion', 'id', 'source', 'originid', 'time', 'type', 'data', 'ext', 'Stray'];
    const events = VALUES.flatMap((value) => [
      ...attributes.map((name) => ({ type, data, [name]: value })),
      ...[...Object.keys(EVENT_DATA[type].shape), 'stray'].flatMap((field) => [
        { type, data: { ...data, [field]: value } },
        { type, data: { ...data, ...(type === 'resource.upserted' && { parent: 'id' }), [field]: value } },
      ]),
    ]).map((event) => JSON.parse(JSON.stringify(event)));

    const disagreements = events.filter(
      (event) => verdictOf(() => inspect(event, NOW)) !== verdictOf(() => parseEvent(event, stampOf(NOW))),
    );
    expect(verdictOf(() => inspect({ type, data }, NOW))).toBe('accepted');
    expect(disagreements).toEqual([]);
  });
});
