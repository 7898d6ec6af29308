import { once } from 'node:events';
import { describe, expect, it } from '@jest/globals';
import { tool as langChainTool } from '@langchain/core/tools';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import {
  McpServer as McpServerV1,
  ResourceTemplate as ResourceTemplateV1,
} from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import {
  createMcpHandler,
  InMemoryTransport,
  McpServer,
  ResourceTemplate,
} from '@modelcontextprotocol/server';
import { generateText, stepCountIs, streamText, tool as vercelTool } from 'ai';
import { convertArrayToReadableStream, MockLanguageModelV3 } from 'ai/test';
import express from 'express';
import { z } from 'zod';
import { forLangChain, forVercel, type Run } from '../src/agent/index.js';
import { Guard } from '../src/guard/index.js';
import {
  checkedCallback,
  forMcp,
  installInMcp,
  mcpAuth,
  mcpAuthForExpress,
  publicCallback,
} from '../src/mcp/index.js';
import { INVITE, on, READ, useAgentWorld } from './agent-world.js';
import { withFakeServer } from './fake-server.js';

const world = useAgentWorld();

const schema = z.object({ workspace: z.string() });
const whenDenied = 'An admin must invite into this workspace.';
const DENIED = { denied: true, reason: 'originator_not_entitled', message: whenDenied };

const inviting = (harness = world.harness) =>
  harness.tool({
    audience: world.workspaces.audience,
    requires: ({ workspace }: z.infer<typeof schema>) => ({ verb: INVITE, resource: workspace }),
    whenDenied,
    execute: async (_args, { fetch }) => (await fetch('/')).json(),
  });

/** A tool that runs until its signal fires, and promises of its start and of that. */
function waiting() {
  let begin;
  const begun = new Promise<AbortSignal>((resolve) => (begin = resolve));
  const tool = world.harness.tool({
    requires: on(READ),
    execute: (_args: object, { signal }) => (begin(signal), once(signal, 'abort')),
  });
  return { tool, begun, aborted: begun.then((signal) => once(signal, 'abort')) };
}

/** Tools whose errors name Sayso's address, and say that its key is wrong. */
const broken = () =>
  [{ fetch: () => Promise.reject(new Error('down')) }, { key: 'wrong' }].map((more) => {
    const harness = world.harnessWith({ sayso: world.connect(more) });
    return [inviting(harness), harness.run({ principal: 'anyone' })] as const;
  });
const OUR_WORDS =
  /^(authority cannot be confirmed at the moment|this tool is not set up correctly, so nobody can use it)$/;

describe('the Vercel AI SDK', () => {
  const usage = { inputTokens: {}, outputTokens: {} } as never;
  const finishReason = { unified: 'tool-calls', raw: undefined } as const;
  const toolCall = {
    type: 'tool-call',
    toolCallId: 'call',
    toolName: 'act',
    input: '{"workspace":"ws"}',
  } as const;
  const model = () =>
    new MockLanguageModelV3({
      doGenerate: async () => ({ content: [toolCall], finishReason, usage, warnings: [] }),
      doStream: async () => ({
        stream: convertArrayToReadableStream([toolCall, { type: 'finish', finishReason, usage }]),
      }),
    });

  it('gives the model a result, then a denial, and never a token', async () => {
    const user = await world.user();
    const execute = forVercel(inviting(), (options) => options.experimental_context as Run);
    const asked = model();
    const { steps } = await generateText({
      model: asked,
      prompt: 'Invite them.',
      tools: { act: vercelTool({ inputSchema: schema, execute }) },
      experimental_context: world.harness.run(user),
      onStepFinish: async () => void (await user.revoke()),
      stopWhen: stepCountIs(3),
    });
    expect(steps.map(({ toolResults }) => toolResults[0]?.output)).toEqual([
      { user: user.principal },
      DENIED,
      DENIED,
    ]);
    const seen = JSON.stringify([asked.doGenerateCalls, steps]);
    expect(seen).toContain(whenDenied);
    for (const token of [user.accessToken, world.workspaces.requests.at(-1)!.token])
      expect(seen).not.toContain(token);
  });

  async function toldBy(more) {
    const asked = model();
    const tools = { act: vercelTool({ inputSchema: schema, ...more }) };
    await generateText({ model: asked, prompt: 'Act.', tools, stopWhen: stepCountIs(2) });
    return asked.doGenerateCalls[1].prompt.at(-1).content[0].output.value;
  }

  it("takes a denial past a tool's toModelOutput", async () => {
    const toModelOutput = ({ output }) => ({ type: 'text', value: output.user.toUpperCase() });
    const toldTo = (user) =>
      toldBy({ execute: forVercel(inviting(), world.harness.run(user)), toModelOutput });
    expect(await toldTo(await world.user())).toMatch(/^USER_/);
    expect(await toldTo(await world.user({ role: 'viewer' }))).toBe(whenDenied);
  });

  it('tells the model nothing of Sayso when a call fails', async () => {
    for (const [tool, run] of broken())
      expect(await toldBy({ execute: forVercel(tool, run) })).toMatch(OUR_WORDS);
  });

  it("streams a tool's parts as they come", async () => {
    const counting = world.harness.streamingTool({
      requires: on(READ),
      async *execute() {
        yield* [1, 2];
      },
    });
    const execute = forVercel(counting, world.harness.run(await world.user()));
    const { fullStream } = streamText({
      model: model(),
      prompt: 'Count.',
      tools: { act: vercelTool({ inputSchema: schema, execute }) },
    });
    const results: unknown[] = [];
    for await (const part of fullStream)
      if (part.type === 'tool-result') results.push([part.output, part.preliminary ?? false]);
    expect(results).toEqual([
      [1, true],
      [2, true],
      [2, false],
    ]);
  });

  it('passes its abort signal on', async () => {
    const { tool, begun, aborted } = waiting();
    const stop = new AbortController();
    const tools = {
      act: vercelTool({
        inputSchema: schema,
        execute: forVercel(tool, world.harness.run(await world.user())),
      }),
    };
    const generating = generateText({ model: model(), prompt: 'Wait.', tools, abortSignal: stop.signal });
    const signal = await begun;
    stop.abort('enough');
    await Promise.allSettled([generating, aborted]);
    expect(signal.reason).toBe('enough');
  });
});

