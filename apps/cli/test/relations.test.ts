import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { apiOf } from '../../../test/support/api.js';
import { grant, revoke } from '../../../test/support/grants.js';
import { startNode } from '../../../test/support/node.js';
import { event, loadRelations, RELATIONS_POLICY } from '../../../test/support/relations-world.js';
import { cliOf, scratchFolder } from './cli.js';

let node, api, sayso, folder;

beforeAll(async () => {
  node = await startNode();
  [api, sayso, folder] = [apiOf(node), cliOf(node), await scratchFolder()];
  await loadRelations(api);
});
afterAll(() => node.stop());

const may = async (principal, verb, resource, more?) =>
  (await api.check(principal, verb, resource, more)).allowed;
const reads = (principal, resource) => may(principal, 'documents:read', resource);
const grantsOf = async (principal) => (await api.ok('POST /v1/snapshot', { principal })).grants;
const linesOf = async (command) =>
  (await sayso(command)).stdout.replaceAll(/ +\[.*\]| \(revision.*/g, '').split('\n');

describe('the commands', () => {
  it('list grants and roles', async () => {
    await api.send(grant('lister', 'shelf'));
    expect((await sayso('list grants --resource shelf')).stdout).toMatch(
      /^RESOURCE.*\nshelf +viewer +lister\s*$/,
    );
    expect((await sayso('list filter lister documents:read document')).stdout).toMatch(/^parent in "shelf"/);
    expect((await sayso('list roles --role viewer')).stdout).toMatch(/\nviewer +policy +.*documents:read/);
  });

  it('revoke only on a precondition', async () => {
    await api.send(grant('keeper', 'vault'));
    const keepOne = JSON.stringify({
      grants: { resource: 'vault', role: 'viewer', atLeast: 1 },
      after: true,
    });
    expect(await sayso(`revoke keeper viewer vault --precondition ${keepOne}`)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('must be at least 1'),
    });
  });

  it('grant with terms, and revoke one label', async () => {
    await api.send(grant('bo', 'till', 'payer'));
    const terms = '--label shift --from 2099-01-05T09:00:00Z --for 8h --condition small --params {"limit":5}';
    await sayso(`grant bo payer till ${terms}`);
    expect((await grantsOf('bo')).find(({ label }) => label === 'shift')).toMatchObject({
      startsAt: '2099-01-05T09:00:00.000Z',
      expiresAt: '2099-01-05T17:00:00.000Z',
      condition: { name: 'small', params: { limit: 5 } },
    });
    await sayso('revoke bo payer till --label shift');
    expect((await grantsOf('bo')).map(({ label }) => label)).toEqual([undefined]);
    expect(await sayso('grant bo payer till --params {}')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('needs --condition'),
    });
  });

  it.each([
    ['grant --holders editor project viewer plan', 'revoke --holders editor project viewer plan'],
    ['grant --who-may archive doc viewer plan', 'revoke --who-may archive doc viewer plan'],
    ['link plan parent project', 'unlink plan parent project'],
  ])('%s, and undo it', async (give, take) => {
    expect([(await sayso(give)).code, await reads('ann', 'plan')]).toEqual([0, true]);
    expect([(await sayso(take)).code, await reads('ann', 'plan')]).toEqual([0, false]);
  });

  it('list groups, and ask with facts', async () => {
    await api.send(event('role.granted', { group: 'clerks', role: 'viewer', resource: 'memo' }));
    expect(await linesOf('list groups documents:read memo')).toEqual(['clerks', '']);
    const fact = `--fact ${JSON.stringify(event('member.added', { group: 'clerks', principal: 'cy' }))}`;
    expect(await linesOf(`list resources cy documents:read ${fact}`)).toEqual(['memo', '']);
    expect((await sayso(`check cy documents:read memo ${fact}`)).code).toBe(0);
  });

  it('draw rules, parents and terms', async () => {
    expect(await linesOf('explain ann publish doc')).toEqual([
      'allowed',
      '├─ met: editor and member of org, on doc',
      '│  ├─ met: editor, on doc',
      '│  │  └─ ann: granted editor on project',
      '│  └─ met: member of org, on doc',
      '│     └─ met: member, on acme, by the link org',
      '│        └─ ann: member of staff',
      '│           └─ granted member on acme',
      '├─ doc is under folder and project',
      '└─ folder is under drive',
      '',
    ]);
    expect((await linesOf('snapshot ann')).join('\n')).toMatch(
      /owner of doc.*payer labelled petty from 2020\S+ if small with \{"limit":100\}.*memo +viewer +whoever is editor on project/s,
    );
  });

  it("take facts in a policy's tests", async () => {
    const check = { principal: 'ann', verb: 'archive', resource: 'doc' };
    const facts = [
      { ...event('link.added', { resource: 'doc', link: 'owner', to: 'ann' }), time: '2020-01-01T00:00:00Z' },
    ];
    const checks = [
      { ...check, facts, allowed: true },
      { ...check, allowed: false },
    ];
    const file = join(folder, 'policy.test.json');
    await writeFile(file, JSON.stringify({ policy: RELATIONS_POLICY, tests: [{ name: 'owner', checks }] }));
    expect(await sayso(['test', file])).toMatchObject({ code: 0 });
  });
});

