import { Controller, Query } from '@nestjs/common';
import { type ApiKey, validate } from '#core';
import { Caller, callerOf } from '../access/access.guard.js';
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
    requires: 'check',
    query: auditParametersSchema,
    answer: auditAnswerSchema,
  })
  listAudit(@Caller() caller: ApiKey, @Query() query: unknown): Promise<AuditAnswer> {
    return this.reader.page(caller, validate(auditParametersSchema, query, 'invalid_request'));
  }

  @Rpc('ListAudit', 'check')
  listAuditOverGrpc(request: Incoming): Promise<AuditAnswer> {
    return this.reader.page(
      callerOf(request),
      validate(auditQuerySchema, request.decode(), 'invalid_request'),
    );
  }
}
