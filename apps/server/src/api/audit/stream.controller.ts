import { Controller, Query } from '@nestjs/common';
import { type StreamPage, streamPageSchema, streamQuerySchema } from '#api';
import type { ApiKey } from '#core';
import { AuditStream } from '#engine';
import { Caller, callerOf } from '../../transport/common/access.guard.js';
import type { Incoming } from '../../transport/grpc/incoming.js';
import { entryAsMessage, eventAsMessage } from '../../transport/grpc/messages.js';
import { Rpc } from '../../transport/grpc/rpc.js';
import { Route } from '../../transport/http/route.js';

@Controller()
export class AuditStreamController {
  constructor(private readonly stream: AuditStream) {}

  @Route('GET /v1/audit/stream', {
    summary: 'Decisions and changes, oldest first, from a cursor that never skips',
    requires: 'audit',
    query: streamQuerySchema,
    answer: streamPageSchema,
  })
  readAuditStream(@Caller() caller: ApiKey, @Query() query: unknown): Promise<StreamPage> {
    return this.stream.page(caller, query);
  }

  @Rpc('ReadAuditStream', 'audit')
  async readAuditStreamRpc(request: Incoming): Promise<object> {
    const page = await this.readAuditStream(callerOf(request), request.decode());
    const items = page.items.map(({ decision, change, ...item }) => ({
      ...item,
      decision: decision && entryAsMessage(decision),
      change: change && eventAsMessage(change),
    }));
    return { ...page, items };
  }
}
