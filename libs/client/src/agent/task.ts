import { types } from 'node:util';
import { untilAborted } from '../deadline.js';
import { RefusedError } from '../errors.js';
import { isObject, toJson } from '../json.js';
import type { Sayso } from '../sayso.js';
import { digestOfToken } from '../token-digest.js';
import type { Receipt, TaskLimit } from '../wire.js';
import type { IssuedToken } from './provider.js';
import { expiryOf } from './sign-in.js';

export interface TaskOptions {
  /** All that the run may touch: these verbs, on those resources or below them. Sayso holds every service to it. */
  limits?: readonly TaskLimit[];
  /** When Sayso ends the run. */
  expiresAt?: Date;
  /** Starts the run in Sayso though it has neither of those, as `requireRun` asks. */
  start?: boolean;
}

/** What `run.started` says, beside the run and its principal. */
export interface Start {
  readonly actor: string;
  readonly limits?: readonly TaskLimit[];
  readonly expiresAt?: string;
}

export type RunLog = Partial<Pick<Sayso, 'sendRunEvents'>>;

/** A binding that ends before its token does would set the token free. */
const UNSTATED_LIFETIME_MS = 366 * 86_400_000;

const isLimit = (limit: unknown): boolean =>
  isObject(limit) && Array.isArray(limit.verbs) && typeof limit.resource === 'string';

export const isLimits = (limits: unknown): boolean => Array.isArray(limits) && limits.every(isLimit);

/** Undefined if the options ask for no task. */
export function startOf(
  actor: string,
  { limits, expiresAt, start, deadline }: TaskOptions & { deadline?: Date },
): Start | undefined {
  if (limits !== undefined && !isLimits(limits))
    throw new RefusedError('invalid_option', 'limits: must be an array of { verbs, resource }');
  if (expiresAt !== undefined && !(types.isDate(expiresAt) && expiresAt.getTime() >= 0))
    throw new RefusedError('invalid_option', 'expiresAt: must be a Date');
  if (start !== undefined && typeof start !== 'boolean')
    throw new RefusedError('invalid_option', 'start: must be true or false');
  if (!limits && !expiresAt && !start) return undefined;
  const end = deadline && !(expiresAt && expiresAt < deadline) ? deadline : expiresAt;
  // A copy, since it is sent again after a failure, and saved.
  return JSON.parse(toJson({ actor, limits, expiresAt: end }, 'invalid_request')) as Start;
}

/**
 * What Sayso is told of a run, which its sub-agents share.
 *
 * Invariant: no check is made in a run before its start is durable, since until then it has no limits.
 */
export class Task {
  readonly #log: RunLog;
  #starting: Promise<unknown> | undefined;
  #isDurable = false;

  constructor(
    log: RunLog,
    readonly run: string,
    readonly principal: string,
    /** Undefined if nobody started the run, or somebody else did. */
    readonly start: Start | undefined,
  ) {
    this.#log = log;
  }

  /** After a failure, the next to ask sends the start again. */
  async started(signal?: AbortSignal): Promise<void> {
    const { run, principal, start } = this;
    if (!start) return;
    this.#starting ??= this.#send({ type: 'run.started', data: { ...start, run, principal } }).catch(
      (error: unknown) => {
        this.#starting = undefined;
        throw error;
      },
    );
    await untilAborted(this.#starting, signal);
    this.#isDurable = true;
  }

  /** What a worker needs of the start. Once that is durable, its key need not be one that may start runs. */
  save(): { start?: Start; requireRun?: true } {
    if (!this.start) return {};
    return this.#isDurable ? { requireRun: true } : { start: structuredClone(this.start) };
  }

  async bind({ accessToken, expiresAt: stated }: IssuedToken): Promise<void> {
    const ends = [stated ?? [], expiryOf(accessToken) ?? []].flat().map(Number);
    const expiresAt = new Date(ends.length > 0 ? Math.max(...ends) : Date.now() + UNSTATED_LIFETIME_MS);
    const data = { run: this.run, token: digestOfToken(accessToken), expiresAt };
    const { results } = await this.#send({ type: 'run.bound', data });
    if (results[0]?.warning === undefined) return;
    throw new RefusedError(
      'provider_misconfigured',
      'the provider gave two runs the same token; each exchange must give a new one',
    );
  }

  /** A stop is final, so it need not wait for the start. */
  async end(): Promise<void> {
    await this.#send({ type: 'run.stopped', data: { run: this.run } });
  }

  async #send(event: Parameters<Sayso['sendRunEvents']>[0][number]): Promise<Receipt> {
    if (this.#log.sendRunEvents) return this.#log.sendRunEvents([event]);
    throw new RefusedError('invalid_option', 'sayso: needs sendRunEvents to start or end a run');
  }
}
