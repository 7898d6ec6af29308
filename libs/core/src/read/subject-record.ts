import { BEFORE_ALL, type Stamp } from '#api';
import { BLOCKED, KEEPS_BLOCKS, SUBTREE_REVOCATION, SUSPENDED } from '../facts/fact.js';
import { type GroupKey, interned, type SubjectKey } from '../facts/keys.js';
import { type Validity, validityOf } from '../facts/validity.js';
import { append, type BareFact, LARGE, orNone, type Removals, trimmed } from './bare-fact.js';
import { buildHeld, type Endings, type Held } from './held.js';
import { suspensionsAmong } from './suspension.js';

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
export interface SubjectRecord extends Endings {
  readonly key: SubjectKey;
  /** No fact is about it. */
  readonly isBlank: boolean;
  /** Its id is the pseudonym of someone who was erased. */
  readonly isErased: boolean;
  readonly suspended: boolean;
  /** Outlasts a deletion, as a suspension does. */
  readonly sessionsEndedAt: Stamp | undefined;
  /** Those that `delegation.revoked` has cut off. This outlasts a deletion too. */
  readonly revokedAgents: ReadonlySet<string> | undefined;
  readonly memberships: readonly Membership[];
  /** Those of its memberships. */
  readonly removals: Removals;
  /** Undefined if it is large. `heldOn` goes either way. */
  readonly held: Held | undefined;
  /** As JSON. */
  readonly properties: string | undefined;
}

export function buildSubject(key: SubjectKey, facts: readonly BareFact[]): SubjectRecord {
  const deletions = facts.filter((fact) => fact.kind === 'deletion');
  const deletedAt = Math.max(BEFORE_ALL, ...deletions.map(({ stamp }) => stamp));
  const blocksEndedAt = deletions.find(({ qualifier }) => qualifier !== KEEPS_BLOCKS)?.stamp ?? BEFORE_ALL;
  const memberships: Membership[] = [];
  const removals = new Map<string, BareFact[]>();
  const departures = new Map<string, BareFact[]>();
  let leftAt = BEFORE_ALL;
  for (const fact of facts) {
    const { kind, target, value, stamp } = fact;
    if (stamp <= deletedAt) continue;
    if (kind === SUBTREE_REVOCATION) {
      append(departures, value, fact);
      leftAt = Math.max(leftAt, stamp);
    } else if (kind === 'membership') {
      if (value === null) append(removals, target, fact);
      else memberships.push({ group: interned(target), stamp, validity: validityOf(value) });
    }
  }
  const endings = { deletedAt, blocksEndedAt, departures: orNone(departures), leftAt };
  const suspensions = suspensionsAmong(facts);
  const signOut = facts.find((fact) => fact.kind === 'sessionCutoff');
  const agents = facts.filter(({ kind, value }) => kind === 'agentBlock' && value === BLOCKED);
  return {
    key,
    isBlank: facts.length === 0,
    isErased: facts.some(({ kind }) => kind === 'erasure'),
    suspended: suspensions.length > 0,
    // While the suspension that came with it stands, that is the reason to give: to sign in again would not help.
    sessionsEndedAt: suspensions.some(({ qualifier }) => signOut?.value === SUSPENDED + qualifier)
      ? undefined
      : signOut?.stamp,
    revokedAgents: agents.length > 0 ? new Set(agents.map(({ qualifier }) => qualifier)) : undefined,
    deletedAt,
    blocksEndedAt,
    departures: endings.departures,
    leftAt,
    memberships: trimmed(memberships),
    removals: orNone(removals),
    held: facts.some(({ kind }) => kind === LARGE.kind) ? undefined : buildHeld(facts, endings),
    properties: facts.find((fact) => fact.kind === 'properties')?.value ?? undefined,
  };
}
