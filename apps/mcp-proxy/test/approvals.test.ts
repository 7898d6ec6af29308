import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { afterAll, beforeAll, expect, it, jest } from '@jest/globals';
import { eventually, POLICY } from '../../../test/support/api.js';
import { grant, startGuardedWorld } from '../../../test/support/guarded.js';
import { refusal, startProxy } from './proxy.js';

const root = realpathSync(mkdtempSync(join(tmpdir(), 'sayso-proxy-')));
const [READ, WRITE] = ['documents:read', 'documents:write'];
const PAGE = 'https://app.example/approvals/';
let world, proxy;

beforeAll(async () => {
  world = await startGuardedWorld();
  await world.api.applyPolicy({ ...POLICY, approvals: [{ verbs: [WRITE] }] });
  await world.api.send(grant('u_editor', 'editor', '*'));
  for (const folder of ['reports', 'payroll']) mkdirSync(join(root, folder));
  const config = {
    issuer: world.issuer.url,
    clients: 'any',
    approvalUrl: `${PAGE}{id}`,
    server: { command: resolve('node_modules/.bin/mcp-server-filesystem'), args: [root] },
    folders: { [`${root}/reports`]: 'reports', [`${root}/payroll`]: 'payroll' },
    tools: {
      list_directory: { verb: READ, path: 'path' },
      write_file: { verb: WRITE, path: 'path', unchecked: ['content'] },
    },
  };
  writeFileSync(join(root, 'proxy.yaml'), JSON.stringify(config));
  proxy = await startProxy(join(root, 'proxy.yaml'), world);
});
afterAll(async () => {
  await Promise.all([proxy.stop(), world.stop()]);
  rmSync(root, { recursive: true });
});

const pathOf = (name) => join(root, 'reports', name);
const write = (client, name, content = 'new') =>
  client.callTool({ name: 'write_file', arguments: { path: pathOf(name), content } });
const settle = (url, decision) => world.api.ok(`POST /v1/approvals/${url.slice(PAGE.length)}`, { decision });

async function clientThat(answers) {
  const client = await proxy.connect(
    'u_editor',
    undefined,
    'auto',
    {},
    { capabilities: { elicitation: { url: {} } } },
  );
  client.setRequestHandler('elicitation/create', async ({ params }) => ({
    action: await answers(params.url),
  }));
  return client;
}

it.each([
  ['approve', true],
  ['deny', false],
])('sends the person to the page, and waits there for them to %s', async (decision, isWritten) => {
  const opens = jest.fn<(url: string) => string>(() => 'accept');
  const writing = write(await clientThat(opens), decision);
  const url = await eventually(() => opens.mock.calls[0][0]);
  // The first refusal, and one after the client's own yes.
  await eventually(async () =>
    expect(
      (await world.api.ok('GET /v1/audit?principal=u_editor')).items.filter(
        ({ resource }) => resource === pathOf(decision),
      ).length,
    ).toBeGreaterThan(1),
  );
  expect(existsSync(pathOf(decision))).toBe(false);
  expect((await settle(url, decision)).arguments).toEqual({
    tool: 'write_file',
    'arguments.path': pathOf(decision),
    'arguments.content': 'new',
  });
  expect(await writing).toMatchObject(
    isWritten ? { content: [{ text: expect.stringContaining('wrote') }] } : refusal('said no'),
  );
  expect([existsSync(pathOf(decision)), opens.mock.calls.length]).toEqual([isWritten, 1]);
});

it('refuses at once if the person will not open the page', async () => {
  expect(await write(await clientThat(() => 'decline'), 'declined')).toMatchObject(refusal('must approve'));
});

it.each(['auto', 'legacy'])(
  'gives the link to a client that cannot open it, in the mode %s',
  async (mode) => {
    const client = await proxy.connect('u_editor', undefined, mode);
    const { content } = await write(client, mode);
    await settle(/https:[\w/.-]+/.exec(content[0].text)[0], 'approve');
    expect(await write(client, mode, 'other')).toMatchObject(refusal('must approve'));
    expect((await write(client, mode)).isError).toBeUndefined();
    expect(await write(client, mode)).toMatchObject(refusal('must approve'));
  },
);

it('keeps a call to the task of its run', async () => {
  const limits = [{ verbs: [READ], resource: 'reports' }];
  await world.api.send({
    type: 'run.started',
    data: { run: 'task', principal: 'u_editor', actor: 'assistant', limits },
  });
  const client = await proxy.connect('u_editor', undefined, 'auto', {}, { headers: { 'sayso-run': 'task' } });
  const list = (folder) =>
    client.callTool({ name: 'list_directory', arguments: { path: join(root, folder) } });
  expect((await list('reports')).isError).toBeUndefined();
  expect(await list('payroll')).toMatchObject(refusal('outside the task'));
});
