import { Injectable } from '@nestjs/common';
import { FactCache } from '#cache';
import type { ApiKey } from '#core';
import { type AuditQuery, Store } from '#store';
import { Access } from '../access/access.js';
import { AuditLog } from './audit-log.js';
import { type AuditAnswer, describeEntry } from './schemas.js';

@Injectable()
export class AuditReader {
  constructor(
    private readonly store: Store,
    private readonly cache: FactCache,
    private readonly access: Access,
    private readonly auditLog: AuditLog,
  ) {}

  /** Includes every decision that this node answered before the call. */
  async page(caller: ApiKey, query: AuditQuery): Promise<AuditAnswer> {
    await this.cache.catchUp();
    await this.access.confirm(caller);
    await this.auditLog.flush();
    const { entries, cursor } = await this.store.searchAudit(query);
    return { items: entries.map(describeEntry), cursor };
  }
}