describe('LangChain.js', () => {
  it('gives the model a result or a denial, for the run in its context', async () => {
    const execute = forLangChain(inviting(), (config) => (config.context as { run: Run }).run);
    const tool = langChainTool(execute, { name: 'invite', schema });
    const invoke = async (user) => {
      const call = { type: 'tool_call', id: 'call', name: 'invite', args: { workspace: 'ws' } } as const;
      const message = await tool.invoke(call, { context: { run: world.harness.run(user) } } as never);
      return JSON.parse(message.content as string);
    };
    const admin = await world.user();
    expect(await invoke(admin)).toEqual({ user: admin.principal });
    expect(await invoke(await world.user({ role: 'viewer' }))).toEqual(DENIED);
  });

  const call = { type: 'tool_call', id: 'call', name: 'act', args: { workspace: 'ws' } } as const;
  const messageOf = (tool, run, responseFormat = 'content') =>
    langChainTool(forLangChain(tool, run), { name: 'act', schema, responseFormat }).invoke(call);

  it('gives a denial as the content of a tool that has an artifact', async () => {
    const run = world.harness.run({ principal: 'stranger' });
    expect(await messageOf(inviting(), run, 'content_and_artifact')).toMatchObject({
      content: JSON.stringify(DENIED),
      artifact: undefined,
    });
  });

  it('gives rows as JSON, and content blocks as they are', async () => {
    const run = world.harness.run(await world.user());
    const giving = (result, format?) =>
      messageOf(world.harness.tool({ requires: on(READ), execute: () => result }), run, format);
    const [row, blocks] = [{ type: 'file', name: 'plan' }, [{ type: 'text', text: 'the plan' }]];
    for (const rows of [[], [row], [row, row], [[], [row]]]) {
      expect((await giving(rows)).content).toBe(JSON.stringify(rows));
      expect(await giving([rows, row], 'content_and_artifact')).toMatchObject({
        content: JSON.stringify(rows),
        artifact: row,
      });
    }
    expect((await giving(blocks)).content).toEqual(blocks);
  });

  it('tells the model nothing of Sayso when a call fails', async () => {
    for (const [tool, run] of broken()) await expect(messageOf(tool, run)).rejects.toThrow(OUR_WORDS);
  });

  it('passes its abort signal on', async () => {
    const { tool, begun, aborted } = waiting();
    const stop = new AbortController();
    const execute = forLangChain(tool, world.harness.run(await world.user()));
    const invoking = langChainTool(execute, { name: 'wait', schema }).invoke(
      { workspace: 'ws' },
      { signal: stop.signal },
    );
    const signal = await begun;
    stop.abort('enough');
    await Promise.allSettled([invoking, aborted]);
    expect(signal.reason).toBe('enough');
  });
});

