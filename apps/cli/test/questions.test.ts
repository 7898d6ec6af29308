import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { apiOf } from '../../../test/support/api.js';
import { grant, revoke } from '../../../test/support/grants.js';
import { startNode } from '../../../test/support/node.js';
import { cliOf } from './cli.js';

const TIME = '2025-01-01T00:00:00.000000Z';
const DOCUMENTS = Array.from({ length: 1200 }, (_, index) => `doc_${index}`).sort();
const place = (resource, type, parent) => ({
  type: 'resource.upserted',
  time: TIME,
  data: { resource, type, parent },
});

let node, api, sayso, revision;

beforeAll(async () => {
  node = await startNode();
  [api, sayso] = [apiOf(node), cliOf(node)];
  await api.applyPolicy();
  ({ revision } = await api.send(
    ...[
      place('ws', 'workspace', 'acme'),
      ...DOCUMENTS.map((id) => place(id, 'document', 'ws')),
      grant('bo', 'globex'),
    ],
    {
      type: 'member.added',
      time: TIME,
      source: 'hr',
      id: '7',
      data: { principal: 'ann', group: 'staff\u202e' },
    },
    { type: 'role.granted', time: TIME, data: { group: 'staff\u202e', role: 'editor', resource: 'acme' } },
  ));
});
afterAll(() => node.stop());

it('lists everything, or says that it stopped', async () => {
  expect(await sayso('list resources ann documents:read --type document')).toEqual({
    code: 0,
    stdout: `${DOCUMENTS.join('\n')}\n`,
    stderr: '',
  });
  expect(await sayso('list verbs ann ws --limit 1')).toMatchObject({
    stdout: 'documents:read\n',
    stderr: expect.stringMatching(/more/),
  });
  expect((await sayso('list principals documents:write new --parent ws')).stdout).toBe('ann\n');
});

it('draws an explanation as a tree, and ends as a check does', async () => {
  const { code, stdout } = await sayso('explain ann documents:read doc_1');
  expect([code, stdout.replaceAll(TIME, 'T').replaceAll(/\[\d{4}\S+\]/g, '[policy]')]).toEqual([
    0,
    `allowed (revision ${revision})
├─ ann
│  └─ member of staff\\u202e  [T, from hr, event 7, key admin]
│     └─ granted editor on acme  [T, key admin]
│        └─ role editor includes viewer  [policy]
│           └─ role viewer has documents:read  [policy]
└─ doc_1
   └─ under ws  [T, key admin]
      └─ under acme  [T, key admin]
`,
  ]);
  expect((await sayso('explain bo documents:read doc_1')).code).toBe(1);
});

it('shows what a change would do, and does not make it', async () => {
  expect((await sayso('migrate ws globex --dry-run')).stdout).toBe(`1 principal would gain 1201 permissions:
  VERB            PERMISSIONS
  documents:read  1201

  PRINCIPAL  ON OR BELOW  RESOURCES  VERBS
  bo         ws           1201       documents:read

1 principal would lose 2402 permissions:
  VERB             PERMISSIONS
  documents:read   1201
  documents:write  1201

  PRINCIPAL  ON OR BELOW  RESOURCES  VERBS
  ann        ws           1201       documents:read, documents:write

nothing was changed (revision ${revision})
`);
  expect((await sayso('policy apply - --dry-run', { input: 'roles: {}' })).stdout).toMatch(
    /^nobody would gain anything\n2 principals would lose/,
  );
  const input = `${JSON.stringify(revoke('bo', 'globex'))}\n`;
  expect(JSON.parse((await sayso('preview - --json', { input })).stdout).lost.total).toBe(1);
  expect((await sayso('preview -', { input: `${input}\n{"type":"x"}` })).stderr).toMatch(/^sayso: line 3: /);
  expect(await sayso('migrate ws globex --sample 5')).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/needs --dry-run/),
  });
  expect((await api.check('ann', 'documents:read', 'ws')).revision).toBe(revision);
});

it('leaves out the grants of group * if told to', async () => {
  await api.send({ type: 'role.granted', data: { group: '*', role: 'viewer', resource: 'lobby' } });
  const line = 'check guest documents:read lobby';
  expect([(await sayso(line)).code, (await sayso(`${line} --exclude-everyone`)).code]).toEqual([0, 1]);
});
