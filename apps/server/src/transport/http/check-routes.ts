import { type CheckAnswer, HTTP_STATUSES, LIMITS, type SaysoError } from '#api';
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

interface Parts {
  readonly access: Access;
  readonly rateLimits: Pick<RateLimits, 'admit'>;
  readonly checks: Checks;
  readonly times: RequestTimes;
  readonly log: Log;
  /** For what a replica leaves to its engine. */
  readonly forward?: (request: CheckRequest) => Promise<string>;
}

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

  async answer(request: CheckRequest, connection?: object): Promise<string> {
    const { access, rateLimits, checks, forward } = this.parts;
    let { body } = request;
    let allowance: Allowance | undefined;
    try {
      const admitting = access.admit(request.authorization, CHECK_OR_AUDIT, connection);
      const caller = admitting instanceof Promise ? await admitting : admitting;
      rateLimits.admit(caller);
      allowance = new Allowance(caller.id);
      if (typeof body === 'function') body = await body(allowance);
      allowance.growTo(body.length);
      const parsing = parseBody(body, caller.id);
      const input: unknown = parsing instanceof Promise ? await parsing : parsing;
      const answer = await checks[request.route.method](caller, input);
      return 'results' in answer ? JSON.stringify(answer) : jsonOf(answer);
    } catch (error) {
      if (!forward || !(error instanceof LeftToUpstream)) throw error;
      if (typeof body === 'function') body = await body((allowance ??= new Allowance('')));
      return await forward({ ...request, body });
    } finally {
      allowance?.release();
    }
  }
}

/** No part of an answer comes from the request, so none needs escaping. */
function jsonOf(answer: CheckAnswer): string {
  const { allowed, reason, revision, feedBypassed } = answer;
  if (answer.message ?? answer.uncounted ?? answer.started ?? answer.approval ?? answer.past)
    return JSON.stringify(answer);
  return `{"allowed":${allowed},"reason":"${reason}","revision":"${revision}"${feedBypassed ? ',"feedBypassed":true' : ''}}`;
}
