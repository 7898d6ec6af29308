import { describe, expect, it } from '@jest/globals';
import { compilePolicy, explain } from '#core';
import { grant, Ledger, NOW } from './ledger.js';

const policyWith = (when: string) => compilePolicy({ roles: { owner: { verbs: [{ verb: 'read', when }] } } });

async function allows(when: string, context: object) {
  const ledger = new Ledger(policyWith(when));
  await ledger.send(grant('ann', 'owner', 'doc'));
  const check = { principal: 'ann', verb: 'read', resource: 'doc', context };
  return (await explain(ledger, check, NOW / 1000)).allowed;
}

/** A failure is what neither it nor its negation allows. */
async function valueOf(expression: string, context = {}) {
  if (await allows(expression, context)) return true;
  return (await allows(`!(${expression})`, context)) ? false : 'fails';
}

describe('ipaddress()', () => {
  it.each([
    ['10.1.2.3', '10.0.0.0/8', true],
    ['11.0.0.0', '10.0.0.0/8', false],
    ['10.1.2.3', '10.1.2.200/24', true],
    ['::ffff:10.1.2.3', '10.0.0.0/8', true],
    ['10.1.2.3', '::ffff:10.0.0.0/104', true],
    ['::10.1.2.3', '10.0.0.0/8', false],
    ['2001:DB8::1', '2001:db8::/32', true],
    ['2001:db8::1', '0.0.0.0/0', false],
    ...[
      '10.1',
      '010.1.2.3',
      '0x0a.1.2.3',
      '167837955',
      '10.1.2.3 ',
      '10.1.2.3:80',
      'fe80::1%eth0',
      '',
      7,
    ].map((ip) => [ip, '10.0.0.0/8', 'fails']),
    ...['10.0.0.0', '10.0.0.0/33', '10/8', '10.0.0.0/08', '::/129'].map((range) => ['::1', range, 'fails']),
  ])('%j in %j: %s', async (ip, range, outcome) => {
    expect(await valueOf('ipaddress(context.ip).in_cidr(context.range)', { ip, range })).toBe(outcome);
  });

  it('is equal whatever its spelling', async () => {
    expect(await valueOf('ipaddress("::1") in [ipaddress("0:0:0:0:0:0:0:1")]')).toBe(true);
    expect(await valueOf('ipaddress("::1") == ipaddress("::2")')).toBe(false);
  });
});

describe('typed()', () => {
  it.each([
    ['int', 3, '3'],
    ['int', '9007199254740993', '9007199254740993'],
    ['uint', '3', '3u'],
    ['double', '1.5', '1.5'],
    ['duration', '1h30m', 'duration("90m")'],
    ['duration', '0', 'duration("0s")'],
    ['timestamp', '1970-01-01T01:00:01+01:00', 'timestamp(1)'],
    ['list<uint>', [1, '2'], '[1u, 2u]'],
    ['map<ipaddress>', { constructor: '::1' }, undefined],
    ['any', null, 'null'],
  ])('reads the %s %j', async (type, x, literal) => {
    const comparison = literal ? ` == ${literal}` : '["constructor"] == ipaddress("::1")';
    expect(await valueOf(`typed(context.x, "${type}")${comparison}`, { x })).toBe(true);
  });

  it.each([
    ['int', 1.5],
    ['int', ''],
    ['int', '9223372036854775808'],
    ['uint', -1],
    ['double', '0x10'],
    ['string', 1],
    ['bool', 'true'],
    ['duration', 'h'],
    ['timestamp', 1],
    ['list<string>', { a: 'b' }],
    ['list<string>', ['a', null]],
    ['map<int>', [1]],
    ['map<int>', { a: 'b' }],
  ])('fails on the %s %j', async (type, x) => {
    expect(await valueOf(`cel.bind(x, typed(context.x, "${type}"), true)`, { x })).toBe('fails');
  });

  it('is checked with the policy', () => {
    expect(() => policyWith('typed(context.x, "integer") > 1')).toThrow('typed() takes a value and a type');
    expect(() => policyWith('typed(context.x, "int") == "1"')).toThrow('no such overload');
  });

  it('pays for each value that it parses', async () => {
    const reading = (length) =>
      valueOf('typed(context.x, "list<duration>").size() > 0', { x: Array(length).fill('1s') });
    expect([await reading(500), await reading(1001)]).toEqual([true, 'fails']);
  });
});

it.each([
  'duration("1s") != null && timestamp(1) != null && null != ipaddress("::1")',
  'int(timestamp(90)) == 90 && int(2u) == 2',
  'string(timestamp(10)) == "1970-01-01T00:00:10Z" && string(duration("1500ms")) == "1.5s"',
  'timestamp(timestamp(1)) == timestamp(1) && duration(duration("1s")) == duration("1s")',
])('%s', async (expression) => {
  expect(await valueOf(expression)).toBe(true);
});
