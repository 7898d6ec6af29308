import { Controller } from '@nestjs/common';
import { type ApiKey, LIMITS } from '#core';
import { Caller } from '../access/access.guard.js';
import { JsonBody } from '../http/body.js';
import { Route } from '../http/route.js';
import { Held, type HeldPage } from './held.js';
import {
  heldRequestSchema,
  heldSchema,
  type SyncReceipt,
  syncReceiptSchema,
  syncRequestSchema,
} from './schemas.js';
import { Sync } from './sync.js';

@Controller()
export class SyncController {
  constructor(
    private readonly held: Held,
    private readonly sync: Sync,
  ) {}

  @Route('POST /v1/list/facts', {
    summary:
      "A page of the grants, memberships, parents and suspensions in force that a source's events made",
    requires: 'check',
    body: heldRequestSchema,
    answer: heldSchema,
  })
  listFacts(@Caller() caller: ApiKey, @JsonBody() body: unknown): Promise<HeldPage> {
    return this.held.page(caller, body);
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
