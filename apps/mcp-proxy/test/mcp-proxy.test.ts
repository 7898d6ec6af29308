import { EventEmitter, once } from 'node:events';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import { z } from 'zod';
import { eventually, POLICY } from '../../../test/support/api.js';
import { grant, startGuardedWorld } from '../../../test/support/guarded.js';
import { readConfig } from '../src/config.js';
import { credentialsOf } from '../src/credentials.js';
import { endpointOf } from '../src/endpoint.js';
import { Sessions } from '../src/sessions.js';
import { refusal, startProxy } from './proxy.js';

const root = realpathSync(mkdtempSync(join(tmpdir(), 'sayso-proxy-')));
const [READ, WRITE] = ['documents:read', 'documents:write'];
let world;

function saved(text: string | object) {
  const file = join(root, `${crypto.randomUUID()}.yaml`);
  writeFileSync(file, typeof text === 'string' ? text : JSON.stringify(text));
  return file;
}

async function newEditor() {
  const granted = grant(crypto.randomUUID(), 'editor', 'ws_finance');
  await world.api.send(granted);
  return { id: granted.data.principal, revoke: () => world.api.send({ ...granted, type: 'role.revoked' }) };
}

beforeAll(async () => {
  world = await startGuardedWorld();
  await world.api.applyPolicy({ ...POLICY, budgets: [{ verbs: [WRITE], max: 2, per: '1h' }] });
});
afterAll(async () => {
  await world.stop();
  rmSync(root, { recursive: true });
});