describe('a sheet', () => {
  it('carries a whole store, with a revocation before a later labelled grant', async () => {
    await api.send(revoke('di', 'till'));
    await api.send(event('role.granted', { ...grant('di', 'till').data, label: '=1+1' }));
    const [file, copy] = [join(folder, 'all.csv'), await startNode()];
    try {
      await sayso(['export', file]);
      expect(await cliOf(copy)(['import', file])).toMatchObject({ code: 0 });
      expect(await apiOf(copy).ok('GET /v1/export')).toBe(await api.ok('GET /v1/export'));
      expect((await apiOf(copy).check('di', 'documents:read', 'till')).allowed).toBe(true);
    } finally {
      await copy.stop();
    }
  });

  it.each([
    ['principal,group,condition\nx,g,small', /column condition: does not go with/],
    ['principal,role,resource,params\nx,payer,r,{}', /condition\.name/],
    [
      'principal,role,resource,starts,data\nx,payer,r,2020-01-01,"{""startsAt"":""2099-01-01T00:00:00Z""}"',
      /both/,
    ],
  ])('is refused rather than lose a term: %j', async (input, message) => {
    const { code, stderr } = await sayso('import --format csv', { input });
    expect([code, stderr]).toEqual([2, expect.stringMatching(message)]);
  });
});

describe('a sync', () => {
  const HEADER =
    'principal,role,resource,label,link,to,type,parent,Starts at,condition,params,holders resource,holders role';
  async function sync(source, ...rows) {
    const command = `sync --source ${source} --format csv --as-of now --force --json -`;
    const { stdout, stderr } = await sayso(command, { input: [HEADER, ...rows].join('\n') });
    const counts = Object.entries(JSON.parse(stdout || JSON.stringify({ stderr })));
    return Object.fromEntries(counts.filter(([name, count]) => count && !['source', 'asOf'].includes(name)));
  }

  it('adds, changes and removes links, holders and terms, and exports them whole', async () => {
    const payer = (limit) => `eve,payer,safe,petty,,,,,2020-01-01,small,"{""limit"":${limit}}"`;
    const rows = [',,safe,,owner,eve', ',,safe,,owner,fay', ',viewer,safe,,,,,,,,,project,editor'];
    const answers = () =>
      Promise.all([
        may('eve', 'pay', 'safe', { context: { amount: 7 } }),
        may('eve', 'archive', 'safe'),
        may('fay', 'archive', 'safe'),
        reads('ann', 'safe'),
      ]);
    expect(await sync('erp', payer(9), ...rows)).toEqual({ add: 4 });
    expect(await answers()).toEqual([true, true, true, true]);

    const file = join(folder, 'erp.csv');
    await sayso(['export', '--source', 'erp', file]);
    expect(await readFile(file, 'utf8')).toContain('petty,,,small,"{""limit"":9}"');
    expect((await sayso(['sync', '--source', 'erp', file])).stdout).toMatch(
      '0 changed, 0 removed, 4 unchanged',
    );

    expect(await sync('erp', payer(5), rows[1])).toEqual({ change: 1, remove: 2, unchanged: 1 });
    expect(await answers()).toEqual([false, false, true, false]);
  });

  it("drops a grant without its labelled siblings, whether they are listed, new or another's", async () => {
    await api.send(event('role.granted', { ...grant('ivy', 'hall').data, label: 'own' }));
    const plain = ['gus', 'hal', 'ivy'].map((name) => `${name},viewer,hall`);
    const labelled = ['gus,viewer,hall,day', 'hal,viewer,hall,day'];
    const labels = () =>
      Promise.all(
        ['gus', 'hal', 'ivy'].map(async (name) =>
          (await grantsOf(name)).map(({ label = '' }) => label).sort(),
        ),
      );
    await sync('hr', ...plain, labelled[0]);
    expect(await sync('hr', ...labelled)).toEqual({ add: 1, remove: 3, unchanged: 1 });
    expect(await labels()).toEqual([['day'], ['day'], ['own']]);
    expect(await sync('hr', ...labelled)).toEqual({ unchanged: 2 });
    expect(await sync('hr', ...plain)).toEqual({ add: 3, remove: 2 });
    expect(await labels()).toEqual([[''], [''], ['', 'own']]);
  });

  it('drops one parent without the others', async () => {
    await api.send(grant('jo', 'left'), grant('kim', 'right'));
    const first = (parent) => `,,leaf,,,,doc,${parent}`;
    const further = (parent) => `,,leaf,,parent,${parent}`;
    for (const [rows, readers] of [
      [
        [first('left'), further('right')],
        [true, true],
      ],
      [[further('right')], [false, true]],
      [[first('left')], [true, false]],
      [[further('right')], [false, true]],
      [[first('right')], [false, true]],
      [[further('left')], [true, false]],
    ]) {
      await sync('dms', ...rows);
      expect([rows, await reads('jo', 'leaf'), await reads('kim', 'leaf')]).toEqual([rows, ...readers]);
    }
    expect(await sync('dms', further('left'))).toEqual({ unchanged: 1 });
  });

  it('keeps a ban that the listing drops', async () => {
    await api.send(grant('lou', 'forum'));
    await sync('mods', 'lou,banned,forum', 'lou,banned,forum,week,,,,,2099-01-01');
    expect(await sync('mods', 'lou,banned,forum,week,,,,,2099-01-01')).toEqual({ kept: 1, unchanged: 1 });
    expect(await may('lou', 'comment', 'forum')).toBe(false);
  });
});
