import { utimes, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { apiOf } from '../../../test/support/api.js';
import { startNode } from '../../../test/support/node.js';
import { testSyncRoutes } from '../../../test/support/sync-suite.js';
import { cliOf, scratchFolder } from './cli.js';

let node, api, sayso, file;

beforeAll(async () => {
  node = await startNode();
  [api, sayso, file] = [apiOf(node), cliOf(node), join(await scratchFolder(), 'access.csv')];
  await api.applyPolicy();
});
afterAll(() => node.stop());

/** Syncs a listing that was taken so many seconds ago. */
async function sync(source, rows, age, ...flags) {
  await writeFile(file, ['principal,group,role,resource,type,parent,expires', ...rows].join('\n'));
  await utimes(file, new Date(), new Date(Date.now() - age * 1000));
  return sayso(['sync', '--source', source, file, ...flags]);
}
const viewers = (names) => [...names].map((name) => `${name},,viewer,org`);
const readers = async (resource) =>
  (await api.ok('POST /v1/list/principals', { verb: 'documents:read', resource })).items.join('');

describe('sayso sync', () => {
  it('plans, and then makes the source equal to its listing', async () => {
    const kept = [...viewers('abcdefghijk'), ',team,viewer,org', ',,,doc,file,org'];
    await sync('erp', [...kept, 'l,team', 'm,,viewer,org', ',,,old,file,org'], 100);
    expect([await readers('doc'), await readers('old')]).toEqual(['abcdefghijklm', 'abcdefghijklm']);
    await api.send(
      { type: 'role.granted', data: { principal: 'x', role: 'viewer', resource: 'org' } },
      { type: 'role.revoked', data: { principal: 'a', role: 'viewer', resource: 'org' } },
    );

    const listing = [...kept, 'm,,viewer,org,,,2099-01-31', ...viewers('nnx')];
    const plan = await sync('erp', listing, 50, '--dry-run');
    expect(plan.stdout.replace(/as of \S+/, 'as of then:').split('\n')).toEqual([
      'remove  l in group team',
      'remove  what old inherits',
      'newer   a as viewer on org',
      'change  m as viewer on org until 2099-01-31T00:00:00.000Z',
      'add     n as viewer on org',
      'foreign x as viewer on org',
      'as of then: 1 added, 1 changed, 2 removed, 12 unchanged',
      '1 left alone, as something newer than the listing says otherwise',
      "1 left alone, as another source's",
      'that is the plan; nothing was changed',
      '',
    ]);
    expect(await readers('doc')).toBe('bcdefghijklmx');

    const { stdout } = await sync('erp', listing, 50, '--json');
    expect(JSON.parse(stdout)).toMatchObject({ add: 1, change: 1, remove: 2, superseded: 1, foreign: 1 });
    expect([await readers('doc'), await readers('old')]).toEqual(['bcdefghijkmnx', '']);

    await sayso(['export', '--source', 'erp', file]);
    expect((await sayso(['sync', '--source', 'erp', file])).stdout).toMatch('0 removed, 14 unchanged');
  });

  it('says what stays revoked, and refuses a listing that is out of date', async () => {
    const rows = ['a,,viewer,shop'];
    await sync('shop', rows, 100);
    const time = new Date(Date.now() - 90_000).toISOString();
    await api.send({
      type: 'role.revoked',
      time,
      data: { principal: 'a', role: 'viewer', resource: 'shop' },
    });
    expect((await sync('shop', rows, 80, '--dry-run')).stdout).toMatch(
      /^revoked a as viewer on shop\n.*\n1 left revoked/,
    );
    await sync('shop', [], 70);
    expect(await sync('shop', rows, 80)).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/a newer listing.*Nothing was changed/),
    });
  });

  it('removes a fifth, and more only by force', async () => {
    const rows = (names) => [...names].map((name) => `${name},,viewer,lab`);
    await sync('lab', rows('abcde'), 100);
    expect(await sync('lab', rows('abcf'), 90)).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/removes 2 of the source's 5 facts.*--force. Nothing was changed/),
    });
    expect([(await sync('lab', rows('abcd'), 80)).code, await readers('lab')]).toEqual([0, 'abcd']);
    await api.send({
      source: 'lab',
      type: 'role.granted',
      data: { principal: 'z', role: 'viewer', resource: 'lab' },
    });
    expect([(await sync('lab', [], 70, '--force')).code, await readers('lab')]).toEqual([0, 'z']);
  });

  it.each([
    [['a,,viewer,new', 'b,,,new'], 'row 3, column role: is required'],
    [['a,,viewer,new', 'b,,viewer,new,,org'], 'row 3, column parent: does not go with the rest of the row'],
    [['a,,viewer,new', '', 'a,,viewer,new,,,2099-01-31'], 'row 4: it contradicts row 2'],
  ])('changes nothing if a row is wrong: %j', async (rows, message) => {
    expect(await sync('new', rows, 0)).toMatchObject({
      code: 2,
      stderr: `sayso: ${message}. Nothing was changed.\n`,
    });
    expect(await readers('new')).toBe('');
  });

  it('asks when a piped listing was taken', async () => {
    expect((await sayso('sync --source new -', { input: '' })).stderr).toMatch('--as-of');
  });
});

describe('CSV', () => {
  it("names the row and column of the service's refusal", async () => {
    const { stderr } = await sayso('import --format csv', {
      input: 'User;Role;Resource\na;viewer;new\nb;vewer;new',
    });
    expect(stderr).toMatch(
      /^sayso: row 3, column Role: the policy defines no role "vewer".*Nothing was applied/m,
    );
  });

  it('carries a whole store to another', async () => {
    await api.send(
      { type: 'role.defined', data: { role: '=own', verbs: ['documents:read'] } },
      { type: 'principal.suspended', data: { principal: '+1555', hold: 'scim' } },
    );
    const other = await startNode();
    try {
      await sayso(['export', file]);
      expect(await cliOf(other)(['import', file])).toMatchObject({ code: 0 });
      expect(await apiOf(other).ok('GET /v1/export')).toBe(await api.ok('GET /v1/export'));
    } finally {
      await other.stop();
    }
  });
});

describe('on SQLite, the service', () => {
  testSyncRoutes(() => api);

  it('refuses a listing from the future, whose removals would undo anything', async () => {
    const request = { source: 'hr', asOf: '2099-01-01T00:00:00Z', events: [] };
    expect((await api.request('POST /v1/sync', request)).body.detail).toMatch(/^asOf: .* ahead/);
  });
});
