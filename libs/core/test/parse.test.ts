import { describe, expect, it } from '@jest/globals';
import { EVENT_TYPES, type EventType } from '#api';
import { parseEvent, parseEvents } from '#core';
import { change, event, grant, join, move, NOW, place, revoke, SECOND, stamped } from './ledger.js';

const parse = (input: unknown) => parseEvent(input, NOW);
const refusal = (message: RegExp, code = 'invalid_event') =>
  expect.objectContaining({ code, message: expect.stringMatching(message) });

const viewDoc = grant('ann', 'viewer', 'doc');
const revokeDoc = revoke('ann', 'viewer', 'doc');
const onDoc = { principal: 'ann', resource: 'doc' };

const TAKING = {
  'role.revoked': revokeDoc.data,
  'role.changed': revokeDoc.data,
  'role.deleted': { role: 'owner' },
  'role.released': { role: 'owner' },
  'inheritance.revoked': { resource: 'doc' },
  'member.removed': { principal: 'ann', group: 'team' },
  'group.deleted': { group: 'team' },
  'workspace.migrated': { workspace: 'ws', to: 'acme' },
  'link.removed': { resource: 'doc', link: 'owner', to: 'ann' },
  'resource.deleted': { resource: 'doc' },
  'grants.revoked': { resource: 'doc' },
  'access.revoked': onDoc,
  'access.blocked': onDoc,
  'principal.suspended': { principal: 'ann' },
  'principal.deleted': { principal: 'ann' },
  'principal.erased': { principal: 'ann' },
  'sessions.revoked': { principal: 'ann' },
  'delegation.revoked': { principal: 'ann', actor: 'bot' },
  'run.used': { run: 'run_1', verb: 'read' },
  'run.stopped': { run: 'run_1' },
};
const GIVING = {
  'role.granted': viewDoc.data,
  'role.defined': { role: 'owner', verbs: [] },
  'role.confined': { principal: 'ann', role: 'owner', resource: 'doc', under: 'acme' },
  'member.added': { principal: 'ann', group: 'team' },
  'resource.upserted': { resource: 'doc', type: 'document' },
  'link.added': { resource: 'doc', link: 'owner', to: 'ann' },
  'access.unblocked': onDoc,
  'principal.upserted': { principal: 'ann', properties: {} },
  'principal.reinstated': { principal: 'ann' },
  'delegation.allowed': { principal: 'ann', actor: 'bot' },
  'run.started': { run: 'run_1', principal: 'ann', actor: 'bot' },
  'run.bound': { run: 'run_1', token: 'a'.repeat(43), expiresAt: '2031-01-01T00:00:00.000Z' },
  'source.synced': { source: 'hr' },
};
const EXAMPLES: Record<EventType, object> = { ...TAKING, ...GIVING };

it.each(EVENT_TYPES)('%s needs only a type and data', (type) => {
  expect(parse({ type, data: EXAMPLES[type] })).toMatchObject({ type, time: undefined, warnings: [] });
});

it('refuses a number that may stand for another, wherever in the properties it is', () => {
  const owned = (owner) => place('doc', 'ws', { properties: { owners: [{ id: JSON.parse(owner) }] } });
  expect(() => parse(owned('1234567890123456789'))).toThrow(refusal(/send it as a string/));
  expect(() => parse(owned('-9007199254740993'))).toThrow(refusal(/send it as a string/));
  expect(parse(owned('9007199254740991')).warnings).toEqual([]);
});

describe('an unknown key', () => {
  it.each(Object.entries(TAKING))('is a warning in %s, which can take access away', (type, data) => {
    expect(parse(event(type, { ...data, why: 1 })).warnings).toEqual([
      expect.stringContaining('unknown key "why"'),
    ]);
  });

  it.each(Object.entries(GIVING))('is refused by name in %s', (type, data) => {
    expect(() => parse(event(type, { ...data, expiresat: 1 }))).toThrow(
      refusal(/^data: unknown key "expiresat"/),
    );
  });

  it('beside data is refused, unless it could be a CloudEvents extension', () => {
    expect(() => parse({ ...viewDoc, expiresAt: '2040-01-01T00:00:00Z' })).toThrow(refusal(/"expiresAt"/));
    expect(parse({ ...viewDoc, traceparent: '00-1' }).warnings).toEqual([]);
  });

  it('beside the data of role.changed makes it only revoke', () => {
    const misplaced = { ...change('ann', 'viewer', 'doc'), expiresAt: '2040-01-01T00:00:00Z' };
    expect(parse(misplaced).data).toMatchObject({ revokeOnly: true });
  });
});

