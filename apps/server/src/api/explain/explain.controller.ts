import { Controller } from '@nestjs/common';
import { checkSchema, type ExplanationAnswer, explanationSchema } from '#api';
import type { ApiKey } from '#core';
import { Checks } from '#engine';
import { Caller, callerOf } from '../../transport/common/access.guard.js';
import type { Incoming } from '../../transport/grpc/incoming.js';
import { questionAsJson, type QuestionMessage } from '../../transport/grpc/messages.js';
import { Rpc } from '../../transport/grpc/rpc.js';
import { JsonBody } from '../../transport/http/body.js';
import { Route } from '../../transport/http/route.js';

@Controller()
export class ExplainController {
  constructor(private readonly checks: Checks) {}

  @Route('POST /v1/explain', {
    summary: "A check's decision, with the facts and events behind it. It spends nothing, and is not audited",
    requires: 'check',
    body: checkSchema,
    answer: explanationSchema,
  })
  explain(@Caller() caller: ApiKey, @JsonBody() body: unknown): Promise<ExplanationAnswer> {
    return this.checks.explain(caller, body);
  }

  @Rpc('Explain', 'check')
  explainRpc(request: Incoming<QuestionMessage>): Promise<ExplanationAnswer> {
    return this.explain(callerOf(request), questionAsJson(request.decode()));
  }
}
