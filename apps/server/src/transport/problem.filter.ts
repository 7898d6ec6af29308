import { type ArgumentsHost, Catch, type ExceptionFilter, HttpException, Inject } from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { type Observable, throwError } from 'rxjs';
import { quote, SaysoError } from '#api';
import type { Log } from '#engine';
import { problemOf } from './common/problems.js';
import { LOG } from './common/tokens.js';
import { grpcStatusOf } from './grpc/status.js';
import { sendProblem } from './http/respond.js';

/** Turns whatever a handler or guard throws into the error of its transport. */
@Catch()
export class ProblemFilter implements ExceptionFilter {
  constructor(@Inject(LOG) private readonly log: Log) {}

  catch(error: unknown, host: ArgumentsHost): Observable<never> | undefined {
    if (host.getType() !== 'http') return throwError(() => grpcStatusOf(problemOf(error, this.log)));
    const http = host.switchToHttp();
    const problem = frameworkProblem(error, http.getRequest<FastifyRequest>()) ?? problemOf(error, this.log);
    sendProblem(http.getResponse<FastifyReply>().hijack().raw, problem);
    return undefined;
  }
}

function frameworkProblem(error: unknown, { method, url }: FastifyRequest): SaysoError | undefined {
  if (!(error instanceof HttpException) || error.getStatus() >= 500) return undefined;
  if (error.getStatus() !== 404) return new SaysoError('invalid_request', error.message);
  return new SaysoError('not_found', `there is no route ${method} ${quote(url.replace(/\?.*/s, ''))}`);
}
