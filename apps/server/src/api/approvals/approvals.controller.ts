import { Controller, Param, Query } from '@nestjs/common';
import {
  approvalSchema,
  type Approved,
  approvedSchema,
  type Awaiting,
  awaitingQuerySchema,
  awaitingSchema,
  type CallApproval,
  callApprovalSchema,
  settlementSchema,
} from '#api';
import type { ApiKey } from '#core';
import { Approvals } from '#engine';
import { Caller, callerOf } from '../../transport/common/access.guard.js';
import type { Incoming } from '../../transport/grpc/incoming.js';
import { Rpc } from '../../transport/grpc/rpc.js';
import { toStruct } from '../../transport/grpc/struct.js';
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
    summary: 'The calls that await a person, and the budgets that have refused a use and still would',
    requires: 'approve',
    query: awaitingQuerySchema,
    answer: awaitingSchema,
  })
  listAwaitingApproval(@Caller() caller: ApiKey, @Query() query: unknown): Promise<Awaiting> {
    return this.approvals.awaiting(caller, query);
  }

  @Route('GET /v1/approvals/:id', {
    summary: 'One call that needed approval, and what has become of it',
    requires: 'approve',
    answer: callApprovalSchema,
  })
  getApproval(@Param('id') id: unknown): Promise<CallApproval> {
    return this.approvals.describe(id);
  }

  @Route('POST /v1/approvals/:id', {
    summary: 'Approve or deny one call',
    requires: 'approve',
    body: settlementSchema,
    answer: callApprovalSchema,
  })
  settleApproval(
    @Caller() caller: ApiKey,
    @Param('id') id: unknown,
    @JsonBody() body: unknown,
  ): Promise<CallApproval> {
    return this.approvals.settle(caller, id, body);
  }

  @Rpc('Approve', 'approve')
  approveRpc(request: Incoming): Promise<Approved> {
    return this.approve(callerOf(request), request.decode());
  }

  @Rpc('ListAwaitingApproval', 'approve')
  async listAwaitingApprovalRpc(request: Incoming): Promise<object> {
    const { items, calls } = await this.listAwaitingApproval(callerOf(request), request.decode());
    return { items, calls: calls.map(asMessage) };
  }

  @Rpc('GetApproval', 'approve')
  async getApprovalRpc(request: Incoming<{ id?: string }>): Promise<object> {
    return { approval: asMessage(await this.getApproval(request.decode().id)) };
  }

  @Rpc('SettleApproval', 'approve')
  async settleApprovalRpc(request: Incoming<{ id?: string }>): Promise<object> {
    const { id, ...body } = request.decode();
    return { approval: asMessage(await this.settleApproval(callerOf(request), id, body)) };
  }
}

function asMessage(call: CallApproval): object {
  return { ...call, arguments: toStruct(call.arguments) };
}
