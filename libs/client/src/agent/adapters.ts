/** A tool as each framework's `execute`. The run reaches it beside the model's arguments, never among them. */
import { NotEntitledError } from '../errors.js';
import { asDenied, type Denied, fitForModel } from './denied.js';
import { deniedMessage, resultMessage } from './langchain-output.js';
import type { Run, StreamingTool, Tool } from './run.js';

/** The run, or how to find it in what the framework passes to a tool. */
export type RunSource<Passed> = Run | ((passed: Passed) => Run);

interface VercelOptions {
  abortSignal?: AbortSignal;
  /** Version 6's name for `context`. */
  experimental_context?: unknown;
  context?: unknown;
}

interface LangChainConfig {
  signal?: AbortSignal;
  context?: unknown;
  configurable?: Record<string, unknown>;
  toolCall?: { id?: string };
}

function runOf<Passed>(source: RunSource<Passed>, passed: Passed): Run {
  return typeof source === 'function' ? source(passed) : source;
}

/**
 * For the Vercel AI SDK.
 *
 * @example
 * tool({ description, inputSchema, execute: forVercel(invite, run) })
 */
export function forVercel<Args, Part>(
  tool: StreamingTool<Args, Part>,
  run: RunSource<VercelOptions>,
): (args: Args, options: VercelOptions) => AsyncIterable<Part | Denied>;
export function forVercel<Args, Result>(
  tool: Tool<Args, Result>,
  run: RunSource<VercelOptions>,
): (args: Args, options: VercelOptions) => Promise<Result | Denied>;
export function forVercel<Args, Result>(
  tool: Tool<Args, Result> | StreamingTool<Args, Result>,
  source: RunSource<VercelOptions>,
): (args: Args, options: VercelOptions) => unknown {
  // The SDK calls `execute` on its tool.
  return function (this: { toModelOutput?: unknown } | undefined, args, options) {
    const run = runOf(source, options);
    const caller = { principal: run.principal, run, signal: options.abortSignal };
    const failed = (error: unknown): Denied => {
      const denied = deniedBy(error);
      // `toModelOutput` knows only the tool's own results. An error passes it by, and its message reaches the model.
      if (this?.toModelOutput) throw Object.assign(new Error(denied.message, { cause: error }), denied);
      return denied;
    };
    return 'streams' in tool ? endingWith(failed, tool(args, caller)) : tool(args, caller).catch(failed);
  };
}

async function* endingWith<Part>(
  failed: (error: unknown) => Denied,
  parts: AsyncIterable<Part>,
): AsyncGenerator<Part | Denied> {
  try {
    yield* parts;
  } catch (error) {
    yield failed(error);
  }
}

function deniedBy(error: unknown): Denied {
  if (error instanceof NotEntitledError) return asDenied(error);
  throw fitForModel(error);
}

/**
 * For LangChain.js.
 *
 * @example
 * tool(forLangChain(invite, run), { name: 'invite', description, schema })
 */
export function forLangChain<Args, Result>(
  tool: Tool<Args, Result>,
  source: RunSource<LangChainConfig>,
): (args: Args, config: LangChainConfig) => Promise<Result | Denied> {
  return async (args, config) => {
    const run = runOf(source, config);
    // Without the id of a model's call, LangChain makes no message, and hands the value to the program as it is.
    const isForModel = config.toolCall?.id !== undefined;
    return tool(args, { principal: run.principal, run, signal: config.signal }).then(
      (result) => (isForModel ? (resultMessage(result) as Result) : result),
      (error: unknown) => (isForModel ? (deniedMessage(deniedBy(error)) as Denied) : deniedBy(error)),
    );
  };
}
