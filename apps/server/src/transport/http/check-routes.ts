import { type CheckAnswer, HTTP_STATUSES, LIMITS, type SaysoError } from '#api';
import type { ApiKey } from '#core';
import { type Access, CHECK_OR_AUDIT, type Checks, LeftToUpstream, type Log, type RateLimits } from '#engine';
import { Allowance } from '../common/allowance.js';
import { problemOf } from '../common/problems.js';
import type { RequestTimes } from '../common/request-times.js';
import { parseBody } from './json.js';

export interface CheckRoute {
  readonly path: string;
  readonly line: string;
  readonly method: 'one' | 'delegation' | 'batch';
  /** Of its body, in bytes. */
  readonly limit: number;
}

export const CHECK_ROUTES: ReadonlyMap<string | undefined, CheckRoute> = new Map(
  (
    [
      ['/v1/check', 'one', LIMITS.smallBodyBytes],
      ['/v1/check/delegation', 'delegation', LIMITS.smallBodyBytes],
      ['/v1/check/batch', 'batch', LIMITS.batchBodyBytes],
    ] as const
  ).map(([path, method, limit]) => [path, { path, line: `POST ${path}`, method, limit }]),
);

export interface CheckRequest {
  readonly route: CheckRoute;
  readonly authorization: string | undefined;
  /** Or the way to read it, once its key is admitted. */
  readonly body: Buffer | ((allowance: Allowance) => Promise<Buffer>);
}

export type WholeRequest = CheckRequest & { readonly body: Buffer };

interface Parts {
  readonly access: Access;
  readonly rateLimits: Pick<RateLimits, 'admit'>;
  readonly checks: Checks;
  readonly times: RequestTimes;
  readonly log: Log;
  /** For what a replica leaves to its engine. */
  readonly forward?: (request: WholeRequest) => Promise<string>;
  /** Has a large batch answered by another process, or else `here`. */
  readonly spread?: (request: WholeRequest, here: () => Promise<string>) => Promise<string>;
}

/** A smaller batch is answered in less time than its trip to another process would take. */
const LARGE_BATCH_BYTES = 2048;

/**
 * The routes of checks, without a framework. It does what the guard, `ChecksController` and the filter would, through
 * the same services; Nest's and Fastify's work on each request costs more than the check itself.
 */
export class CheckRoutes {
  constructor(private readonly parts: Parts) {}

  /** Gives the answer as JSON, or the problem. */
  respond(request: CheckRequest, connection: object, send: (outcome: string | SaysoError) => void): void {
    const { times, log } = this.parts;
    const startedAt = performance.now();
    this.answer(request, connection).then(
      (json) => {
        send(json);
        times.observe(request.route.line, 200, performance.now() - startedAt);
      },
      (error: unknown) => {
        const problem = problemOf(error, log);
        send(problem);
        times.observe(request.route.line, HTTP_STATUSES[problem.code], performance.now() - startedAt);
      },
    );
  }

  /** A request with no `connection` has come from another process. */
  async answer(request: CheckRequest, connection?: object): Promise<string> {
    const { access, rateLimits, forward, spread } = this.parts;
    let { body } = request;
    let allowance: Allowance | undefined;
    try {
      const admitting = access.admit(request.authorization, CHECK_OR_AUDIT, connection);
      const caller = admitting instanceof Promise ? await admitting : admitting;
      rateLimits.admit(caller);
      allowance = new Allowance(caller.id);
      if (typeof body === 'function') body = await body(allowance);
      allowance.growTo(body.length);
      const [{ route }, bytes] = [request, body];
      const isLarge = route.method === 'batch' && bytes.length >= LARGE_BATCH_BYTES;
      if (spread && connection && isLarge && caller.rateLimit === undefined)
        return await spread({ ...request, body }, () => this.check(route, caller, bytes));
      return await this.check(route, caller, bytes);
    } catch (error) {
      if (!forward || !(error instanceof LeftToUpstream)) throw error;
      if (typeof body === 'function') body = await body((allowance ??= new Allowance('')));
      return await forward({ ...request, body });
    } finally {
      allowance?.release();
    }
  }

  private async check({ method }: CheckRoute, caller: ApiKey, body: Buffer): Promise<string> {
    const parsing = parseBody(body, caller.id);
    const input: unknown = parsing instanceof Promise ? await parsing : parsing;
    const answer = await this.parts.checks[method](caller, input);
    return 'results' in answer ? JSON.stringify(answer) : jsonOf(answer);
  }
}

/** No part of an answer comes from the request, so none needs escaping. */
function jsonOf(answer: CheckAnswer): string {
  const { allowed, reason, revision, feedBypassed } = answer;
  if (answer.message ?? answer.uncounted ?? answer.started ?? answer.approval ?? answer.past)
    return JSON.stringify(answer);
  return `{"allowed":${allowed},"reason":"${reason}","revision":"${revision}"${feedBypassed ? ',"feedBypassed":true' : ''}}`;
}
