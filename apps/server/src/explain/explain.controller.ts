import { Controller } from '@nestjs/common';
import { accountOf, type ApiKey, explain, overBudget } from '#core';
import { Store } from '#store';
import { Caller, callerOf } from '../access/access.guard.js';
import type { Incoming } from '../grpc/incoming.js';
import { questionAsJson, type QuestionMessage } from '../grpc/messages.js';
import { Rpc } from '../grpc/rpc.js';
import { JsonBody } from '../http/body.js';
import { Route } from '../http/route.js';
import { Reads } from '../reads/reads.js';
import { checkSchema, parseCheck } from '../reads/requests.js';
import { Surveys } from '../reads/surveys.js';
import { type ExplanationAnswer, explanationSchema } from './schemas.js';

@Controller()
export class ExplainController {
  constructor(
    private readonly reads: Reads,
    private readonly surveys: Surveys,
    private readonly store: Store,
  ) {}

  @Route('POST /v1/explain', {
    summary: "A check's decision, with the facts and events behind it. It spends nothing, and is not audited",
    requires: 'check',
    body: checkSchema,
    answer: explanationSchema,
  })
  async explain(@Caller() caller: ApiKey, @JsonBody() body: unknown): Promise<ExplanationAnswer> {
    const check = parseCheck(body);
    const { value, ...provenance } = await this.surveys.answer(
      caller,
      this.reads.demandOf(check),
      async (view) => ({
        explanation: await explain(view, check, Date.now()),
        account: await view.read((world) => accountOf(world, check)),
      }),
    );
    const { explanation, account } = value;
    const isUsedUp =
      explanation.allowed && account && (await this.store.ledger.remaining([account]))[0] === 0;
    return { ...(isUsedUp ? overBudget(explanation, account) : explanation), ...provenance };
  }

  @Rpc('Explain', 'check')
  explainRpc(request: Incoming<QuestionMessage>): Promise<ExplanationAnswer> {
    return this.explain(callerOf(request), questionAsJson(request.decode()));
  }
}
