export type {
  ScimCondition,
  ScimKind,
  ScimMember,
  ScimReader,
  ScimRecord,
  ScimTerm,
} from './sql/scim/reader.js';
export type { ScimWriter } from './sql/scim/writer.js';
export { SqlStore, type StoreLocation } from './sql/sql-store.js';
