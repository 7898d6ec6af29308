import { Controller } from '@nestjs/common';
import {
  agentListSchema,
  type AgentsAnswer,
  agentsSchema,
  eventsSchema,
  LIMITS,
  type Receipt,
  receiptSchema,
} from '#api';
import type { ApiKey } from '#core';
import { Runs } from '#engine';
import { Caller, callerOf, ForTenants } from '../../transport/common/access.guard.js';
import type { Incoming } from '../../transport/grpc/incoming.js';
import type { EventsMessage } from '../../transport/grpc/messages.js';
import { Rpc } from '../../transport/grpc/rpc.js';
import { JsonBody } from '../../transport/http/body.js';
import { Route } from '../../transport/http/route.js';

@Controller()
export class RunsController {
  constructor(private readonly runs: Runs) {}

  @ForTenants()
  @Route('POST /v1/runs', {
    summary: 'Apply events whose types start with `run.`, all or nothing',
    requires: 'check',
    body: eventsSchema,
    answer: receiptSchema,
  })
  sendRunEvents(@Caller() caller: ApiKey, @JsonBody(LIMITS.batchBodyBytes) body: unknown): Promise<Receipt> {
    return this.runs.send(caller, body);
  }

  @Route('POST /v1/list/agents', {
    summary: 'The agents that have acted for a principal, with their open runs and last use',
    requires: 'check',
    body: agentListSchema,
    answer: agentsSchema,
  })
  listAgents(@Caller() caller: ApiKey, @JsonBody() body: unknown): Promise<AgentsAnswer> {
    return this.runs.agentsOf(caller, body);
  }

  @ForTenants()
  @Rpc('SendRunEvents', 'check')
  sendRunEventsRpc(request: Incoming<EventsMessage>): Promise<Receipt> {
    return this.sendRunEvents(callerOf(request), request.decode(LIMITS.batchBodyBytes).events ?? []);
  }

  @Rpc('ListAgents', 'check')
  async listAgentsRpc(request: Incoming): Promise<object> {
    const answer = await this.listAgents(callerOf(request), request.decode());
    // A message cannot hold a list of lists.
    const items = answer.items.map((agent) => ({
      ...agent,
      runs: agent.runs.map((run) => ({ ...run, limits: run.limits.map((limits) => ({ limits })) })),
    }));
    return { ...answer, items };
  }
}
