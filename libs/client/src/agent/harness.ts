import { validTimeout } from '../deadline.js';
import { RefusedError } from '../errors.js';
import { misspeltIn, refuseStrayOptions, webUrlOf } from '../http/options.js';
import { type GroupsClaim, isGroupsClaim } from '../token-groups.js';
import { Approvals, type AskHuman } from './approvals.js';
import { Call, type Services } from './call.js';
import type { Provider } from './provider.js';
import type { Authority } from './revocation-watcher.js';
import {
  type Caller,
  LOOK,
  type Look,
  type Narrowing,
  Run,
  type RunOptions,
  type StreamingTool,
  type Tool,
} from './run.js';
import { type SavedRun, validSavedRun } from './saved-run.js';
import { refuseFalseLimits, SignIn, type User } from './sign-in.js';
import { startOf } from './task.js';
import { Tokens } from './tokens.js';
import type { StreamingToolDefinition, ToolDefinition, ToolPolicy } from './tool.js';

export interface HarnessOptions {
  sayso: Authority;
  /** The agent's id, which is its client id at the provider. With one, every call belongs to a run. */
  actor?: string;
  /** Where tools with an audience get their tokens. */
  provider?: Provider;
  /** As the guard's option: the groups in the user's token go with each check. */
  groups?: GroupsClaim;
  /** How long a running call goes on without a new answer from Sayso. By default 3 s; at least 1 s. */
  maxUnconfirmedMs?: number;
  /** Asks the human when a call needs approval. Without it or a wait, such a call is denied. */
  onApprovalRequired?: AskHuman;
  /** How long a call waits for the person's decision, and then goes on. By default 0. */
  waitForApprovalMs?: number;
}

/**
 * Wraps an agent's tools so that each call needs the user's authority as it stands, for as long as it runs.
 *
 * @example
 * const harness = new Harness({ sayso, actor: 'assistant', provider: tokenExchange(client) });
 * const invite = harness.tool({
 *   audience: { name: 'workspaces', url: 'https://workspaces.example' },
 *   requires: ({ workspace }: Invitation) => ({ verb: 'members:invite', resource: workspace }),
 *   execute: async (invitation, { fetch }) => (await fetch('/invitations', post(invitation))).json(),
 * });
 * await harness.run({ principal, accessToken }).call(invite, { workspace: 'ws_finance', email });
 */
export class Harness {
  readonly #services: Services;
  readonly #actor: string | undefined;
  readonly #provider: Provider | undefined;
  readonly #groups: GroupsClaim | undefined;