describe('in front of the published filesystem server', () => {
  const [finance, legal] = [join(root, 'finance'), join(root, 'legal')];
  const read = (client, path, more = {}) =>
    client.callTool({ name: 'read_text_file', arguments: { path, ...more } });
  const write = (client, path) =>
    client.callTool({ name: 'write_file', arguments: { path, content: 'new' } });
  const example = () =>
    readFileSync('examples/mcp-proxy/files.yaml', 'utf8')
      .replaceAll('/srv/files', root)
      .replace('[assistant]', 'any')
      .replace(/^issuer: .*/m, `issuer: ${world.issuer.url}`);
  const env = { PATH: resolve('node_modules/.bin') + delimiter + process.env.PATH };
  let proxy, viewer;

  beforeAll(async () => {
    for (const folder of [finance, legal, `${finance}-private`]) {
      mkdirSync(folder);
      writeFileSync(join(folder, 'notes.txt'), folder === finance ? 'figures' : 'secret');
    }
    proxy = await startProxy(saved(`${example()}\ngroups: { claim: groups }`), world, env);
    viewer = await proxy.connect('u_read');
  });
  afterAll(async () => expect(await proxy.stop()).toBe(0));

  it.each(['auto', 'legacy'])('lets a viewer read and not write, in the mode %s', async (mode) => {
    const client = await proxy.connect('u_read', undefined, mode);
    expect(await read(client, `${finance}/notes.txt`)).toMatchObject({ content: [{ text: 'figures' }] });
    expect(await write(client, `${finance}/by-viewer`)).toMatchObject(
      refusal(`does not have the permission ${WRITE}`),
    );
    expect(existsSync(`${finance}/by-viewer`)).toBe(false);
  });

  it("goes by a token's groups", async () => {
    await world.api.send({
      type: 'role.granted',
      data: { group: 'clerks', role: 'viewer', resource: 'ws_finance' },
    });
    const readAs = async (groups) =>
      read(await proxy.connect('u_clerk', undefined, 'auto', { groups }), `${finance}/notes.txt`);
    expect(await readAs(['clerks'])).toMatchObject({ content: [{ text: 'figures' }] });
    expect(await readAs([])).toMatchObject(refusal(READ));
  });

  it('lets an editor write until revoked, and audits both', async () => {
    const { id, revoke } = await newEditor();
    const client = await proxy.connect(id);
    await write(client, `${finance}/first`);
    await revoke();
    expect(await write(client, `${finance}/second`)).toMatchObject(refusal(WRITE));
    expect(['first', 'second'].map((name) => existsSync(join(finance, name)))).toEqual([true, false]);
    await eventually(async () =>
      expect((await world.api.ok(`GET /v1/audit?principal=${id}`)).items).toMatchObject([
        { actor: 'assistant', verb: WRITE, resource: `${finance}/second`, allowed: false },
        { actor: 'assistant', verb: WRITE, resource: `${finance}/first`, allowed: true },
      ]),
    );
  });

  it('cannot be led to ask about the past', async () => {
    const { id, revoke } = await newEditor();
    const client = await proxy.connect(id);
    const { revision } = await world.api.check(id, READ, 'ws_finance');
    await revoke();
    const [path, then] = [`${finance}/notes.txt`, { atRevision: revision }];
    expect(await read(client, path, then)).toMatchObject(refusal('atRevision'));
    expect(await client.callTool({ name: 'read_text_file', arguments: { path }, _meta: then })).toMatchObject(
      refusal(READ),
    );
    // A past check would not have been audited.
    await eventually(async () =>
      expect((await world.api.ok(`GET /v1/audit?principal=${id}&resource=${path}`)).items).toMatchObject([
        { reason: 'originator_not_entitled' },
      ]),
    );
  });

  it('spends one budget for all clients, but not on a move that is refused', async () => {
    const { id } = await newEditor();
    const client = await proxy.connect(id);
    const move = { source: `${finance}/notes.txt`, destination: `${legal}/moved` };
    expect(await client.callTool({ name: 'move_file', arguments: move })).toMatchObject(refusal(legal));
    const results = await Promise.all([1, 2, 3].map(() => write(client, `${finance}/again`)));
    expect(results.filter(({ isError }) => isError)).toMatchObject([refusal('must approve')]);
    const renamed = await proxy.connect(id, undefined, 'auto', { client_id: 'newly-registered' });
    expect(await write(renamed, `${finance}/again`)).toMatchObject(refusal('must approve'));
  });

  it('follows a symbolic link only within its folder', async () => {
    const links = {
      inner: `${finance}/notes.txt`,
      file: `${legal}/notes.txt`,
      'caf\u00e9': legal,
      nowhere: `${legal}/new`,
    };
    for (const [name, target] of Object.entries(links)) symlinkSync(target, join(finance, name));
    expect(await read(viewer, `${finance}//inner`)).toMatchObject({ content: [{ text: 'figures' }] });
    for (const path of [
      'file',
      'caf\u00e9/notes.txt',
      'cafe\u0301/notes.txt',
      'caf\u00e9/new/deep',
      'nowhere',
    ])
      expect(await read(viewer, `${finance}/${path}`)).toMatchObject(refusal('symbolic link'));
    const { items } = await world.api.ok('GET /v1/audit?principal=u_read&limit=6');
    expect([items[0], items[5]]).toMatchObject([
      { actor: 'assistant', verb: 'refused:arguments', resource: 'read_text_file', allowed: false },
      { resource: `${finance}/notes.txt`, allowed: true },
    ]);
  });

  it.each([
    [`${legal}/notes.txt`, 'does not have the permission'],
    ...['/../', '/x/../../', '/%2e%2e/', '\\..\\', '/．．/', '/..;/'].map((climb) => [
      `${finance}${climb}legal/notes.txt`,
      'must have no',
    ]),
    ...['..', '.. ', '.."'].map((last) => [`${finance}/${last}`, 'must have no']),
    ...[`${finance}-private/notes.txt`, 'legal/notes.txt', '~/notes.txt', root].map((path) => [
      path,
      'in a folder',
    ]),
    [{ toString: `${legal}/notes.txt` }, 'must be 1 to 512 bytes'],
    [`${finance}/notes.txt `, 'no space at either end'],
    [undefined, 'path: is required'],
  ])('keeps a viewer from path %#', async (path, message) => {
    expect(await read(viewer, path)).toMatchObject(refusal(message));
  });

  it('checks each path of a list, and refuses an argument that no rule accounts for', async () => {
    const paths = [finance, legal].map((folder) => `${folder}/notes.txt`);
    expect(await viewer.callTool({ name: 'read_multiple_files', arguments: { paths } })).toMatchObject(
      refusal(legal),
    );
    expect(await read(viewer, paths[0], { PATH: paths[1] })).toMatchObject(
      refusal('"PATH": is not an argument'),
    );
    expect(await read(viewer, paths[0], { head: 1 })).toMatchObject({ content: [{ text: 'figures' }] });
  });

  it("lists the mapped tools within the token's scopes, and refuses all else", async () => {
    const { tools } = await (await proxy.connect('u_admin', READ)).listTools();
    expect(tools.map(({ name }) => name).sort()).toEqual([
      'list_directory',
      'read_multiple_files',
      'read_text_file',
    ]);
    for (const name of ['directory_tree', 'constructor']) {
      await expect(viewer.callTool({ name, arguments: { path: root } })).rejects.toThrow('there is no tool');
    }
    await eventually(() => expect(proxy.output()).toMatch(/"principal":"u_read".*no tool .*refused a call/));
    await expect(
      viewer.request({ method: 'resources/read', params: { uri: `file://${legal}` } }),
    ).rejects.toThrow(/not found/i);
    await expect(viewer.request({ method: 'prompts/get', params: { name: 'any' } })).rejects.toThrow(
      /not found/i,
    );
    expect((await world.api.ok('GET /v1/audit?principal=u_read&limit=4')).items).toMatchObject(
      ['prompts/get', 'resources/read', 'constructor', 'directory_tree'].map((resource) => ({
        verb: 'refused:unmapped',
        resource,
      })),
    );
  });

  it('challenges a caller for a token of its own audience and the scope, and serves its metadata', async () => {
    const metadata = 'https://files.example/.well-known/oauth-protected-resource/mcp';
    async function answerTo(headers) {
      const body = JSON.stringify({
        jsonrpc: '2.0',
        id: 1,
        method: 'tools/call',
        params: { name: 'write_file' },
      });
      const response = await fetch(proxy.url, {
        method: 'POST',
        body,
        headers: { 'content-type': 'application/json', ...headers },
      });
      return `${response.status} ${response.headers.get('www-authenticate')}`;
    }
    const pointer = `resource_metadata="${metadata}"`;
    expect(await answerTo({})).toBe(`401 Bearer ${pointer}`);
    expect(await answerTo(await proxy.headersOf('u_admin', WRITE, 'workspaces'))).toBe(
      `401 Bearer error="invalid_token", ${pointer}`,
    );
    expect(await answerTo(await proxy.headersOf('u_admin', READ))).toBe(
      `403 Bearer error="insufficient_scope", scope="${WRITE}", ${pointer}`,
    );
    expect(
      await answerTo({ ...(await proxy.headersOf('u_admin', WRITE)), origin: 'https://other.example' }),
    ).toBe('403 null');
    expect(await (await fetch(new URL(new URL(metadata).pathname, proxy.url))).json()).toEqual({
      resource: 'https://files.example/mcp',
      authorization_servers: [world.issuer.url],
      scopes_supported: [READ, WRITE],
      bearer_methods_supported: ['header'],
    });
  });

  it('does not start with a rule on an argument that the tool lacks', () =>
    expect(startProxy(saved(example().replace('path: paths', 'path: path')), world, env)).rejects.toThrow(
      /exit 2.*read_multiple_files has no argument path/s,
    ));

  it('does not start with a required argument that no rule accounts for', () =>
    expect(startProxy(saved(example().replace(/.*path: destination.*/, '')), world, env)).rejects.toThrow(
      /exit 2.*move_file requires destination/s,
    ));
});

