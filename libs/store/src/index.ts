export { AUDIT_ID, type AuditEntry, auditIds, timeOfAuditId } from './audit/entry.js';
export type { AuditQuery } from './audit/search.js';
export type { LoggedChange } from './change-log.js';
export type { DeadLetter, FeedRecord } from './dead-letters.js';
export type { ScimCondition, ScimKind, ScimMember, ScimReader, ScimRecord, ScimTerm } from './scim/reader.js';
export type { ScimWriter } from './scim/writer.js';
export { type Snapshot, Store, type StoreLocation } from './store.js';
export type { Transaction } from './transaction.js';
export type { Committed } from './write-queue.js';
