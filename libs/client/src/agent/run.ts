import { randomUUID } from 'node:crypto';
import { MAX_PRIOR_ACTORS } from '../chain-headers.js';
import { RefusedError } from '../errors.js';
import type { Delegation } from '../requests.js';
import { asDenied, type Denied } from './denied.js';
import type { SavedRun } from './saved-run.js';
import type { SignIn } from './sign-in.js';
import type { Caller, StreamingTool, Tool } from './tool.js';

export interface RunOptions {
  /** What `run.stopped` and the audit log know it by. By default a new UUID. */
  id?: string;
  /** The only verbs that it may use. By default, whatever its tools require. */
  scopes?: readonly string[];
  signal?: AbortSignal;
}

export interface SubAgentOptions extends Omit<RunOptions, 'id'> {
  actor: string;
}

/** What a run inherits from the agent that it works for. */
interface Parent extends Pick<Delegation, 'actor' | 'priorActors' | 'run'> {
  readonly scopes: readonly string[] | undefined;
}

/** Apart from the run, which tools see and frameworks log. */
const signIns = new WeakMap<Run, SignIn>();

export function signInOf(run: Run): SignIn {
  const signIn = signIns.get(run);
  if (signIn) return signIn;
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
  /** Fires when the run's own signal does, or with a `SignInRequiredError`. Give it to the model's loop. */
  readonly signal: AbortSignal;

  constructor(signIn: SignIn, { id, actor, scopes, signal }: RunOptions & SubAgentOptions, parent?: Parent) {
    // A string's `includes` would match any part of a verb.
    if (typeof scopes === 'string') {
      throw new RefusedError('invalid_option', 'scopes: must be an array of verbs');
    }
    const chain = new Set(parent ? [parent.actor, ...(parent.priorActors ?? [])] : []);
    chain.delete(actor);
    if (chain.size > MAX_PRIOR_ACTORS) {
      throw new RefusedError(
        'too_large',
        `actor: a chain holds at most ${MAX_PRIOR_ACTORS} agents before it`,
      );
    }
    const narrowed = scopes?.filter((scope) => parent?.scopes?.includes(scope) ?? true) ?? parent?.scopes;

    // A sub-agent keeps the id, so that stopping a run stops all of it.
    this.id = parent?.run ?? id ?? randomUUID();
    this.principal = signIn.principal;
    this.actor = actor;
    this.priorActors = Object.freeze([...chain]);
    this.scopes = narrowed && Object.freeze([...narrowed]);
    this.signal = AbortSignal.any(signal ? [signIn.ended, signal] : [signIn.ended]);
    signIns.set(this, signIn);
    Object.freeze(this);
  }

  /** The same run in another agent's hands. Scopes that this one lacks are left out. */
  subAgent({ actor, scopes, signal }: SubAgentOptions): Run {
    const signals = signal ? [this.signal, signal] : [this.signal];
    const parent = { actor: this.actor, priorActors: this.priorActors, scopes: this.scopes, run: this.id };
    return new Run(signInOf(this), { actor, scopes, signal: AbortSignal.any(signals) }, parent);
  }

  /** For a queue, from which `harness.resume` takes it. Save a run with `scopes`, to bound what the worker may do. */
  save(): SavedRun {
    const { id, principal, actor, priorActors, scopes } = this;
    return {
      id,
      principal,
      actor,
      priorActors,
      scopes: scopes ?? null,
      issuedAt: signInOf(this).issuedAt.toISOString(),
    };
  }

  /** Calls a tool for a model: a denial is a result. It rejects if there was no answer, or the run is over. */
  call<Args, Result>(
    tool: Tool<Args, Result>,
    args: Args,
    { signal }: Pick<Caller, 'signal'> = {},
  ): Promise<Result | Denied> {
    return tool(args, { principal: this.principal, run: this, signal }).catch(asDenied);
  }

  /** As `call`. A denial is the last part. */
  async *stream<Args, Part>(
    tool: StreamingTool<Args, Part>,
    args: Args,
    { signal }: Pick<Caller, 'signal'> = {},
  ): AsyncGenerator<Part | Denied, void> {
    try {
      yield* tool(args, { principal: this.principal, run: this, signal });
    } catch (error) {
      yield asDenied(error);
    }
  }
}

/** The run as Sayso is to judge it, for a call that wants these verbs. */
export function delegationOf(run: Run, verbs: readonly string[]): Delegation {
  const { actor, priorActors, id } = run;
  const scopes = verbs.filter((verb) => run.scopes?.includes(verb) ?? true);
  return { actor, priorActors, scopes, run: id, issuedAt: signInOf(run).issuedAt };
}
