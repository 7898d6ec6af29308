import type { PolicyDocument } from '#api';
import type { ApiKey, Keyring } from '../api-keys.js';
import {
  isResourceKey,
  isRoleKey,
  isRunKey,
  isSubjectKey,
  type RecordKey,
  type ResourceKey,
  type RoleKey,
  type RunKey,
  type SubjectKey,
} from '../facts/keys.js';
import { compilePolicy, NO_POLICY, type Policy } from '../policy.js';
import type { BareFact } from './bare-fact.js';
import { buildRelations, type Relations } from './relations-record.js';
import { buildResource, parentsOf, type ResourceRecord } from './resource-record.js';
import { buildRole, type RoleRecord } from './role-record.js';
import { buildSubject, type SubjectRecord } from './subject-record.js';

export interface RunRecord {
  readonly stopped: boolean;
}

export type AnyRecord =
  SubjectRecord | ResourceRecord | RoleRecord | RunRecord | Policy | Keyring | Relations;

export type RecordOf<Key extends RecordKey> = Key extends SubjectKey
  ? SubjectRecord
  : Key extends ResourceKey
    ? ResourceRecord
    : Key extends RoleKey
      ? RoleRecord
      : Key extends RunKey
        ? RunRecord
        : Key extends 'policy'
          ? Policy
          : Key extends 'keyring'
            ? Keyring
            : Key extends 'relations'
              ? Relations
              : never;

/** Every record as it stood at one revision. A key that no fact names has an empty record. */
export type World = <Key extends RecordKey>(key: Key) => RecordOf<Key>;

export function buildRecord(key: RecordKey, facts: readonly BareFact[]): AnyRecord {
  if (isSubjectKey(key)) return buildSubject(facts);
  if (isResourceKey(key)) return buildResource(facts);
  if (isRoleKey(key)) return buildRole(facts);
  if (isRunKey(key)) return { stopped: facts.some((fact) => fact.kind === 'stop') };
  if (key === 'relations') return buildRelations(facts);
  const documents = facts.flatMap(({ value }) => (value === null ? [] : [JSON.parse(value) as unknown]));
  if (key === 'policy') return compilePolicy((documents[0] as PolicyDocument | undefined) ?? NO_POLICY);
  return new Map((documents as ApiKey[]).map((apiKey) => [apiKey.hash, apiKey]));
}

/** The records that whoever reads this one goes on to. */
export function linksOf(record: AnyRecord): RecordKey[] {
  if ('memberships' in record) return record.memberships.map(({ group }) => group);
  return 'parent' in record ? parentsOf(record).map(({ key }) => key) : [];
}
