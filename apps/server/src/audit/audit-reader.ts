import { Injectable } from '@nestjs/common';
import { type AuditQuery, Store } from '#store';
import { AuditLog } from './audit-log.js';
import { type AuditAnswer, describeEntry } from './schemas.js';

@Injectable()
export class AuditReader {
  constructor(
    private readonly store: Store,
    private readonly auditLog: AuditLog,
  ) {}

  /** Includes every decision that this node answered before the call. */
  async page(query: AuditQuery): Promise<AuditAnswer> {
    await this.auditLog.flush();
    const { entries, cursor } = await this.store.searchAudit(query);
    return { items: entries.map(describeEntry), cursor };
  }
}