describe('a malformed event is refused', () => {
  it.each([
    ['not an object', 'role.granted', /must be an object/],
    ['no type', { data: {} }, /^type: is required/],
    ['an unknown type', event('constructor', {}), /^type: "constructor" is not an event type/],
    ['no data', { type: 'role.revoked' }, /^data: is required/],
    ['another specversion', { ...viewDoc, specversion: '0.3' }, /^specversion/],
    ['no subject', event('role.revoked', { role: 'viewer', resource: 'doc' }), /exactly one of/],
    ['two subjects', grant('ann', 'viewer', 'doc', { group: 'team' }), /exactly one of/],
    ['two members', join('ann', 'team', { subgroup: 'all' }), /exactly one of/],
    ['a missing field', event('role.revoked', onDoc), /^data\.role: is required/],
    ['a number for an id', grant('ann', 'viewer', 7), /^data\.resource: must be a string/],
    ['an expiry that is no time', grant('ann', 'viewer', 'doc', { expiresAt: '' }), /^data\.expiresAt/],
    ['an unknown directGrants', move('ws', 'acme', 'drop'), /^data\.directGrants/],
    ['a parent for *', place('*', 'acme'), /cannot have a parent/],
    ['a move of *', move('*', 'acme'), /cannot have a parent/],
  ])('for %s', (_, input, message) => {
    expect(() => parse(input)).toThrow(refusal(message));
  });

  it('with its index, if it is in an array', () => {
    expect(() => parseEvents([viewDoc, {}], NOW)).toThrow(refusal(/^events\[1\]: type/));
  });
});

it('null for an optional field means that it is absent', () => {
  const nulls = { ...grant('ann', 'viewer', 'doc', { group: null, expiresAt: null }), id: null, time: null };
  expect(parse(nulls)).toMatchObject({ time: undefined, identity: undefined, warnings: [] });
});

describe('an id', () => {
  it.each([
    ...['auth0|7', 'a+b@x.example', '/todos/{id}', '__proto__', ' Ann '].map((id) => [id, id]),
    ['512 bytes of ASCII', 'a'.repeat(512)],
    ['512 bytes of emoji', '😀'.repeat(128)],
  ])('may be %s, and is kept as it is', (_, id) => {
    expect(parse(grant(id, id, id)).data).toEqual({ principal: id, role: id, resource: id });
  });

  it.each([
    ['empty', ''],
    ['513 bytes of ASCII', 'a'.repeat(513)],
    ['513 bytes in 171 characters', '€'.repeat(171)],
    ['a line break', 'a\n'],
    ['a NUL', 'a\0'],
    ['a C1 control', 'a\u0085'],
    ['half a surrogate pair', 'a\ud83d'],
  ])('may not be %s', (_, id) => {
    expect(() => parse(grant(id, 'viewer', 'doc'))).toThrow(
      refusal(/^data\.principal: must be 1 to 512 bytes/),
    );
  });
});

