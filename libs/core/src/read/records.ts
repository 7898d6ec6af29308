import { BEFORE_ALL, type PolicyDocument, type Stamp } from '#api';
import type { ApiKey, Keyring } from '../api-keys.js';
import { BLOCKED, type Fact, type FactKind, KEEPS_BLOCKS, NEVER, SUSPENDED } from '../facts/fact.js';
import {
  type GroupKey,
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
import { buildRole, type RoleRecord } from './role-record.js';
import { suspensionsAmong } from './suspension.js';

/** What a read needs of a fact. */
export type BareFact<Kind extends FactKind = FactKind> = {
  [Each in Kind]: Pick<Fact<Each>, 'target' | 'kind' | 'qualifier' | 'value' | 'stamp'>;
}[Kind];

/** The kinds that records are built from. */
export const KINDS_READ: readonly FactKind[] = [
  'grant',
  'soleRole',
  'confinement',
  'block',
  'membership',
  'suspension',
  'sessionCutoff',
  'type',
  'parent',
  'inherit',
  'inheritCutoff',
  'grantCutoff',
  'properties',
  'definition',
  'release',
  'deletion',
  'stop',
  'document',
  'apiKey',
];

interface Expiring {
  readonly stamp: Stamp;
  /** In milliseconds; Infinity for never. */
  readonly expiresAt: number;
}

export interface Grant extends Expiring {
  readonly role: string;
  /** The place whose definition of the role it was made under. */
  readonly under?: ResourceKey;
}

export interface Membership extends Expiring {
  readonly group: GroupKey;
}

/**
 * A principal or a group. What its own facts have ended is left out. What other records end is still here,
 * with its stamp, so that deleting a group or resource evicts that one record only.
 */
export interface SubjectRecord {
  readonly suspended: boolean;
  /** Outlasts a deletion, as a suspension does. */
  readonly sessionsEndedAt: Stamp | undefined;
  readonly deletedAt: Stamp;
  readonly memberships: readonly Membership[];
  readonly grants: ReadonlyMap<ResourceKey, readonly Grant[]>;
  readonly blocks: ReadonlyMap<ResourceKey, Stamp>;
  /** As JSON. */
  readonly properties: string | undefined;
}

export interface ResourceRecord {
  /** Whether any event has placed, described or deleted it. */
  readonly registered: boolean;
  /** Deleted, and not upserted since. */
  readonly deleted: boolean;
  readonly deletedAt: Stamp;
  readonly grantsEndedAt: Stamp;
  readonly inherit: boolean;
  readonly parent: ResourceKey | undefined;
  readonly linkedAt: Stamp;
  readonly type: string | undefined;
  /** As JSON. */
  readonly properties: string | undefined;
}

export interface RunRecord {
  readonly stopped: boolean;
}

export type AnyRecord = SubjectRecord | ResourceRecord | RoleRecord | RunRecord | Policy | Keyring;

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
            : never;

/** Every record as it stood at one revision. A key that no fact names has an empty record. */
export type World = <Key extends RecordKey>(key: Key) => RecordOf<Key>;

// Most records have no blocks, and an empty Map costs as much as the rest of the record.
const NONE: ReadonlyMap<never, never> = new Map<never, never>();

export function buildRecord(key: RecordKey, facts: readonly BareFact[]): AnyRecord {
  if (isSubjectKey(key)) return buildSubject(facts);
  if (isResourceKey(key)) return buildResource(facts);
  if (isRoleKey(key)) return buildRole(facts);
  if (isRunKey(key)) return { stopped: facts.some((fact) => fact.kind === 'stop') };
  const documents = facts.flatMap(({ value }) => (value === null ? [] : [JSON.parse(value) as unknown]));
  if (key === 'policy') return compilePolicy((documents[0] as PolicyDocument | undefined) ?? NO_POLICY);
  return new Map((documents as ApiKey[]).map((apiKey) => [apiKey.hash, apiKey]));
}

/** The records that whoever reads this one goes on to. */
export function linksOf(record: AnyRecord): RecordKey[] {
  if ('memberships' in record) return record.memberships.map(({ group }) => group);
  return 'parent' in record && record.parent ? [record.parent] : [];
}

export function buildResource(facts: readonly BareFact[]): ResourceRecord {
  const fields = new Map(facts.map((fact) => [fact.kind, fact]));
  const deletedAt = fields.get('deletion')?.stamp ?? BEFORE_ALL;
  const link = facts.find((fact) => fact.kind === 'parent');
  const linkedAt = link?.value == null ? BEFORE_ALL : link.stamp;
  const cutoff = fields.get('inheritCutoff');
  return {
    registered: fields.has('type') || link !== undefined,
    deleted: fields.get('type')?.value === null,
    deletedAt,
    grantsEndedAt: Math.max(deletedAt, fields.get('grantCutoff')?.stamp ?? BEFORE_ALL),
    inherit: fields.get('inherit')?.value !== 'false' && !(cutoff && cutoff.stamp >= linkedAt),
    parent: link?.value || undefined,
    linkedAt,
    type: fields.get('type')?.value ?? undefined,
    properties: fields.get('properties')?.value ?? undefined,
  };
}

function buildSubject(facts: readonly BareFact[]): SubjectRecord {
  const deletions = facts.filter((fact) => fact.kind === 'deletion');
  const deletedAt = Math.max(BEFORE_ALL, ...deletions.map(({ stamp }) => stamp));
  const blocksEndedAt = deletions.find(({ qualifier }) => qualifier !== KEEPS_BLOCKS)?.stamp ?? BEFORE_ALL;
  const memberships: Membership[] = [];
  const grants = new Map<ResourceKey, Grant[]>();
  const blocks = new Map<ResourceKey, Stamp>();
  const soleRoles: BareFact<'soleRole'>[] = [];
  const confinements: BareFact<'confinement'>[] = [];
  for (const fact of facts) {
    const { kind, target, value, stamp } = fact;
    if (value === null || stamp <= (kind === 'block' ? blocksEndedAt : deletedAt)) continue;
    if (kind === 'membership') {
      memberships.push({ group: target, stamp, expiresAt: expiryOf(value) });
    } else if (kind === 'grant') {
      const grant = { role: fact.qualifier, stamp, expiresAt: expiryOf(value) };
      const others = grants.get(target);
      if (others) others.push(grant);
      else grants.set(target, [grant]);
    } else if (kind === 'block' && value === BLOCKED) {
      blocks.set(target, stamp);
    } else if (kind === 'soleRole') {
      soleRoles.push(fact);
    } else if (kind === 'confinement') {
      confinements.push(fact);
    }
  }
  for (const { target, qualifier, value, stamp } of confinements) {
    const grant = grants.get(target)?.find(({ role }) => role === qualifier);
    if (grant && grant.stamp <= stamp) Object.assign(grant, { under: value });
  }
  for (const { target, qualifier: spared, stamp } of soleRoles) {
    grants.set(
      target,
      grants.get(target)?.filter((grant) => grant.role === spared || grant.stamp > stamp) ?? [],
    );
  }
  const suspensions = suspensionsAmong(facts);
  const signOut = facts.find((fact) => fact.kind === 'sessionCutoff');
  return {
    suspended: suspensions.length > 0,
    // While the suspension that came with it stands, that is the reason to give: to sign in again would not help.
    sessionsEndedAt: suspensions.some(({ qualifier }) => signOut?.value === SUSPENDED + qualifier)
      ? undefined
      : signOut?.stamp,
    deletedAt,
    memberships,
    grants: grants.size > 0 ? grants : NONE,
    blocks: blocks.size > 0 ? blocks : NONE,
    properties: facts.find((fact) => fact.kind === 'properties')?.value ?? undefined,
  };
}

function expiryOf(value: string): number {
  return value === NEVER ? Infinity : Date.parse(value);
}
