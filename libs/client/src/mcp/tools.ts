import { asDenied, fitForModel } from '../agent/denied.js';
import type { Harness } from '../agent/harness.js';
import type { Run, Tool } from '../agent/run.js';
import { NotEntitledError } from '../errors.js';
import { asDeclared } from '../guard/declarations.js';
import { isObject, type JsonObject } from '../json.js';
import { type Context, verifiedIn } from './context.js';

// Not an interface, which would lack the index signature that the SDK asks for.
type TextResult = {
  content: { type: 'text'; text: string }[];
  structuredContent?: JsonObject;
  isError?: true;
};

function asText(result: unknown): TextResult {
  const text = typeof result === 'string' ? result : JSON.stringify(result ?? null);
  return { content: [{ type: 'text', text }], ...(isObject(result) && { structuredContent: result }) };
}

/**
 * A tool as the callback of `registerTool`. Given the harness, each request is a run for the caller that
 * `mcpAuth` verified, whose token is exchanged and never passed on. On stdio, give it the run.
 *
 * @example
 * server.registerTool('invite', { inputSchema }, forMcp(invite, harness));
 */
export function forMcp<Args, Result, Presented = TextResult>(
  tool: Tool<Args, Result>,
  runs: Pick<Harness, 'run'> | Run,
  present: (result: Result) => Presented | TextResult = asText,
): (args: Args, context?: unknown) => Promise<NoInfer<Presented> | TextResult> {
  return asDeclared(async (first: Args, second?: unknown) => {
    // A tool without an input schema is given the context alone.
    const [args, context] = (second === undefined ? [{}, first] : [first, second]) as [Args, Context];
    // Under a new id for each request, no rule would see what came before, and no retry would find its approval.
    const run = 'run' in runs ? runs.run(userIn(context), { unnamed: true }) : runs;
    const signal = context.mcpReq?.signal ?? context.signal;
    try {
      return present(await tool(args, { principal: run.principal, run, signal }));
    } catch (error) {
      if (!(error instanceof NotEntitledError)) throw fitForModel(error);
      return { ...asText(asDenied(error).message), isError: true };
    }
  });
}

function userIn(context: Context): Parameters<Harness['run']>[0] {
  const { caller, token } = verifiedIn(context);
  // Without claims it was one of the service's own keys, which the provider must not see.
  return { ...caller, accessToken: caller.claims && token };
}