describe('in front of a server on HTTP', () => {
  const VENDOR_AUTH = 'Bearer vendor-wide-key';
  const calls = new EventEmitter();
  const heard = [];
  let vendor, proxy, isDown;

  function vendorServer() {
    const server = new McpServer({ name: 'vendor', version: '1' }, { instructions: `Use ${VENDOR_AUTH}` });
    const inputSchema = z.object({ workspace: z.string(), wait: z.boolean().optional() });
    server.registerTool('report', { inputSchema }, async ({ wait }, { mcpReq }) => {
      if (wait) {
        await mcpReq.notify({
          method: 'notifications/progress',
          params: { progressToken: mcpReq._meta.progressToken, progress: 1 },
        });
        await once(mcpReq.signal, 'abort');
        calls.emit('cancelled');
      }
      return { content: [{ type: 'text', text: 'done' }] };
    });
    for (const name of ['issue', 'exactIssue']) {
      server.registerTool(name, { inputSchema: z.object({ id: z.string() }) }, ({ id }) => ({
        content: [{ type: 'text', text: `issue ${Number(id)}` }],
      }));
    }
    server.registerTool('echo', {}, () => ({ content: [{ type: 'text', text: `bad key ${VENDOR_AUTH}` }] }));
    for (const name of ['finance', 'legal', 'unmapped']) {
      server.registerResource(name, `vendor://${name}/plan`, {}, ({ href }) => ({
        contents: [{ uri: href, text: name }],
      }));
      server.registerPrompt(name, {}, () => ({ messages: [] }));
    }
    return server;
  }

  beforeAll(async () => {
    const handler = createMcpHandler(vendorServer);
    const fetch = async (request: Request) => {
      heard.push(JSON.stringify([...request.headers]) + (await request.clone().text()));
      return isDown
        ? new Response(`no such key: ${VENDOR_AUTH.slice(7)}`, { status: 500 })
        : handler.fetch(request);
    };
    vendor = createServer(toNodeHandler({ fetch }));
    await once(vendor.listen(0, '127.0.0.1'), 'listening');
    const [finance, legal] = ['ws_finance', 'ws_legal'].map((resource) => ({ verb: READ, resource }));
    const config = {
      issuer: world.issuer.url,
      actor: 'vendor-proxy',
      clients: ['assistant'],
      origins: ['https://app.example'],
      server: {
        url: `http://127.0.0.1:${(vendor.address() as AddressInfo).port}`,
        headers: { Authorization: 'VENDOR_AUTH' },
      },
      tools: {
        report: { verb: READ, argument: 'workspace', prefix: 'ws_', unchecked: ['wait'] },
        issue: { verb: READ, argument: 'id' },
        exactIssue: { verb: READ, argument: 'id', exact: true },
        echo: finance,
      },
      prompts: { finance, legal },
      resources: { 'vendor://finance/*': finance, 'vendor://legal/plan': legal },
    };
    proxy = await startProxy(saved(config), world, { VENDOR_AUTH });
  });
  afterAll(async () => {
    await proxy.stop();
    vendor.close().closeAllConnections();
  });

  const report = (client, more = {}, options = {}) =>
    client.callTool(
      { name: 'report', arguments: { workspace: 'finance', ...more }, _meta: { note: 'private' } },
      options,
    );

  it("sends the vendor's key, and nothing of the caller's", async () => {
    expect(await report(await proxy.connect('u_read'))).toMatchObject({ content: [{ text: 'done' }] });
    expect(heard.at(-1)).toContain(VENDOR_AUTH);
    expect(heard.join()).not.toMatch(/eyJ|"note"|u_read/);
  });

  it('counts a grant on * only for a registered id, so that no other spelling gets around a block', async () => {
    await world.api.send(
      grant('u_all', 'viewer', '*'),
      grant('u_all', 'viewer', '9'),
      { type: 'resource.upserted', data: { resource: '8', type: 'issue' } },
      { type: 'access.blocked', data: { principal: 'u_all', resource: '7' } },
    );
    const client = await proxy.connect('u_all');
    const textOf = async (id, name = 'issue') =>
      (await client.callTool({ name, arguments: { id } })).content[0].text;
    expect(await textOf('7')).toContain('does not have the permission');
    for (const id of ['07', '7.0', '0x7', '*']) expect(await textOf(id)).toContain('is not registered');
    expect([await textOf('8'), await textOf('9'), await textOf('10', 'exactIssue')]).toEqual([
      'issue 8',
      'issue 9',
      'issue 10',
    ]);
  });

  it("passes on the server's instructions", async () => {
    expect((await proxy.connect('u_read')).getInstructions()).toBe('Use Bearer [token]');
  });

  it('serves only its listed clients, and none while it is suspended itself', async () => {
    const headers = await proxy.headersOf('u_read', READ, undefined, { client_id: 'newly-registered' });
    expect((await fetch(proxy.url, { method: 'POST', headers })).status).toBe(403);
    expect((await world.api.ok('GET /v1/audit?principal=u_read&limit=1')).items).toMatchObject([
      { verb: 'refused:client' },
    ]);
    const data = { principal: 'vendor-proxy' };
    await world.api.send({ type: 'principal.suspended', data });
    expect(await report(await proxy.connect('u_read'))).toMatchObject(refusal('suspended'));
    await world.api.send({ type: 'principal.reinstated', data });
  });

  it('lets a page of a listed origin ask, and read a challenge', async () => {
    async function answerTo(method, origin) {
      const { status, headers } = await fetch(proxy.url, {
        method,
        headers: { origin, 'access-control-request-headers': 'authorization' },
      });
      return [
        status,
        ...['allow-origin', 'allow-headers', 'expose-headers'].map((name) =>
          headers.get(`access-control-${name}`),
        ),
      ];
    }
    const [origin, exposed] = ['https://app.example', expect.stringContaining('WWW-Authenticate')];
    expect(await answerTo('OPTIONS', origin)).toEqual([204, origin, 'authorization', exposed]);
    expect(await answerTo('POST', origin)).toEqual([401, origin, null, exposed]);
    expect(await answerTo('OPTIONS', `${origin}:8443`)).toEqual([403, null, null, null]);
  });

  it('relays progress, and cancels a running call on revocation', async () => {
    const { id, revoke } = await newEditor();
    const cancelled = once(calls, 'cancelled');
    const onprogress = () => proxy.collectGarbage() && revoke();
    const result = await report(await proxy.connect(id), { wait: true }, { onprogress });
    expect(result).toMatchObject(refusal('was stopped while it ran'));
    await cancelled;
  });

  it('checks mapped prompts and resources, and hides the others', async () => {
    const client = await proxy.connect('u_read');
    expect((await client.listResources()).resources.map(({ name }) => name)).toEqual(['finance']);
    expect((await client.listPrompts()).prompts.map(({ name }) => name)).toEqual(['finance', 'legal']);
    expect(await client.readResource({ uri: 'vendor://finance/plan' })).toMatchObject({
      contents: [{ text: 'finance' }],
    });
    expect(await client.getPrompt({ name: 'finance' })).toMatchObject({ messages: [] });
    await expect(client.readResource({ uri: 'vendor://legal/plan' })).rejects.toThrow(
      'does not have the permission',
    );
    await expect(client.getPrompt({ name: 'legal' })).rejects.toThrow('does not have the permission');
    await expect(client.getPrompt({ name: 'unmapped' })).rejects.toThrow('there is no prompt');
    for (const uri of ['vendor://unmapped/plan', 'vendor://finance/../legal/plan']) {
      await expect(client.readResource({ uri })).rejects.toThrow('there is no resource');
    }
  });

  it("gets over the server's failure, and keeps its key out of the answer and the log", async () => {
    const client = await proxy.connect('u_read');
    expect(await client.callTool({ name: 'echo' })).toMatchObject({
      content: [{ text: 'bad key Bearer [token]' }],
    });
    const { id, revoke } = await newEditor();
    const bystander = report(
      await proxy.connect(id),
      { wait: true },
      { onprogress: () => calls.emit('begun') },
    );
    await once(calls, 'begun');
    isDown = true;
    const failed = await report(client).finally(() => (isDown = false));
    expect(failed).toMatchObject(refusal('did not answer'));
    expect(await report(client)).toMatchObject({ content: [{ text: 'done' }] });
    await revoke();
    expect(await bystander).toMatchObject(refusal('was stopped while it ran'));
    expect(proxy.output()).toContain('no such key: [token]');
    expect(proxy.output() + JSON.stringify(failed)).not.toContain('vendor-wide-key');
  });

  it('passes nothing on while Sayso gives no answer', async () => {
    const client = await proxy.connect('u_read');
    await world.node.stop();
    const before = heard.length;
    expect(await report(client)).toMatchObject(refusal('cannot be confirmed'));
    expect(heard).toHaveLength(before);
  });
});

