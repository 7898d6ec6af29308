import type { IncomingMessage, ServerResponse } from 'node:http';
import { Inject, Injectable } from '@nestjs/common';
import { type CheckAnswer, decodeJson, LIMITS } from '#api';
import { Access, CHECK_OR_AUDIT, Checks, type Log } from '#engine';
import { problemOf } from '../../transport/common/problems.js';
import { RequestTimes } from '../../transport/common/request-times.js';
import { LOG } from '../../transport/common/tokens.js';
import { readBody } from '../../transport/http/body.js';
import type { Shortcut } from '../../transport/http/http-server.js';
import { sendJson, sendProblem } from '../../transport/http/respond.js';

/**
 * `POST /v1/check`, straight on node:http. It does what the guard, `ChecksController` and the filter would,
 * through the same services; Nest's and Fastify's work on each request costs more than the check itself.
 */
@Injectable()
export class CheckRoute implements Shortcut {
  constructor(
    private readonly access: Access,
    private readonly checks: Checks,
    private readonly times: RequestTimes,
    @Inject(LOG) private readonly log: Log,
  ) {}

  matches(request: IncomingMessage): boolean {
    return request.url === '/v1/check' && request.method === 'POST';
  }

  async handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const startedAt = performance.now();
    try {
      const admitting = this.access.admit(request.headers.authorization, CHECK_OR_AUDIT, request.socket);
      const caller = admitting instanceof Promise ? await admitting : admitting;
      const body = decodeJson(await readBody(request, LIMITS.smallBodyBytes), 'the body');
      sendJson(response, jsonOf(await this.checks.one(caller, body)));
    } catch (error) {
      sendProblem(response, problemOf(error, this.log));
    }
    this.times.observe('POST /v1/check', response.statusCode, performance.now() - startedAt);
  }
}

/** No part of an answer comes from the request, so none needs escaping. */
function jsonOf(answer: CheckAnswer): string {
  const { allowed, reason, revision, feedBypassed } = answer;
  if (answer.message ?? answer.uncounted ?? answer.started ?? answer.approval ?? answer.past)
    return JSON.stringify(answer);
  return `{"allowed":${allowed},"reason":"${reason}","revision":"${revision}"${feedBypassed ? ',"feedBypassed":true' : ''}}`;
}
