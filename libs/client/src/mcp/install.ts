/** Installs the guard in an MCP server, so that a tool, resource or prompt which declares nothing is refused. */
import { RefusedError } from '../errors.js';
import { asDeclared, declares } from '../guard/declarations.js';
import { GuardError } from '../guard/guard-error.js';
import type { Guard } from '../guard/guard.js';
import { type Declaration, requirementsOf } from '../guard/requirements.js';
import { refuseStrayOptions } from '../http/options.js';
import { verifiedIn } from './context.js';

export interface InstallInMcpOptions {
  /** Gives every verified caller the completions of prompts' and templates' arguments. */
  publicCompletions?: boolean;
}

interface Registered {
  update: (changes: Record<string, unknown>) => unknown;
}

/** `McpServer`, as both versions of the SDK have it. */
type McpServer = Record<string, ((...input: unknown[]) => Registered) | undefined> & {
  readonly server: { removeRequestHandler(method: string): void };
};

const REGISTRARS = ['registerTool', 'registerResource', 'registerPrompt', 'tool', 'resource', 'prompt'];
const REGISTRIES = ['Tools', 'Resources', 'ResourceTemplates', 'Prompts'].map((kind) => `_registered${kind}`);

/**
 * Refuses each callback that is not from `forMcp`, `checkedCallback` or `publicCallback`.
 *
 * @example
 * const server = installInMcp(new McpServer({ name: 'workspaces', version: '1.0.0' }));
 */
export function installInMcp<Server extends { server: object }>(
  server: Server,
  options: InstallInMcpOptions = {},
): Server {
  refuseStrayOptions(options, ['publicCompletions']);
  const mcp = server as unknown as McpServer;
  if (REGISTRIES.some((name) => Object.keys(mcp[name] ?? {}).length > 0))
    throw new RefusedError('invalid_option', 'installInMcp: must come before anything is registered');

  function settled<Result>(result: Result): Result {
    // They lie inside schemas, where they cannot be declared one by one.
    if (options.publicCompletions !== true) mcp.server.removeRequestHandler('completion/complete');
    return result;
  }
  for (const name of REGISTRARS) {
    const register = mcp[name]?.bind(mcp);
    if (!register) continue;
    mcp[name] = (...input) => {
      const registered = register(...input.map(gated));
      const { update } = registered;
      registered.update = (changes) =>
        settled(update({ ...changes, callback: gated(changes.callback), template: gated(changes.template) }));
      return settled(registered);
    };
  }
  return server;
}

/** A callback, or a resource template, whose `list` is one. Anything else stays as it is. */
function gated(given: unknown): unknown {
  if (typeof given === 'function') return declares(given) ? given : refuse;
  const { listCallback } = Object(given) as { listCallback?: unknown };
  return listCallback
    ? Object.create(given as object, { listCallback: { value: gated(listCallback) } })
    : given;
}

function refuse(): never {
  throw new GuardError('undeclared', 'this callback is not from forMcp, checkedCallback or publicCallback');
}

/**
 * The callback of a resource, a prompt or a template's `list`, which runs only if the caller meets the requirements.
 *
 * @example
 * server.registerResource('plan', 'docs://plan', {}, checkedCallback(guard, { verb, resource }, readPlan));
 */
export function checkedCallback<Input extends unknown[], Result>(
  guard: Pick<Guard, 'require'>,
  declared: Declaration<NoInfer<Input>>,
  callback: (...input: Input) => Result | Promise<Result>,
): (...input: Input) => Promise<Result> {
  return asDeclared(async (...input: Input) => {
    const { caller } = verifiedIn(input.at(-1));
    await guard.require(caller, await requirementsOf(declared, input));
    return callback(...input);
  });
}

/** Opens a callback to every verified caller. */
export function publicCallback<Input extends unknown[], Result>(
  callback: (...input: Input) => Result,
): (...input: Input) => Result {
  return asDeclared((...input: Input) => callback(...input));
}
