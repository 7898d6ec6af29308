/** A tool as each framework's `execute`. The run reaches it beside the model's arguments, never among them. */
import type { Denied } from './denied.js';
import type { Run } from './run.js';
import type { StreamingTool, Tool } from './tool.js';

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
  return (args, options) => {
    const [run, signal] = [runOf(source, options), options.abortSignal];
    return 'streams' in tool ? run.stream(tool, args, { signal }) : run.call(tool, args, { signal });
  };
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
  return async (args, config) => runOf(source, config).call(tool, args, { signal: config.signal });
}