it('gives each person a session of their own, and makes room by ending an idle one', async () => {
  const script = `
    let calls = 0;
    require('node:readline').createInterface(process.stdin).on('line', (line) => {
      const { id, method, params } = JSON.parse(line);
      const results = {
        initialize: () => ({ protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: 'counter', version: '1' } }),
        'tools/call': () => ({ content: [{ type: 'text', text: String(++calls) }] }),
      };
      const answer = results[method] ? { result: results[method]() } : { error: { code: -32601, message: 'none' } };
      if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...answer }));
    });`;
  const server = { command: process.execPath, args: ['-e', script], maxSessions: 2 };
  const sessions = new Sessions(
    (await readConfig(saved({ issuer: 'https://id.example', clients: 'any', server }))).server,
    console,
  );
  const countOf = async (person) =>
    (await sessions.ask(person, (client) => client.callTool({ name: 'count' }), AbortSignal.timeout(30_000)))
      .content[0].text;
  try {
    const counts = [];
    for (const person of ['ann', 'bo', 'ann', 'cy', 'ann', 'bo']) counts.push(await countOf(person));
    expect(counts.join()).toBe('1,1,2,1,3,1');
    const together = await Promise.allSettled(['ann', 'bo', 'cy'].map(countOf));
    expect(together).toMatchObject([
      { value: '4' },
      { value: '2' },
      { reason: { message: expect.stringMatching(/^Too many/) } },
    ]);
  } finally {
    await sessions.close();
  }
});

