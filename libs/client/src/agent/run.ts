import { randomUUID } from 'node:crypto';
import { types } from 'node:util';
import type { Party } from '../authority.js';
import { MAX_PRIOR_ACTORS } from '../chain-headers.js';
import { LONGEST_TIMER_MS } from '../deadline.js';
import { RefusedError, SignInRequiredError } from '../errors.js';
import { refuseStrayOptions } from '../http/options.js';
import type { Delegation, SentFact } from '../wire.js';
import { asDenied, type Denied } from './denied.js';
import type { SavedRun } from './saved-run.js';
import type { SignIn } from './sign-in.js';
import { type RunLog, type Start, Task, type TaskOptions } from './task.js';

/** On whose behalf a tool is called. It comes from your session or a verified token, never from the model. */
export interface Caller {
  readonly principal: string;
  readonly signal?: AbortSignal;
  /** The run that the call belongs to. A `Run` is itself a caller. */
  readonly run?: Run;
  /** As a guard's caller has it: the grants of group `*` do not count. A run has its own. */
  readonly excludeEveryone?: boolean;
  /** As a guard's caller has them: they go with each check. A run has its own. */
  readonly facts?: readonly SentFact[];
}

/** Rejects with a `NotEntitledError` if denied, and a `SaysoError` if there was no answer. */
export type Tool<Args, Result> = (args: Args, caller: Caller) => Promise<Result>;

/** The call begins at the first `next()`, and lasts until the iteration ends or is left. */
export interface StreamingTool<Args, Part> {
  (args: Args, caller: Caller): AsyncGenerator<Part, void>;
  readonly streams: true;
}

/** A call that needs a person, and what they have said. */
export interface NeededApproval {
  readonly id: string;
  readonly state: 'pending' | 'approved' | 'denied';
}

/** How each tool tells whether a call of it needs a person. A registered symbol, as a program may load this package twice. */
export const LOOK = Symbol.for('@sayso/client/look');

export type Look<Args> = (args: Args, caller: Caller) => Promise<NeededApproval | undefined>;

export interface RunOptions extends TaskOptions {
  /** What `run.stopped` and the audit log know it by. By default a new UUID. */
  id?: string;
  /** For a request of a model that runs elsewhere: Sayso is told of no run, unless the sender names one. */
  unnamed?: boolean;
  /** The only verbs that it may use. By default, whatever its tools require. */
  scopes?: readonly string[];
  /** When it ends. Unlike a signal, this is saved with the run. */
  deadline?: Date;
  signal?: AbortSignal;
}

/** How an agent that takes over a run can narrow its own part in it. */
export type Narrowing = Pick<RunOptions, 'scopes' | 'deadline' | 'signal'>;

export interface SubAgentOptions extends Narrowing {
  actor: string;
}

/** What a run inherits from the agent that it works for. */
interface Parent extends Pick<Delegation, 'actor' | 'priorActors' | 'run' | 'token' | 'requireRun'> {
  readonly scopes: readonly string[] | undefined;
  readonly deadline?: Date;
  readonly signal?: AbortSignal;
  readonly inside?: Inside;
}

interface Inside {
  readonly signIn: SignIn;
  /** The harness's own agent. A sub-agent draws on its budget, or each new name would bring a new one. */
  readonly budgetOf: string;
  readonly hasOwnSignal: boolean;
  readonly isUnnamed: boolean;
  readonly task: Task;
  /** What a guard held the sender of the request to. The run is held to it too. */
  readonly held: { readonly token?: string; readonly requireRun?: true };
}

/** Apart from the run, which tools see and frameworks log. */
const insides = new WeakMap<Run, Inside>();

export function insideOf(run: Run): Inside {
  const inside = insides.get(run);
  if (inside) return inside;
  throw new RefusedError('invalid_request', 'run: must be what harness.run() gave, not a copy');
}

/** One piece of an agent's work for one user. It holds no authority: each call is judged as it starts. */
export class Run implements Caller {
  readonly id: string;
  readonly principal: string;
  readonly actor: string;
  /** The agents that this one works for, the nearest first. */
  readonly priorActors: readonly string[];
  readonly scopes: readonly string[] | undefined;
  readonly deadline: Date | undefined;
  /** Fires when the run's own signal does, or with a `SignInRequiredError`. Give it to the model's loop. */
  readonly signal: AbortSignal;

