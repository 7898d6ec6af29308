import { Controller, Query } from '@nestjs/common';
import { validate } from '#core';
import type { Incoming } from '../grpc/incoming.js';
import { Rpc } from '../grpc/rpc.js';
import { Route } from '../http/route.js';
import { AuditReader } from './audit-reader.js';
import { auditParametersSchema, auditQuerySchema } from './query.js';
import { type AuditAnswer, auditAnswerSchema } from './schemas.js';

@Controller()
export class AuditController {
  constructor(private readonly reader: AuditReader) {}

  @Route('GET /v1/audit', {
    summary: 'Recorded decisions, newest first',
    requires: 'audit',
    query: auditParametersSchema,
    answer: auditAnswerSchema,
  })
  listAudit(@Query() query: unknown): Promise<AuditAnswer> {
    return this.reader.page(validate(auditParametersSchema, query, 'invalid_request'));
  }

  @Rpc('ListAudit', 'audit')
  listAuditOverGrpc(request: Incoming): Promise<AuditAnswer> {
    return this.reader.page(validate(auditQuerySchema, request.decode(), 'invalid_request'));
  }
}
