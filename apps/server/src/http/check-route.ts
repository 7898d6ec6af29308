import type { IncomingMessage, ServerResponse } from 'node:http';
import { Inject, Injectable } from '@nestjs/common';
import { LIMITS } from '#core';
import { Access } from '../access/access.js';
import { decodeJson } from '../platform/decode.js';
import { LOG, type Log } from '../platform/log.js';
import { Metrics } from '../platform/metrics.js';
import { problemOf } from '../platform/problems.js';
import { Checks } from '../reads/checks.js';
import type { CheckAnswer } from '../reads/requests.js';
import { readBody } from './body.js';
import { sendJson, sendProblem } from './respond.js';

/**
 * `POST /v1/check`, straight on node:http. It does what the guard, `ChecksController` and the filter would,
 * through the same services; Nest's and Fastify's work on each request costs more than the check itself.
 */
@Injectable()
export class CheckRoute {
  constructor(
    private readonly access: Access,
    private readonly checks: Checks,
    private readonly metrics: Metrics,
    @Inject(LOG) private readonly log: Log,
  ) {}

  matches(request: IncomingMessage): boolean {
    return request.url === '/v1/check' && request.method === 'POST';
  }

  async handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const startedAt = performance.now();
    try {
      const admitting = this.access.admit(request.headers.authorization, 'check', request.socket);
      const caller = admitting instanceof Promise ? await admitting : admitting;
      const body = decodeJson(await readBody(request, LIMITS.smallBodyBytes), 'the body');
      sendJson(response, jsonOf(await this.checks.one(caller, body)));
    } catch (error) {
      sendProblem(response, problemOf(error, this.log));
    }
    this.metrics.requests.observe('POST /v1/check', response.statusCode, performance.now() - startedAt);
  }
}

/** No part of an answer comes from the request, so none needs escaping. */
function jsonOf(answer: CheckAnswer): string {
  const { allowed, reason, revision, feedBypassed } = answer;
  if (answer.message ?? answer.uncounted) return JSON.stringify(answer);
  return `{"allowed":${allowed},"reason":"${reason}","revision":"${revision}"${feedBypassed ? ',"feedBypassed":true' : ''}}`;
}
