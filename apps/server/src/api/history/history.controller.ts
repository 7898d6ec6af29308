import { Controller, Param, Query } from '@nestjs/common';
import {
  type FlipsAnswer,
  flipsQuerySchema,
  flipsSchema,
  type HistoryAnswer,
  historyAnswerSchema,
  historyQuerySchema,
  type Replay,
  replaySchema,
} from '#api';
import type { ApiKey } from '#core';
import { Explanations, Flips, History } from '#engine';
import { Caller, callerOf, ForTenants } from '../../transport/common/access.guard.js';
import type { Incoming } from '../../transport/grpc/incoming.js';
import {
  entryAsMessage,
  eventAsMessage,
  explanationAsMessage,
  questionAsJson,
  type QuestionMessage,
} from '../../transport/grpc/messages.js';
import { Rpc } from '../../transport/grpc/rpc.js';
import { JsonBody } from '../../transport/http/body.js';
import { Route } from '../../transport/http/route.js';

@Controller()
export class HistoryController {
  constructor(
    private readonly history: History,
    private readonly flips: Flips,
    private readonly explanations: Explanations,
  ) {}

  @ForTenants()
  @Route('GET /v1/history', {
    summary: 'Who changed what, newest first',
    requires: 'audit',
    query: historyQuerySchema,
    answer: historyAnswerSchema,
  })
  listHistory(@Caller() caller: ApiKey, @Query() query: unknown): Promise<HistoryAnswer> {
    return this.history.page(caller, query);
  }

  @Route('POST /v1/history/flips', {
    summary: 'When the answer to a check changed between two moments, and what changed it',
    requires: 'audit',
    body: flipsQuerySchema,
    answer: flipsSchema,
  })
  findFlips(@Caller() caller: ApiKey, @JsonBody() body: unknown): Promise<FlipsAnswer> {
    return this.flips.between(caller, body);
  }

  @Route('GET /v1/audit/:id', {
    summary: 'An audit entry, decided again and explained as of its own moment',
    requires: 'audit',
    answer: replaySchema,
  })
  explainEntry(@Caller() caller: ApiKey, @Param('id') id: unknown): Promise<Replay> {
    return this.explanations.replay(caller, id);
  }

  @ForTenants()
  @Rpc('ListHistory', 'audit')
  async listHistoryRpc(request: Incoming): Promise<object> {
    const page = await this.listHistory(callerOf(request), request.decode());
    return { ...page, items: page.items.map(eventAsMessage) };
  }

  @Rpc('FindFlips', 'audit')
  async findFlipsRpc(request: Incoming<QuestionMessage>): Promise<object> {
    const answer = await this.findFlips(callerOf(request), questionAsJson(request.decode()));
    const flips = answer.flips.map(({ change, fact, ...flip }) => ({
      ...flip,
      change: change && eventAsMessage(change),
      fact: fact && eventAsMessage(fact),
    }));
    return { ...answer, flips };
  }

  @Rpc('ExplainEntry', 'audit')
  async explainEntryRpc(request: Incoming<{ id?: string }>): Promise<object> {
    const { entry, reproduced, ...explanation } = await this.explainEntry(
      callerOf(request),
      request.decode().id,
    );
    return { entry: entryAsMessage(entry), explanation: explanationAsMessage(explanation), reproduced };
  }
}
