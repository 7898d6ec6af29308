import type { ApiKey, Keyring } from '../api-keys.js';
import {
  isResourceKey,
  isRoleKey,
  isRunKey,
  isSlotKey,
  isSubjectKey,
  isTokenKey,
  type RecordKey,
  type ResourceKey,
  type RoleKey,
  type RunKey,
  type SlotKey,
  slotKey,
  type SubjectKey,
  type TokenKey,
} from '../facts/keys.js';
import { NO_POLICY, type Policy, storedPolicy } from '../policy.js';
import type { BareFact } from './bare-fact.js';
import { type Held, SlotRecord } from './held.js';
import { buildRelations, type Relations } from './relations-record.js';
import { buildResource, parentsOf, type ResourceRecord } from './resource-record.js';
import { buildRole, type RoleRecord } from './role-record.js';
import { buildRun, buildToken, type RunRecord, type TokenRecord } from './run-record.js';
import { buildSubject, type SubjectRecord } from './subject-record.js';

/** The record that each kind of key names. */
type Named =
  | [SubjectKey, SubjectRecord]
  | [SlotKey, SlotRecord]
  | [ResourceKey, ResourceRecord]
  | [RoleKey, RoleRecord]
  | [RunKey, RunRecord]
  | [TokenKey, TokenRecord]
  | ['policy', Policy]
  | ['keyring', Keyring]
  | ['relations', Relations];

export type AnyRecord = Named[1];

export type RecordOf<Key extends RecordKey, Each = Named> = Each extends [infer Keys, infer Record]
  ? Key extends Keys
    ? Record
    : never
  : never;

/** Every record as it stood at one revision. A key that no fact names has an empty record. */
export type World = <Key extends RecordKey>(key: Key) => RecordOf<Key>;

export function buildRecord(key: RecordKey, facts: readonly BareFact[]): AnyRecord {
  if (isSubjectKey(key)) return buildSubject(key, facts);
  if (isSlotKey(key)) return new SlotRecord(facts);
  if (isResourceKey(key)) return buildResource(facts);
  if (isRoleKey(key)) return buildRole(facts);
  if (isRunKey(key)) return buildRun(facts);
  if (isTokenKey(key)) return buildToken(facts);
  if (key === 'relations') return buildRelations(facts);
  const texts = facts.flatMap(({ value }) => value ?? []);
  if (key === 'policy') return storedPolicy(texts[0] ?? JSON.stringify(NO_POLICY));
  return new Map(texts.map((text) => JSON.parse(text) as ApiKey).map((apiKey) => [apiKey.hash, apiKey]));
}

/** At least what the subject holds on this resource. */
export function heldOn(world: World, subject: SubjectRecord, on: ResourceKey): Held {
  return subject.held ?? world(slotKey(subject.key, on)).heldAfter(subject);
}

/** Whether a change to any of a subject's slots alters the record. */
export function hasSlots(record: AnyRecord): boolean {
  return 'held' in record && record.held !== undefined;
}

/** The records that whoever reads this one goes on to. */
export function linksOf(record: AnyRecord): RecordKey[] {
  if ('memberships' in record) return record.memberships.map(({ group }) => group);
  return 'parent' in record ? parentsOf(record).map(({ key }) => key) : [];
}