  constructor(
    signIn: SignIn,
    { id, actor, scopes, deadline, signal }: Pick<RunOptions, 'id'> & SubAgentOptions,
    { log, start, isUnnamed = false }: { log: RunLog; start?: Start; isUnnamed?: boolean },
    parent?: Parent,
  ) {
    // A string's `includes` would match any part of a verb.
    if (scopes !== undefined && !Array.isArray(scopes)) {
      throw new RefusedError('invalid_option', 'scopes: must be an array of verbs');
    }
    if (deadline !== undefined && !(types.isDate(deadline) && deadline.getTime() >= 0)) {
      throw new RefusedError('invalid_option', 'deadline: must be a Date');
    }
    const chain = new Set(parent ? [parent.actor, ...(parent.priorActors ?? [])] : []);
    chain.delete(actor);
    if (chain.size > MAX_PRIOR_ACTORS) {
      throw new RefusedError(
        'too_large',
        `actor: a chain holds at most ${MAX_PRIOR_ACTORS} agents before it`,
      );
    }
    const narrowed =
      scopes?.filter((scope: string) => parent?.scopes?.includes(scope) ?? true) ?? parent?.scopes;

    // A sub-agent keeps the id, so that stopping a run stops all of it.
    this.id = parent?.run ?? id ?? randomUUID();
    this.principal = signIn.principal;
    this.actor = actor;
    this.priorActors = Object.freeze([...chain]);
    this.scopes = narrowed && Object.freeze([...narrowed]);
    this.deadline = earlier(deadline, parent?.deadline);
    this.signal = AbortSignal.any(
      [signIn.ended, parent?.signal ?? [], signal ?? [], this.deadline ? signalAt(this.deadline) : []].flat(),
    );
    insides.set(this, {
      signIn,
      budgetOf: parent?.inside?.budgetOf ?? actor,
      hasOwnSignal: signal !== undefined || (parent?.inside?.hasOwnSignal ?? false),
      isUnnamed: parent?.inside?.isUnnamed ?? isUnnamed,
      task: parent?.inside?.task ?? new Task(log, this.id, this.principal, start),
      held: parent?.inside?.held ?? {
        ...(parent?.token !== undefined && { token: parent.token }),
        ...(parent?.requireRun && { requireRun: true }),
      },
    });
    Object.freeze(this);
  }

  /** The same run in another agent's hands. Scopes that this one lacks are left out. */
  subAgent(options: SubAgentOptions): Run {
    refuseStrayOptions(options, ['actor', 'scopes', 'deadline', 'signal']);
    if (!options.actor) throw new RefusedError('invalid_option', 'actor: is required');
    const { id, actor, priorActors, scopes, deadline, signal } = this;
    const inside = insideOf(this);
    return new Run(
      inside.signIn,
      options,
      { log: {} },
      { run: id, actor, priorActors, scopes, deadline, signal, inside },
    );
  }

  /** Resolves once the run's start is durable. Calls wait for that themselves; wait before you give its id to others. */
  async started(): Promise<void> {
    await insideOf(this).task.started();
  }

  /** Stops the whole run for good, with its sub-agents, its saved jobs and the calls that are running. */
  async end(): Promise<void> {
    await insideOf(this).task.end();
  }

  /**
   * The approval that this call needs, for a framework that asks the person before it calls a tool. Undefined if it
   * needs none, or would be denied anyway. It runs nothing and uses up nothing.
   */
  async approvalFor<Args>(
    tool: Tool<Args, unknown> | StreamingTool<Args, unknown>,
    args: Args,
    options: Pick<Caller, 'signal'> = {},
  ): Promise<NeededApproval | undefined> {
    const look = (tool as { [LOOK]?: Look<Args> })[LOOK];
    if (!look) throw new RefusedError('invalid_request', 'tool: must be what harness.tool() gave');
    return look(args, callerOf(this, options));
  }

