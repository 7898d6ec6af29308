import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { EXPORT_COLUMNS } from '../src/transfer/csv/columns.js';
import { csvLinesOf } from '../src/transfer/csv/read.js';
import { csvOf } from '../src/transfer/csv/write.js';

/** In pieces of a few bytes, which cut through characters and line ends. */
async function read(text: string | Buffer, flags = {}) {
  const bytes = Buffer.from(text);
  async function* chunks() {
    for (let start = 0; start < bytes.length; start += 7) yield bytes.subarray(start, start + 7);
  }
  const events = [];
  for await (const line of csvLinesOf(chunks(), flags)) events.push(JSON.parse(line.text));
  return events;
}

const CLEAN = 'principal,role,resource\nzoë,viewer,ws\nbo,editor,ws\n';
const GRANTS = [
  { type: 'role.granted', data: { principal: 'zoë', role: 'viewer', resource: 'ws' } },
  { type: 'role.granted', data: { principal: 'bo', role: 'editor', resource: 'ws' } },
];

describe('a sheet', () => {
  it.each([
    ['as it is', CLEAN],
    ['from Excel', `\ufeff${CLEAN.replaceAll('\n', '\r\n')}`],
    ['from an old Mac', CLEAN.replaceAll('\n', '\r')],
    ['with semicolons, announced', `sep=;\n${CLEAN.replaceAll(',', ';')}`],
    ['with tabs', CLEAN.replaceAll(',', '\t')],
    ['under a title', `Access, "final\n,,\n${CLEAN}`],
    ['with other headers', CLEAN.replace('principal,role,resource', ' User ,"ROLE",Resource')],
    ['with empty rows and columns', CLEAN.replaceAll('\n', ',,\n\n,,,,\n')],
    ['with spaces', CLEAN.replaceAll(',', ' ,\u00a0')],
    ['with its header again', CLEAN.replace('bo', 'User,Role,Resource\nbo')],
    [
      'from PowerShell',
      Buffer.from(
        `\ufeff#TYPE Grant\r\n${CLEAN.replace(/[^,\n]+/g, '"$&"').replaceAll('\n', '\r\n')}`,
        'utf16le',
      ),
    ],
    ['as Unicode text', Buffer.from(`\ufeff${CLEAN.replaceAll(',', ' \t')}`, 'utf16le')],
    ['with nulls', CLEAN.replace('resource', '$&,group,expires').replaceAll('ws', 'ws,NULL,\\N')],
    ['from psql', `${CLEAN.replaceAll(',', ' | ').replace('\n', '\n----+----+----\n')}(2 rows)\n`],
    ['from sqlcmd', `${CLEAN.replace('\n', '\n----,----,----\n')}\n(2 rows affected)\n`],
    [
      'from mysql',
      `+--+--+--+\n${CLEAN.replace(/.+/g, '|$&|').replaceAll(',', '|')}+--+--+--+\n2 rows in set (0.00 sec)\n`,
    ],
    ['with the event in `type`', CLEAN.replace('resource', '$&,type').replaceAll('ws', 'ws,Role.Granted')],
  ])('is read %s', async (_, text) => expect(await read(text)).toEqual(GRANTS));

  it('holds grants, memberships and resources together', async () => {
    const text =
      'principal,group,role,resource,type,parent,inherit\n,g,viewer,ws\nann,g\n,,,ws,workspace,org,FALSE';
    expect(await read(text)).toEqual([
      { type: 'role.granted', data: { group: 'g', role: 'viewer', resource: 'ws' } },
      { type: 'member.added', data: { principal: 'ann', group: 'g' } },
      {
        type: 'resource.upserted',
        data: { resource: 'ws', type: 'workspace', parent: 'org', inherit: false },
      },
    ]);
  });

  it('keeps a doubtful id that an apostrophe marks, or that is in an export', async () => {
    const marked = await read("group,user\n'NULL,'1042.0");
    const exported = await read('event,group,user,data\npolicy.applied,,,{}\nmember.added,NULL,1042.0,');
    for (const events of [marked, exported])
      expect(events.at(-1).data).toEqual({ group: 'NULL', principal: '1042.0' });
  });

  it('passes over a column only when told to', async () => {
    const text = CLEAN.replace('resource', '$&,Valid to').replaceAll('ws', 'ws,soon');
    await expect(read(text)).rejects.toThrow(/row 1, column "Valid to": is not known/);
    expect(await read(text, { ignoreColumn: ['valid to'] })).toEqual(GRANTS);
  });

  it.each([
    ['zoë,viewer,ws\n', /no row near the top names the columns/],
    [Buffer.from(CLEAN, 'latin1'), /not valid UTF-8/],
    [Buffer.from(CLEAN, 'utf16le'), /is the file UTF-8/],
    ['event,user\nprincipal.suspended,1042.0', /row 2, column user: "1042.0" is likely what a program made/],
    ...['None', 'Null', 'NA', 'nil', '1.042e+03', 'NaN', '-', 'System.Object[]', "'cy'"].map((id) => [
      `${CLEAN}${id},viewer,ws`,
      /row 4, column principal/,
    ]),
    ['user,principal,role\n', /column "principal": is a second column/],
    [`Title\n\n${CLEAN}\nDoe, Jo,viewer,ws`, /row 7, column 4: has a value but no header/],
    [`${CLEAN}cy,"viewer,ws\n`, /row 4, column 2: a quote is not closed/],
    [`${CLEAN}1.23457E+17,viewer,ws`, /row 4, column principal: .* format the column as text/],
    [`${CLEAN}cy,viewer,#N/A`, /row 4, column resource: /],
    [`${CLEAN}group,role,resource\npayroll,editor,ws`, /row 4: is the header of a second table/],
    [`Employee,Team\nann,g1\n${CLEAN}`, /rows above it look like another table/],
    [`${CLEAN}Total: 2`, /row 4: is no grant/],
    ['event,user,role,resource\nrole.revoked,ann,viewer,ws\n,bo,viewer,ws', /row 3: .* names no event/],
  ])('is refused with the cause: %#', (text, message) => expect(read(text)).rejects.toThrow(message));
});

