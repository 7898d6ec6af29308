import { Controller } from '@nestjs/common';
import {
  type BatchAnswer,
  batchAnswerSchema,
  batchSchema,
  type CheckAnswer,
  checkAnswerSchema,
  checkSchema,
  delegationCheckSchema,
  type ExplanationAnswer,
  explanationSchema,
  LIMITS,
  type SnapshotAnswer,
  snapshotAnswerSchema,
  snapshotSchema,
} from '#api';
import type { ApiKey } from '#core';
import { CHECK_OR_AUDIT, Checks, Explanations } from '#engine';
import { Caller, ForTenants } from '../../transport/common/access.guard.js';
import { JsonBody } from '../../transport/http/body.js';
import { Route } from '../../transport/http/route.js';

@Controller()
export class ChecksController {
  constructor(
    private readonly checks: Checks,
    private readonly explanations: Explanations,
  ) {}

  /** `CheckRoutes` answers this and the next two first, unless the URL is spelt some other way. */
  @ForTenants()
  @Route('POST /v1/check', {
    summary: 'May the principal do the verb on the resource?',
    requires: CHECK_OR_AUDIT,
    body: checkSchema,
    answer: checkAnswerSchema,
  })
  check(@Caller() caller: ApiKey, @JsonBody() body: unknown): Promise<CheckAnswer> {
    return this.checks.one(caller, body);
  }

  @ForTenants()
  @Route('POST /v1/check/delegation', {
    summary: 'Does the delegation stand for the verb? An allow says nothing of any resource',
    requires: CHECK_OR_AUDIT,
    body: delegationCheckSchema,
    answer: checkAnswerSchema,
  })
  checkDelegation(@Caller() caller: ApiKey, @JsonBody() body: unknown): Promise<CheckAnswer> {
    return this.checks.delegation(caller, body);
  }

  @ForTenants()
  @Route('POST /v1/check/batch', {
    summary: 'Several checks, answered at one revision',
    requires: CHECK_OR_AUDIT,
    body: batchSchema,
    answer: batchAnswerSchema,
  })
  checkBatch(@Caller() caller: ApiKey, @JsonBody(LIMITS.batchBodyBytes) body: unknown): Promise<BatchAnswer> {
    return this.checks.batch(caller, body);
  }

  @Route('POST /v1/snapshot', {
    summary: 'All that a principal holds, directly or through groups',
    requires: CHECK_OR_AUDIT,
    body: snapshotSchema,
    answer: snapshotAnswerSchema,
  })
  snapshot(@Caller() caller: ApiKey, @JsonBody() body: unknown): Promise<SnapshotAnswer> {
    return this.explanations.snapshot(caller, body);
  }

  @ForTenants()
  @Route('POST /v1/explain', {
    summary: "A check's decision, with the facts and events behind it. It spends nothing, and is not audited",
    requires: CHECK_OR_AUDIT,
    body: checkSchema,
    answer: explanationSchema,
  })
  explain(@Caller() caller: ApiKey, @JsonBody() body: unknown): Promise<ExplanationAnswer> {
    return this.explanations.explain(caller, body);
  }
}