describe('time', () => {
  const noon = Date.UTC(2020, 1, 29, 12) * 1000;

  it.each([
    ['2020-02-29T12:00:00Z', noon],
    ['2020-02-29t12:00:00.5z', noon + 500_000],
    ['2020-02-29T12:00:00.000001999Z', noon + 1],
    ['2020-02-29 17:30:00+05:30', noon],
    ['2020-02-29T11:59:60Z', noon],
  ])('%s is read to the microsecond', (time, stamp) => {
    expect(parse({ ...viewDoc, time }).time).toBe(stamp);
  });

  it.each([
    '2020-02-29',
    '2020-02-29T12:00:00',
    '2021-02-29T12:00:00Z',
    '2020-13-01T12:00:00Z',
    '2020-02-29T24:00:30Z',
    '2020-02-29T12:60:00Z',
    '2020-02-29T12:00:00+24:00',
  ])('%s is refused', (time) => {
    expect(() => parse({ ...viewDoc, time })).toThrow(refusal(/^time: .* is not an RFC 3339 time/));
  });

  it('may be 60 s ahead', () => {
    expect(parse(stamped(NOW + 60 * SECOND, viewDoc)).time).toBe(NOW + 60 * SECOND);
  });

  it.each([
    ['over 60 s ahead', '2030-01-01T00:01:00.000001Z'],
    ['before 1970', '0001-01-01T00:00:00Z'],
  ])('%s refuses a grant, and makes a revocation untimed', (problem, time) => {
    expect(() => parse({ ...viewDoc, time })).toThrow(refusal(new RegExp(problem)));
    const taken = { time: undefined, warnings: [expect.stringContaining(problem)] };
    expect(parse({ ...revokeDoc, time })).toMatchObject(taken);
  });

  it('that is ahead gives nothing today', () => {
    const monday = (early) => parse(stamped(NOW + 3 * 86_400 * SECOND, early));
    expect(monday(change('ann', 'editor', 'doc'))).toMatchObject({
      updates: [{ kind: 'soleRole' }],
      warnings: [expect.stringContaining('this one is not granted')],
    });
    expect(monday(event('principal.deleted', { principal: 'ann' })).data).toMatchObject({ keepBlocks: true });
    expect(() => monday(move('ws', 'acme'))).toThrow(refusal(/ahead/));
  });

  it('of expiry is cut to the millisecond', () => {
    const { data } = parse(grant('ann', 'viewer', 'doc', { expiresAt: '2040-01-01T00:00:00.0019Z' }));
    expect(data).toMatchObject({ expiresAt: '2040-01-01T00:00:00.001Z' });
  });
});

describe('the identity by which repeats are dropped', () => {
  const identityOf = (envelope) => parse({ ...viewDoc, ...envelope }).identity;

  it('is the pair of source and id', () => {
    expect(identityOf({ source: 'a', id: 'bc' })).toBe(
      parse({ ...revokeDoc, source: 'a', id: 'bc' }).identity,
    );
    expect(identityOf({ source: 'a', id: 'bc' })).not.toBe(identityOf({ source: 'ab', id: 'c' }));
  });

  it.each([{ id: '1' }, { source: 'idp' }, { source: 'idp', originid: '1' }])(
    'is absent for %j',
    (envelope) => {
      expect(identityOf(envelope)).toBeUndefined();
    },
  );
});

describe('limits', () => {
  const withProperties = (properties) => () => parse(place('doc', 'ws', { properties }));
  const nested = (levels) => (levels === 0 ? 1 : { a: nested(levels - 1) });

  it('a request holds 10,000 events', () => {
    expect(parseEvents(Array(10_000).fill(viewDoc), NOW)).toHaveLength(10_000);
    expect(() => parseEvents(Array(10_001).fill(viewDoc), NOW)).toThrow(refusal(/10000/, 'too_large'));
  });

  it('properties take 16 KiB as JSON', () => {
    expect(withProperties({ a: 'x'.repeat(16_384 - 8) })).not.toThrow();
    expect(withProperties({ a: 'x'.repeat(16_384 - 7) })).toThrow(
      refusal(/^data\.properties: .* 16384 bytes/),
    );
  });

  it('properties nest 32 levels', () => {
    expect(withProperties(nested(32))).not.toThrow();
    expect(withProperties(nested(33))).toThrow(refusal(/^data\.properties: .* 32 levels/));
  });

  it('a source or id takes 1 KiB', () => {
    expect(() => parse({ ...viewDoc, source: 'x'.repeat(1024) })).not.toThrow();
    expect(() => parse({ ...viewDoc, id: 'x'.repeat(1025) })).toThrow(refusal(/^id: .* 1024 bytes/));
  });
});

it('takes a number that cannot be kept exactly from an export, with a warning', () => {
  const data = { principal: 'ann', properties: { n: 1234567890123456800 } };
  const line = { type: 'principal.upserted', time: '2020-01-01T00:00:00Z', data };
  const now = Date.UTC(2030, 0) * 1000;
  expect(() => parseEvents(line, now)).toThrow(/^data.properties: .*as a string/);
  expect(parseEvents({ ...line, restored: true }, now)).toMatchObject([
    { data, warnings: [expect.stringContaining('2^53')] },
  ]);
});