describe('a date', () => {
  const expiryOf = async (date, flags) =>
    (await read(`user;role;resource;expires\nann;viewer;ws;${date}`, flags))[0].data.expiresAt;

  it.each([
    '2027-01-31',
    '2027/1/31',
    '31/01/2027',
    '1/31/2027',
    '31.01.2027',
    '31-Jan-27',
    'January 31, 2027',
  ])('is read from %s', async (date) => expect(await expiryOf(date, {})).toBe('2027-01-31T00:00:00.000Z'));

  it.each([
    ['01/02/2027', { dateOrder: 'dmy' }, '2027-02-01T00:00'],
    ['01/02/27', { dateOrder: 'mdy' }, '2027-01-02T00:00'],
    ['31-Dec-99', {}, '2099-12-31T00:00'],
    ['02/02/2027', {}, '2027-02-02T00:00'],
    ['1/31/2027 9:05 PM', {}, '2027-01-31T21:05'],
    ['2027-01-31T09:00:00.5', {}, '2027-01-31T09:00'],
    ['2027-01-31 09:00:00+01', { timeZone: 'Asia/Tokyo' }, '2027-01-31T08:00'],
    ['2027-01-31 09:00 -0330', {}, '2027-01-31T12:30'],
    ['2027-01-31 09:00', { timeZone: 'Asia/Tokyo' }, '2027-01-31T00:00'],
  ])('%s with %j is %s', async (date, flags, expected) =>
    expect(await expiryOf(date, flags)).toMatch(expected),
  );

  it.each([
    ['01/02/2027', {}, /row 2, column expires: "01\/02\/2027" is ambiguous/],
    ['31/01/27', {}, /ambiguous/],
    ['1/31/2027', { dateOrder: 'dmy' }, /is not a date/],
    ['2027-02-30', {}, /is not a date/],
    ['2027-01-31 09:00 EST', {}, /is not a date/],
    ['46418', {}, /is not a date/],
    ['never', {}, /is not a date/],
    ['2027-01-31', { timeZone: 'Mars' }, /--time-zone/],
  ])('%s with %j is refused', (date, flags, message) =>
    expect(expiryOf(date, flags)).rejects.toThrow(message),
  );
});

it('writes no formula, and reads back what it wrote', async () => {
  const piece = fc.constantFrom(
    ...'=+-@\'";, \u00a0a1é',
    '1E+9',
    '#N/A',
    '.0',
    'NULL',
    'None',
    'role.granted',
  );
  const id = fc.array(piece, { minLength: 1, maxLength: 5 }).map((pieces) => pieces.join(''));
  const property = fc.asyncProperty(id, id, id, async (resource, type, other) => {
    const data = { resource, type, parent: null, properties: { other } };
    const event = { type: 'resource.upserted', source: `${other}.`, data };
    let text = '';
    for await (const chunk of csvOf([event], EXPORT_COLUMNS)) text += chunk;
    expect(await read(text)).toEqual([event]);
    expect(text).not.toMatch(/;[\s"]*[=+\-@]/);
    if (!(resource + type + other).includes(',')) expect(text).not.toMatch(/,[\s"]*[=+\-@]/);
  });
  await fc.assert(property, { seed: 1, numRuns: 500 });
});
