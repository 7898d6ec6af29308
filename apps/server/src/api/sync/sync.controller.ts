import { Controller } from '@nestjs/common';
import {
  sourceFactsRequestSchema,
  sourceFactsSchema,
  LIMITS,
  type SyncReceipt,
  syncReceiptSchema,
  syncRequestSchema,
} from '#api';
import type { ApiKey } from '#core';
import { type SourceFactPage, SourceFacts, Sync } from '#engine';
import { Caller } from '../../transport/common/access.guard.js';
import { JsonBody } from '../../transport/http/body.js';
import { Route } from '../../transport/http/route.js';

@Controller()
export class SyncController {
  constructor(
    private readonly facts: SourceFacts,
    private readonly sync: Sync,
  ) {}

  @Route('POST /v1/list/facts', {
    summary:
      "A page of the grants, memberships, parents and suspensions in force that a source's events made",
    requires: 'check',
    body: sourceFactsRequestSchema,
    answer: sourceFactsSchema,
  })
  listFacts(@Caller() caller: ApiKey, @JsonBody() body: unknown): Promise<SourceFactPage> {
    return this.facts.page(caller, body);
  }

  @Route('POST /v1/sync', {
    summary: "Apply events as of a source's listing, leaving alone what is newer or another source's",
    requires: 'write',
    body: syncRequestSchema,
    answer: syncReceiptSchema,
  })
  syncFacts(@Caller() caller: ApiKey, @JsonBody(LIMITS.eventsBodyBytes) body: unknown): Promise<SyncReceipt> {
    return this.sync.apply(caller, body);
  }
}