describe('an MCP server', () => {
  const resourceMetadataUrl = 'https://tools.example/.well-known/oauth-protected-resource';
  // The server is the provider's client `assistant`, and the audience of the tokens that it is called with.
  const guard = () => new Guard({ sayso: world.sayso, issuer: world.idp.issuer, audience: 'assistant' });

  /** Version 2 behind a web handler, without a socket. */
  function serve(register: (server: McpServer) => unknown, clients: string[] | 'any' = 'any') {
    const authenticate = mcpAuth(guard(), { clients, resourceMetadataUrl });
    const handler = createMcpHandler(() => {
      const server = installInMcp(new McpServer({ name: 'tools', version: '1' }));
      register(server);
      return server;
    });
    return async (url, init?) => {
      const request = new Request(url, init);
      const authInfo = await authenticate(request);
      return authInfo instanceof Response ? authInfo : handler.fetch(request, { authInfo });
    };
  }

  async function callAs(
    { accessToken },
    { url = 'http://127.0.0.1/mcp', fetch, headers = {}, signal }: Record<string, unknown>,
  ) {
    const client = new Client({ name: 'test', version: '1' }, { versionNegotiation: { mode: 'auto' } });
    const requestInit = { headers: { authorization: `Bearer ${accessToken}`, ...headers } };
    await client.connect(new StreamableHTTPClientTransport(new URL(url), { fetch, requestInit }));
    return client
      .callTool({ name: 'act', arguments: { workspace: 'ws' } }, { signal })
      .finally(() => client.close());
  }

  async function expectStory(reach: object) {
    const admin = await world.user();
    const headers = { 'sayso-run': 'planned', 'sayso-prior-actors': 'planner' };
    expect(await callAs(admin, { ...reach, headers })).toMatchObject({
      structuredContent: { user: admin.principal },
    });
    expect(world.workspaces.requests.at(-1)).toMatchObject({
      claims: { aud: 'workspaces', scope: INVITE },
      'sayso-run': 'planned',
      'sayso-prior-actors': 'assistant, planner',
    });
    await admin.revoke();
    expect(await callAs(admin, reach)).toMatchObject({
      isError: true,
      content: [{ type: 'text', text: whenDenied }],
    });
  }

  it("on version 2 exchanges the caller's token, keeps the chain, and checks each call", () =>
    expectStory({
      fetch: serve((server) =>
        server.registerTool('act', { inputSchema: schema }, forMcp(inviting(), world.harness)),
      ),
    }));

  it('on version 1 does the same, behind Express', async () => {
    const app = express().post(
      '/mcp',
      mcpAuthForExpress(guard(), { clients: 'any' }),
      async (request, response) => {
        const server = installInMcp(new McpServerV1({ name: 'tools', version: '1' }));
        server.registerTool('act', { inputSchema: schema.shape }, forMcp(inviting(), world.harness));
        const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
        await server.connect(transport);
        await transport.handleRequest(request, response);
      },
    );
    await withFakeServer(app, async (url) => {
      await expectStory({ url: `${url}/mcp` });
      expect((await fetch(`${url}/mcp`, { method: 'POST' })).status).toBe(401);
    });
  });

  it('takes only the clients that it lists, and has to be told which', async () => {
    const user = await world.user();
    const { client } = await guard().authenticate({
      headers: { authorization: `Bearer ${user.accessToken}` },
    });
    const register = (server) =>
      server.registerTool('act', { inputSchema: schema }, forMcp(inviting(), world.harness));
    expect(await callAs(user, { fetch: serve(register, [client!]) })).toMatchObject({
      structuredContent: {},
    });
    await expect(callAs(user, { fetch: serve(register, ['another']) })).rejects.toThrow(/403|not one that/);
    expect(() => mcpAuth(guard(), {} as never)).toThrow('clients: must list');
  });

  it('checks a resource for its caller', async () => {
    const user = await world.user();
    const read = checkedCallback(
      guard(),
      (_uri, { id }) => ({ verb: READ, resource: id }),
      ({ href }: URL, { id }) => ({ contents: [{ uri: href, text: `plan of ${id}` }] }),
    );
    const fetch = serve((server) =>
      server.registerResource('plan', new ResourceTemplate('docs://{id}', { list: undefined }), {}, read),
    );
    const client = new Client({ name: 'test', version: '1' }, { versionNegotiation: { mode: 'auto' } });
    const requestInit = { headers: { authorization: `Bearer ${user.accessToken}` } };
    await client.connect(
      new StreamableHTTPClientTransport(new URL('http://127.0.0.1/mcp'), { fetch, requestInit }),
    );
    expect(await client.readResource({ uri: 'docs://ws' })).toMatchObject({
      contents: [{ text: 'plan of ws' }],
    });
    await expect(client.readResource({ uri: 'docs://other' })).rejects.toThrow('may not do this');
    await client.close();
  });

  it.each([
    [2, McpServer, ResourceTemplate],
    [1, McpServerV1, ResourceTemplateV1],
  ])('on version %i refuses whatever declares nothing', async (_version, Server, Template) => {
    const ran: string[] = [];
    const answer = () => (ran.push('ran'), { content: [], contents: [], messages: [], resources: [] });
    const server = installInMcp(new Server({ name: 'tools', version: '1' }));
    server.registerTool('open', {}, publicCallback(answer));
    server.registerTool('forgotten', {}, answer);
    server.registerTool('replaced', {}, publicCallback(answer)).update({ callback: answer });
    server.registerPrompt('forgotten', {}, answer);
    server.registerResource('one', 'docs://one', {}, answer);
    const template = new Template('rows://{id}', { list: answer, complete: { id: () => ['secret'] } });
    server.registerResource('rows', template, {}, answer);
    const [near, far] = InMemoryTransport.createLinkedPair();
    const client = new Client({ name: 'test', version: '1' });
    await Promise.all([server.connect(far), client.connect(near)]);

    for (const name of ['forgotten', 'replaced'])
      expect(await client.callTool({ name })).toMatchObject({ isError: true });
    for (const ask of [
      () => client.getPrompt({ name: 'forgotten' }),
      () => client.readResource({ uri: 'docs://one' }),
      () => client.readResource({ uri: 'rows://7' }),
      () => client.listResources(),
    ])
      await expect(ask()).rejects.toThrow('is not from forMcp');
    await expect(
      client.complete({
        ref: { type: 'ref/resource', uri: 'rows://{id}' },
        argument: { name: 'id', value: '' },
      }),
    ).rejects.toThrow(/not found/i);
    expect(ran).toEqual([]);
    await client.callTool({ name: 'open' });
    expect(ran).toEqual(['ran']);
    expect(() => installInMcp(server)).toThrow('must come before');
    await client.close();
  });

  it('points a caller without a token, or with one for another service, to its metadata', async () => {
    const { accessToken } = await world.idp.signIn((await world.user()).principal, {
      audience: 'workspaces',
    });
    const challengeTo = async (headers) =>
      (await serve(() => {})('http://127.0.0.1/mcp', { headers })).headers.get('www-authenticate');
    const pointer = `resource_metadata="${resourceMetadataUrl}"`;
    expect(await challengeTo({})).toBe(`Bearer ${pointer}`);
    expect(await challengeTo({ authorization: `Bearer ${accessToken}` })).toBe(
      `Bearer error="invalid_token", ${pointer}`,
    );
  });

  it('stops a tool without an input schema when its client cancels', async () => {
    const { tool, begun, aborted } = waiting();
    const stop = new AbortController();
    const fetch = serve((server) => server.registerTool('act', {}, forMcp(tool, world.harness)));
    const calling = callAs(await world.user(), { fetch, signal: stop.signal });
    const signal = await begun;
    stop.abort();
    await Promise.allSettled([calling, aborted]);
    expect(signal.aborted).toBe(true);
  });

  it('names none of its own hosts in an outage', async () => {
    const harness = world.harnessWith({
      sayso: world.connect({ fetch: () => Promise.reject(new Error('down')) }),
    });
    const fetch = serve((server) =>
      server.registerTool('act', { inputSchema: schema }, forMcp(inviting(harness), harness)),
    );
    expect(await callAs(await world.user(), { fetch })).toMatchObject({
      isError: true,
      content: [{ text: 'authority cannot be confirmed at the moment' }],
    });
  });

  it('off HTTP acts for the run that it is given, and without one for nobody', async () => {
    const user = await world.user();
    const server = new McpServer({ name: 'tools', version: '1' });
    server.registerTool('given', { inputSchema: schema }, forMcp(inviting(), world.harness.run(user)));
    server.registerTool('unknown', { inputSchema: schema }, forMcp(inviting(), world.harness));
    const [near, far] = InMemoryTransport.createLinkedPair();
    const client = new Client({ name: 'test', version: '1' });
    await Promise.all([server.connect(far), client.connect(near)]);
    const call = (name) => client.callTool({ name, arguments: { workspace: 'ws' } });
    expect(await call('given')).toMatchObject({ structuredContent: { user: user.principal } });
    expect(await call('unknown')).toMatchObject({
      isError: true,
      content: [{ text: 'the request has not passed mcpAuth' }],
    });
    await client.close();
  });
});
