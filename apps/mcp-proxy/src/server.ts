/* eslint-disable @typescript-eslint/no-deprecated -- The SDK marks `Server` so, and keeps it for uses like this. */
import type { Client, Progress, RequestOptions } from '@modelcontextprotocol/client';
import {
  type InputRequiredResult,
  ProtocolError,
  ProtocolErrorCode,
  Server,
  type ServerContext,
} from '@modelcontextprotocol/server';
import { type JsonObject, quote, SaysoError } from '#api';
import type { Requirement } from '#client';
import type { VerifiedCaller } from '#client/enforcement';
import type { Log } from '#log';
import { VERSION } from '#settings/version';
import type { Config, Rule } from './config.js';
import { withApproval } from './elicitation.js';
import { wordsFor } from './failures.js';
import { covers, type Gate } from './gate.js';
import { needOfUri, needsOf } from './needs.js';
import type { Sessions } from './sessions.js';

export interface Parts {
  readonly config: Config;
  readonly gate: Gate;
  readonly sessions: Sessions;
  readonly log: Log;
}

const LONGEST_CALL_MS = 3_600_000;

/** Outside the range that JSON-RPC and MCP reserve. */
const NOT_DONE = 1;

/** The server for one request of one caller. A method that has no handler here is never passed on. */
export function serverFor(caller: VerifiedCaller, { config, gate, sessions, log }: Parts): Server {
  const [hasPrompts, hasResources] = [config.prompts.size > 0, Object.keys(config.resources).length > 0];
  const capabilities = {
    tools: {},
    ...(hasPrompts && { prompts: {} }),
    ...(hasResources && { resources: {} }),
  };
  const server = new Server(
    { name: 'sayso-mcp-proxy', version: VERSION },
    { capabilities, instructions: sessions.catalog.instructions },
  );

  async function unknown(kind: string, name: string, code = ProtocolErrorCode.InvalidParams): Promise<never> {
    const problem =
      code === ProtocolErrorCode.MethodNotFound ? 'Method not found' : `there is no ${kind} ${quote(name)}`;
    await gate.record(caller, 'unmapped', name, problem);
    throw new ProtocolError(code, problem);
  }
  const refuse = (error: unknown): never => {
    throw new ProtocolError(NOT_DONE, wordsFor(error, log));
  };
  const list = <Result>(
    { mcpReq }: ServerContext,
    request: (client: Client) => Promise<Result>,
  ): Promise<Result> => sessions.catalog.ask(request, mcpReq.signal).catch(refuse);
  const offeredBy =
    (mapped: Config['tools']) =>
    ({ name }: { name: string }) => {
      const rules = mapped.get(name);
      return rules !== undefined && covers(caller, rules);
    };

  async function forward<Result>(
    context: ServerContext,
    call: JsonObject,
    needsNow: () => Requirement[] | Promise<Requirement[]>,
    request: (client: Client, options: RequestOptions) => Promise<Result>,
  ): Promise<Result | InputRequiredResult> {
    // The needs are found anew after a wait, in which a path may have come to lead elsewhere.
    return withApproval(context, config.approvalUrl, async () =>
      gate.pass(caller, await needsNow(), call, context.mcpReq.signal, (signal) => {
        const options = { signal, timeout: LONGEST_CALL_MS, onprogress: progressRelayOf(context) };
        return sessions.ask(caller.principal, (client) => request(client, options), signal);
      }),
    );
  }
  const needsIn = (name: string, rules: Rule[], args: JsonObject = {}): Promise<Requirement[]> =>
    needsOf(rules, args, config, (need) => gate.asSpelt(caller, need)).catch(async (error: unknown) => {
      if (error instanceof SaysoError) await gate.record(caller, 'arguments', name, error.message);
      throw error;
    });

  server.fallbackRequestHandler = ({ method }) => unknown('method', method, ProtocolErrorCode.MethodNotFound);
  server.setRequestHandler('tools/list', async (_, context) => {
    const { tools } = await list(context, (client) => client.listTools());
    return { tools: tools.filter(offeredBy(config.tools)) };
  });
  server.setRequestHandler('tools/call', async ({ params: { name, arguments: args } }, context) => {
    const rules = config.tools.get(name);
    if (!rules) return unknown('tool', name);
    return forward(
      context,
      callOf('tool', name, args),
      () => needsIn(name, rules, args),
      (client, options) => client.callTool({ name, arguments: args }, options),
    ).catch((error: unknown) => ({
      isError: true,
      content: [{ type: 'text' as const, text: wordsFor(error, log) }],
    }));
  });

  if (hasPrompts) {
    server.setRequestHandler('prompts/list', async (_, context) => {
      const { prompts } = await list(context, (client) => client.listPrompts());
      return { prompts: prompts.filter(offeredBy(config.prompts)) };
    });
    server.setRequestHandler('prompts/get', async ({ params: { name, arguments: args } }, context) => {
      const rules = config.prompts.get(name);
      if (!rules) return unknown('prompt', name);
      return forward(
        context,
        callOf('prompt', name, args),
        () => needsIn(name, rules, args),
        (client, options) => client.getPrompt({ name, arguments: args }, options),
      ).catch(refuse);
    });
  }

  if (hasResources) {
    server.setRequestHandler('resources/list', async (_, context) => {
      const { resources } = await sessions
        .ask(caller.principal, (client) => client.listResources(), context.mcpReq.signal)
        .catch(refuse);
      const needs = resources.map(({ uri }) => needOfUri(uri, config));
      const shown = new Set<Requirement | undefined>();
      for (const need of new Set(needs))
        if (need && (await gate.shows(caller, need).catch(refuse))) shown.add(need);
      return { resources: resources.filter((_resource, index) => shown.has(needs[index])) };
    });
    server.setRequestHandler('resources/templates/list', () => ({ resourceTemplates: [] }));
    server.setRequestHandler('resources/read', async ({ params: { uri } }, context) => {
      const need = needOfUri(uri, config);
      if (!need) return unknown('resource', uri);
      // Without the server's word on caching, which would let a client keep or share what a revocation ends.
      return forward(
        context,
        { uri },
        () => [need],
        async (client, options) => ({
          contents: (await client.readResource({ uri }, options)).contents,
        }),
      ).catch(refuse);
    });
  }
  return server;
}

/** The arguments stay at the top, where a long one is abridged by itself. */
function callOf(kind: 'tool' | 'prompt', name: string, args: JsonObject = {}): JsonObject {
  const fields = Object.entries(args).map(([field, value]) => [`arguments.${field}`, value] as const);
  return { [kind]: name, ...Object.fromEntries(fields) };
}

function progressRelayOf({ mcpReq }: ServerContext): ((progress: Progress) => void) | undefined {
  const progressToken = mcpReq._meta?.progressToken;
  if (progressToken === undefined) return undefined;
  return (progress) => {
    mcpReq
      .notify({ method: 'notifications/progress', params: { ...progress, progressToken } })
      .catch(() => undefined);
  };
}
