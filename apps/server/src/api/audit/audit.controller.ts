import { Controller, Query } from '@nestjs/common';
import { type AuditAnswer, auditAnswerSchema, auditParametersSchema, auditQuerySchema, validate } from '#api';
import { AuditLog } from '#engine';
import type { Incoming } from '../../transport/grpc/incoming.js';
import { entryAsMessage } from '../../transport/grpc/messages.js';
import { Rpc } from '../../transport/grpc/rpc.js';
import { Route } from '../../transport/http/route.js';

@Controller()
export class AuditController {
  constructor(private readonly audit: AuditLog) {}

  @Route('GET /v1/audit', {
    summary: 'Recorded decisions, newest first',
    requires: 'audit',
    query: auditParametersSchema,
    answer: auditAnswerSchema,
  })
  listAudit(@Query() query: unknown): Promise<AuditAnswer> {
    return this.audit.page(validate(auditParametersSchema, query, 'invalid_request'));
  }

  @Rpc('ListAudit', 'audit')
  async listAuditOverGrpc(request: Incoming): Promise<object> {
    const page = await this.audit.page(validate(auditQuerySchema, request.decode(), 'invalid_request'));
    return { ...page, items: page.items.map(entryAsMessage) };
  }
}
