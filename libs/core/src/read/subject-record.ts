import { BEFORE_ALL, type Stamp } from '#api';
import { BLOCKED, KEEPS_BLOCKS, labelOf, roleOf, SUBTREE_REVOCATION, SUSPENDED } from '../facts/fact.js';
import type { GroupKey, ResourceKey } from '../facts/keys.js';
import { type Validity, validityOf } from '../facts/validity.js';
import { append, type BareFact, orNone, type Removals } from './bare-fact.js';
import { suspensionsAmong } from './suspension.js';

export interface Grant {
  readonly role: string;
  readonly label: string | undefined;
  readonly stamp: Stamp;
  readonly validity: Validity;
  /** The place whose definition of the role it was made under. */
  readonly under?: ResourceKey;
}

export interface Membership {
  readonly group: GroupKey;
  readonly stamp: Stamp;
  readonly validity: Validity;
  /** See `sent-facts.ts`. */
  readonly isDoubted?: boolean;
}

/**
 * A principal, a group, or the holders of something. What its own facts have ended is left out. What other records
 * end is still here, with its stamp, so that deleting a group or resource evicts that one record only.
 */
export interface SubjectRecord {
  /** No fact is about it. */
  readonly isBlank: boolean;
  /** Its id is the pseudonym of someone who was erased. */
  readonly isErased: boolean;
  readonly suspended: boolean;
  /** Outlasts a deletion, as a suspension does. */
  readonly sessionsEndedAt: Stamp | undefined;
  /** Those that `delegation.revoked` has cut off. This outlasts a deletion too. */
  readonly revokedAgents: ReadonlySet<string> | undefined;
  readonly deletedAt: Stamp;
  readonly memberships: readonly Membership[];
  readonly grants: ReadonlyMap<ResourceKey, readonly Grant[]>;
  /** Those that only a change of role, or a deletion that keeps blocks, has ended. A ban among them still counts. */
  readonly displaced: ReadonlyMap<ResourceKey, readonly Grant[]>;
  readonly blocks: ReadonlyMap<ResourceKey, Stamp>;
  readonly removals: Removals;
  /** As JSON. */
  readonly properties: string | undefined;
}

export function buildSubject(facts: readonly BareFact[]): SubjectRecord {
  const deletions = facts.filter((fact) => fact.kind === 'deletion');
  const deletedAt = Math.max(BEFORE_ALL, ...deletions.map(({ stamp }) => stamp));
  const blocksEndedAt = deletions.find(({ qualifier }) => qualifier !== KEEPS_BLOCKS)?.stamp ?? BEFORE_ALL;
  const memberships: Membership[] = [];
  const grants = new Map<ResourceKey, Grant[]>();
  const blocks = new Map<ResourceKey, Stamp>();
  const removals = new Map<string, BareFact[]>();
  const confinements: BareFact<'confinement'>[] = [];
  for (const fact of facts) {
    const { kind, target, value, stamp } = fact;
    if (stamp <= (kind === 'block' || kind === 'grant' || kind === 'roleCutoff' ? blocksEndedAt : deletedAt))
      continue;
    if (kind === 'soleRole' || kind === 'roleCutoff' || (kind === 'membership' && value === null)) {
      append(removals, target, fact);
    } else if (kind === SUBTREE_REVOCATION) {
      append(removals, value, fact);
    } else if (value === null) {
      continue;
    } else if (kind === 'membership') {
      memberships.push({ group: target, stamp, validity: validityOf(value) });
    } else if (kind === 'grant') {
      append(grants, target, {
        role: roleOf(fact),
        label: labelOf(fact),
        stamp,
        validity: validityOf(value),
      });
    } else if (kind === 'block' && value === BLOCKED) {
      blocks.set(target, stamp);
    } else if (kind === 'confinement') {
      confinements.push(fact);
    }
  }
  for (const tie of confinements) {
    const grant = grants
      .get(tie.target)
      ?.find(({ role, label }) => role === roleOf(tie) && label === labelOf(tie));
    if (grant && grant.stamp <= tie.stamp) Object.assign(grant, { under: tie.value });
  }
  const displaced = new Map<ResourceKey, Grant[]>();
  for (const target of (deletedAt > blocksEndedAt
    ? [...grants.keys()]
    : removals.keys()) as Iterable<ResourceKey>) {
    const held = grants.get(target) ?? [];
    grants.delete(target);
    for (const grant of held) {
      const enders =
        removals.get(target)?.filter((each) => each.stamp >= grant.stamp && endsGrantOf(grant.role, each)) ??
        [];
      if (enders.some(({ kind }) => kind === 'roleCutoff')) continue;
      append(enders.length > 0 || grant.stamp <= deletedAt ? displaced : grants, target, grant);
    }
  }
  const suspensions = suspensionsAmong(facts);
  const signOut = facts.find((fact) => fact.kind === 'sessionCutoff');
  const agents = facts.filter(({ kind, value }) => kind === 'agentBlock' && value === BLOCKED);
  return {
    isBlank: facts.length === 0,
    isErased: facts.some(({ kind }) => kind === 'erasure'),
    suspended: suspensions.length > 0,
    // While the suspension that came with it stands, that is the reason to give: to sign in again would not help.
    sessionsEndedAt: suspensions.some(({ qualifier }) => signOut?.value === SUSPENDED + qualifier)
      ? undefined
      : signOut?.stamp,
    revokedAgents: agents.length > 0 ? new Set(agents.map(({ qualifier }) => qualifier)) : undefined,
    deletedAt,
    memberships,
    grants: orNone(grants),
    displaced: orNone(displaced),
    blocks: orNone(blocks),
    removals: orNone(removals),
    properties: facts.find((fact) => fact.kind === 'properties')?.value ?? undefined,
  };
}

export function grantsOn(
  { grants, displaced }: SubjectRecord,
  on: ResourceKey,
  withDisplaced: boolean,
): readonly Grant[] {
  const held = grants.get(on) ?? [];
  return withDisplaced ? held.concat(displaced.get(on) ?? []) : held;
}

/** For a fact about the grant's resource. */
export function endsGrantOf(role: string, { kind, qualifier }: BareFact): boolean {
  return kind === 'soleRole' ? qualifier !== role : kind === 'roleCutoff' && qualifier === role;
}

/** Whether `access.revoked` has taken the subject out of any of these resources, at or after `stamp`. */
export function hasLeft(
  { removals }: SubjectRecord,
  resources: Iterable<ResourceKey>,
  stamp: Stamp,
): boolean {
  if (removals.size === 0) return false;
  return [...resources].some((resource) =>
    removals.get(resource)?.some((fact) => fact.kind === SUBTREE_REVOCATION && fact.stamp >= stamp),
  );
}