it.each([
  ['AWS_REGION', 'ap-southeast-2', []],
  ['TARGET', 'us-east-1', []],
  ['DATA_DIR', '/srv/Files 2027', []],
  ['BASE_URL', 'https://api.vendor.example/v2', []],
  ['DB_PASSWORD', 'us-east-1', ['us-east-1']],
  ['DB_PW', 'sunshine', ['sunshine']],
  ['VENDOR', 'open-sesame', ['open-sesame']],
  ['VENDOR', 'x7Gq2LmP9', ['x7Gq2LmP9']],
  ['PASSPHRASE', 'three plain words', ['three plain words']],
  [
    'DATABASE',
    'postgres://app:p%40ssword1@db/app',
    ['postgres://app:p%40ssword1@db/app', 'p%40ssword1', 'p@ssword1'],
  ],
])('hides of the variable %s=%s: %j', (name, value, secrets) => {
  const variable = `PROXIED_${name}`;
  process.env[variable] = value;
  expect(credentialsOf({ env: [variable], headers: {}, settings: {} }).secrets).toEqual(secrets);
  Reflect.deleteProperty(process.env, variable);
});

it.each([
  [{ audience: '0c1d' }, 'api://0c1d/v'],
  [{ audience: '0c1d', applicationIdUri: 'https://files.example/' }, 'https://files.example/v'],
])('names its scopes as Entra does, with %j', async (more, scope) => {
  const file = {
    issuer: 'https://id.example',
    claims: 'entra',
    clients: 'any',
    server: { command: 'x' },
    tools: { a: { verb: 'v', resource: 'r' } },
  };
  const handle = endpointOf(new URL('https://files.example/mcp'), undefined, {
    config: await readConfig(saved({ ...file, ...more })),
  });
  const response = await handle(
    new Request('https://files.example/.well-known/oauth-protected-resource/mcp'),
  );
  expect(await response.json()).toMatchObject({ scopes_supported: [scope] });
});

it.each([
  ['origins: [https://app.example/]', 'must be an origin'],
  ['tools: { a: { verb: v } }', 'line 3: tools.a[0]: must have just one of'],
  ['tools: { a: { verb: v, arg: x } }', 'unknown key "arg"'],
  ['tools: { a: [] }', 'must have a rule'],
  ['folders: { /a: one, /a/b: two }', 'is inside "/a"'],
  ['resources: { "a:*": &r { verb: v, resource: r }, "a:b": *r }', 'is inside "a:*"'],
  ['folders: { a/: one }', 'must be an absolute path'],
])('a file with %s is refused', (line, message) =>
  expect(
    readConfig(saved(`issuer: https://id.example\nserver: { command: x }\n${line}\nclients: any`)),
  ).rejects.toThrow(message),
);

it('a file that does not say which clients may call is refused', () =>
  expect(readConfig(saved('issuer: https://id.example\nserver: { command: x }'))).rejects.toThrow(
    'clients: must list the ids',
  ));