  /** For a queue, from which `harness.resume` takes it with all its limits. To add some, save a sub-agent. */
  save(...options: []): SavedRun {
    const { id, principal, actor, priorActors, scopes } = this;
    const { signIn, hasOwnSignal, isUnnamed, task, held } = insideOf(this);
    if ((options as unknown[]).length > 0)
      throw new RefusedError(
        'invalid_option',
        'save: takes no options; give the run its scopes and deadline',
      );
    this.signal.throwIfAborted();
    if (hasOwnSignal && !this.deadline) {
      throw new RefusedError(
        'invalid_option',
        'signal: cannot be saved, so the run needs a deadline to end it in the worker',
      );
    }
    const deadline = earlier(this.deadline, signIn.endsAt);
    const { facts } = signIn;
    // To leave them out would lift the blocks on a token's groups.
    if (facts && !deadline) {
      throw new RefusedError(
        'invalid_option',
        "deadline: is needed to save a run with facts, such as a token's groups, which no worker can renew",
      );
    }
    return {
      id,
      principal,
      actor,
      priorActors,
      scopes: scopes ?? null,
      // An unknown sign-in counts as older than any revocation.
      issuedAt: (signIn.issuedAt ?? new Date(0)).toISOString(),
      ...(deadline && { deadline: deadline.toISOString() }),
      ...(signIn.excludeEveryone && { excludeEveryone: true }),
      ...(facts && { facts: JSON.parse(JSON.stringify(facts)) as SentFact[] }),
      ...task.save(),
      ...(isUnnamed && { unnamed: true }),
      ...held,
    };
  }

  /** Calls a tool for a model: a denial is a result. It rejects if there was no answer, or the run is over. */
  async call<Args, Result>(
    tool: Tool<Args, Result>,
    args: Args,
    options: Pick<Caller, 'signal'> = {},
  ): Promise<Result | Denied> {
    return tool(args, callerOf(this, options)).catch(asDenied);
  }

  /** As `call`. A denial is the last part. */
  async *stream<Args, Part>(
    tool: StreamingTool<Args, Part>,
    args: Args,
    options: Pick<Caller, 'signal'> = {},
  ): AsyncGenerator<Part | Denied, void> {
    try {
      yield* tool(args, callerOf(this, options));
    } catch (error) {
      yield asDenied(error);
    }
  }
}

function callerOf(run: Run, options: Pick<Caller, 'signal'>): Caller {
  refuseStrayOptions(options, ['signal']);
  return { principal: run.principal, run, signal: options.signal };
}

/** The run as Sayso is to judge it, for a call that wants these verbs. It throws once the run's deadline has passed. */
export function partyOf(run: Run, verbs: readonly string[]): Party {
  const { principal, actor, priorActors, id, deadline } = run;
  if (deadline && Date.now() >= deadline.getTime()) throw pastDeadline();
  const {
    signIn: { issuedAt, excludeEveryone, token },
    budgetOf,
    isUnnamed,
    held,
  } = insideOf(run);
  const scopes = verbs.filter((verb) => run.scopes?.includes(verb) ?? true);
  return {
    principal,
    excludeEveryone,
    delegation: {
      actor,
      priorActors,
      scopes,
      run: isUnnamed ? undefined : id,
      issuedAt,
      budgetOf: budgetOf === actor ? undefined : budgetOf,
      token,
      ...held,
    },
  };
}

const pastDeadline = (): SignInRequiredError => new SignInRequiredError("the run's deadline has passed");

function earlier(left: Date | undefined, right: Date | undefined): Date | undefined {
  const time = Math.min(left?.getTime() ?? Infinity, right?.getTime() ?? Infinity);
  return time === Infinity ? undefined : new Date(time);
}

function signalAt(deadline: Date): AbortSignal {
  const controller = new AbortController();
  const wait = (): void => {
    const left = deadline.getTime() - Date.now();
    if (left <= 0) controller.abort(pastDeadline());
    else setTimeout(wait, Math.min(left, LONGEST_TIMER_MS)).unref();
  };
  wait();
  return controller.signal;
}
