import { Controller } from '@nestjs/common';
import { approvalSchema, type Approved, approvedSchema, type Awaiting, awaitingSchema } from '#api';
import type { ApiKey } from '#core';
import { Approvals } from '#engine';
import { Caller, callerOf } from '../../transport/common/access.guard.js';
import type { Incoming } from '../../transport/grpc/incoming.js';
import { Rpc } from '../../transport/grpc/rpc.js';
import { JsonBody } from '../../transport/http/body.js';
import { Route } from '../../transport/http/route.js';

@Controller()
export class ApprovalsController {
  constructor(private readonly approvals: Approvals) {}

  @Route('POST /v1/approvals', {
    summary: 'Give an agent more uses of a verb for a principal, for one window of its budget',
    requires: 'approve',
    body: approvalSchema,
    answer: approvedSchema,
  })
  approve(@Caller() caller: ApiKey, @JsonBody() body: unknown): Promise<Approved> {
    return this.approvals.approve(caller, body);
  }

  @Route('GET /v1/approvals', {
    summary: 'The budgets that have refused a use and still would, newest first',
    requires: 'approve',
    answer: awaitingSchema,
  })
  listAwaitingApproval(@Caller() caller: ApiKey): Promise<Awaiting> {
    return this.approvals.awaiting(caller);
  }

  @Rpc('Approve', 'approve')
  approveRpc(request: Incoming): Promise<Approved> {
    return this.approve(callerOf(request), request.decode());
  }

  @Rpc('ListAwaitingApproval', 'approve')
  listAwaitingApprovalRpc(request: Incoming): Promise<Awaiting> {
    request.decode(); // It has no fields, but a malformed one is refused all the same.
    return this.listAwaitingApproval(callerOf(request));
  }
}