  constructor(options: HarnessOptions) {
    refuseStrayOptions(options, [
      'sayso',
      'actor',
      'provider',
      'groups',
      'maxUnconfirmedMs',
      'onApprovalRequired',
      'waitForApprovalMs',
    ]);
    const { sayso, actor, provider, groups, maxUnconfirmedMs = 3000, waitForApprovalMs = 0 } = options;
    if (provider && !actor) throw new RefusedError('invalid_option', 'actor: is required with a provider');
    if (!(maxUnconfirmedMs >= 1000))
      throw new RefusedError('invalid_option', 'maxUnconfirmedMs: must be at least 1000');
    if (typeof waitForApprovalMs !== 'number' || !(waitForApprovalMs >= 0))
      throw new RefusedError('invalid_option', 'waitForApprovalMs: must be a number, 0 or more');
    if (groups !== undefined && !(actor && isGroupsClaim(groups)))
      throw new RefusedError('invalid_option', 'groups: must be { claim, prefix? }, and needs an actor');
    this.#groups = groups;
    this.#actor = actor;
    this.#provider = provider;
    this.#services = {
      sayso,
      approvals: new Approvals(options.onApprovalRequired, waitForApprovalMs),
      tokens: provider && new Tokens(provider),
      maxUnconfirmedMs: validTimeout(maxUnconfirmedMs, 'maxUnconfirmedMs'),
    };
  }

  /** Begins a piece of work for the user. With `limits`, `expiresAt` or `start`, it is also started in Sayso. */
  run(user: User, options: RunOptions = {}): Run {
    refuseStrayOptions(options, [
      'id',
      'unnamed',
      'scopes',
      'deadline',
      'signal',
      'limits',
      'expiresAt',
      'start',
    ]);
    refuseFalseLimits(user);
    if (!this.#actor) throw new RefusedError('invalid_option', 'actor: the harness needs one to start a run');
    const start = startOf(this.#actor, options);
    // A start would narrow the sender's own calls too, and nobody vouches for the run that a header names.
    if (start && user.delegation?.run !== undefined) {
      throw new RefusedError(
        'invalid_option',
        "limits, expiresAt and start: the request is part of its sender's run; narrow your part with scopes or a deadline",
      );
    }
    if (options.unnamed && (start ?? options.id) !== undefined)
      throw new RefusedError('invalid_option', 'unnamed: does not go with id, limits, expiresAt or start');
    const run = new Run(
      new SignIn(user, { provider: this.#provider, groups: this.#groups }),
      { ...options, actor: this.#actor },
      { log: this.#services.sayso, start, isUnnamed: options.unnamed && user.delegation?.run === undefined },
      user.delegation,
    );
    // Each call waits for the start, and fails with it.
    run.started().catch(() => undefined);
    return run;
  }

  /** Goes on with a saved run, as its next agent. Its tools get the worker's own token, and name the person beside it. */
  resume(saved: SavedRun, options: Narrowing = {}): Run {
    refuseStrayOptions(options, ['scopes', 'deadline', 'signal']);
    if (!this.#actor)
      throw new RefusedError('invalid_option', 'actor: the harness needs one to resume a run');
    if (this.#provider && !this.#provider.ownToken) {
      throw new RefusedError(
        'invalid_option',
        'provider: a worker needs a token of its own, as clientCredentials gives',
      );
    }
    const { id, principal, actor, priorActors, scopes, issuedAt, deadline, ...terms } = validSavedRun(saved);
    const { excludeEveryone, facts, start, token, requireRun, unnamed } = terms;
    const signIn = new SignIn({ principal, issuedAt: new Date(issuedAt), excludeEveryone, facts }, {}, true);
    return new Run(
      signIn,
      { ...options, actor: this.#actor },
      { log: this.#services.sayso, start, isUnnamed: unnamed },
      {
        actor,
        priorActors,
        scopes: scopes ?? undefined,
        run: id,
        token,
        requireRun,
        deadline: deadline === undefined ? undefined : new Date(deadline),
      },
    );
  }

  tool<Args, Result>(definition: ToolDefinition<Args, Result>): Tool<Args, Result> {
    this.#validate(definition);
    const tool: Tool<Args, Result> = async (args, caller) => {
      const call = new Call(this.#services, definition, args, this.#callerOf(caller));
      try {
        const told = await call.begin();
        return await call.release(await call.step(() => definition.execute(args, told)));
      } finally {
        call.end();
      }
    };
    return Object.assign(tool, { [LOOK]: this.#lookOf(definition) });
  }

  /** A tool whose `execute` yields its result in parts. */
  streamingTool<Args, Part>(definition: StreamingToolDefinition<Args, Part>): StreamingTool<Args, Part> {
    this.#validate(definition);
    const callOf = (args: Args, caller: Caller): Call<Args, Part> =>
      new Call(this.#services, definition, args, this.#callerOf(caller));

    async function* stream(args: Args, caller: Caller): AsyncGenerator<Part, void> {
      const call = callOf(args, caller);
      const end = (): void => call.end();
      let parts: AsyncIterator<Part> | undefined;
      // A reader that gives up may never come back to end the iteration.
      call.signal.addEventListener('abort', end);
      try {
        const told = await call.begin();
        const source = (parts = await call.step(() =>
          definition.execute(args, told)[Symbol.asyncIterator](),
        ));
        for (;;) {
          const part = await call.step(() => source.next());
          call.signal.throwIfAborted();
          if (part.done) return;
          yield await call.release(part.value);
          call.signal.throwIfAborted();
        }
      } finally {
        call.signal.removeEventListener('abort', end);
        await call.step(() => parts?.return?.()).finally(end);
      }
    }
    return Object.assign(stream, { streams: true as const, [LOOK]: this.#lookOf(definition) });
  }

  #lookOf<Args, Result>(definition: ToolPolicy<Args, Result>): Look<Args> {
    return async (args, caller) => new Call(this.#services, definition, args, caller).neededApproval();
  }

  #validate<Args, Result>(definition: ToolPolicy<Args, Result>): void {
    refuseStrayOptions(definition, [
      'audience',
      'requires',
      'filter',
      'optionalScopes',
      'whenDenied',
      'execute',
    ]);
    const { audience, requires } = definition;
    if (typeof requires !== 'function')
      throw new RefusedError('invalid_option', 'requires: must be a function');
    if (audience === undefined) return;
    if (!audience.name) throw new RefusedError('invalid_option', 'audience: must be { name, url }');
    refuseStrayOptions(audience, ['name', 'url']);
    webUrlOf('audience.url', audience.url);
    if (!this.#provider)
      throw new RefusedError('invalid_option', 'audience: the harness has no provider to ask for a token');
  }

  /** A call that is taken as the person's own would pass by the agent's scopes, its suspension and the audit log. */
  #callerOf(given: (Caller & { delegation?: unknown }) | undefined): Caller {
    if (!given) throw new RefusedError('invalid_request', 'caller: is required, as a run or { principal }');
    if (given instanceof Run) return { principal: given.principal, run: given };
    const [stray, meant] =
      misspeltIn(given, ['principal', 'run', 'signal', 'excludeEveryone', 'facts']) ?? [];
    if (stray !== undefined && !(String(meant) in given))
      throw new RefusedError(
        'invalid_option',
        `${stray}: is not a field of a caller; did you mean ${String(meant)}?`,
      );
    if (!given.run && (this.#actor !== undefined || given.delegation !== undefined)) {
      throw new RefusedError('invalid_request', "caller: an agent's call needs a run, from harness.run()");
    }
    return given;
  }
}
