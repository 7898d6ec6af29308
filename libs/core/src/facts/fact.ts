import { ALL, type Author, compareBytewise, PARENT, type Stamp } from '#api';
import {
  type GroupKey,
  type PrincipalKey,
  type RecordKey,
  type ResourceKey,
  type RoleKey,
  type RunKey,
  type SourceKey,
  type SubjectKey,
  type TokenKey,
} from './keys.js';
import type { Notes } from './notes.js';
import { rankOf } from './validity.js';

/** What `access.revoked` leaves. */
export const SUBTREE_REVOCATION = 'departure';

/** One kind of fact: whose it is, what it is about, and what it can say. */
interface Shape<Owner, Target, Value> {
  readonly owner: Owner;
  readonly target: Target;
  /** Null is a tombstone. */
  readonly value: Value;
}

type Own<Owner, Value = typeof MARK> = Shape<Owner, typeof SELF, Value>;

/** See `validity.ts`. */
type Validity = string;
type Json = string;
type Parent = ResourceKey | typeof DETACHED | null;

/** The kinds and their values are the stored format. A comment says what the qualifier is, if there is one. */
interface Kinds {
  /** The role, and after a tab the label, if it has one. */
  grant: Shape<SubjectKey, ResourceKey, Validity | null>;
  /** The role, whose labelled grants on the target it ends. */
  roleCutoff: Shape<SubjectKey, ResourceKey, typeof MARK>;
  /** The one role on the target that this does not end. */
  soleRole: Shape<SubjectKey, ResourceKey, typeof MARK>;
  /** As its grant's. The value is the `under` that the customer's role had where it was granted. */
  confinement: Shape<SubjectKey, ResourceKey, ResourceKey | null>;
  block: Shape<SubjectKey, ResourceKey, typeof BLOCKED | typeof UNBLOCKED>;
  membership: Shape<SubjectKey, GroupKey, Validity | null>;
  /** Its name. */
  link: Shape<ResourceKey, ResourceKey, Validity | null>;

  /** These two are derived, by `write/relations.ts`. The qualifier is `role`, `verb` or `link`, a tab and a name. */
  share: Shape<ResourceKey, ResourceKey, typeof MARK | null>;
  inUse: Own<'relations'>;

  /** The era. It ends the subject's grants on and below a resource. */
  [SUBTREE_REVOCATION]: Own<SubjectKey, ResourceKey>;
  /** Never stored. A load gives it in place of a large subject's facts on resources. */
  large: Own<SubjectKey>;
  /** The event's `hold`, if it has one. */
  suspension: Own<PrincipalKey, typeof SUSPENDED | typeof UNSUSPENDED>;
  /** If it came with a suspension, the value is SUSPENDED and that suspension's qualifier. */
  sessionCutoff: Own<PrincipalKey, string>;

  type: Own<ResourceKey, string | null>;
  /** The parent's key, if `link.added` gave it. A move changes only the one without a qualifier. */
  parent: Own<ResourceKey, Parent>;
  inherit: Own<ResourceKey, `${boolean}` | null>;
  /** The parent's key, unless it is about all. No grant comes down a link to it that is no newer. */
  inheritCutoff: Own<ResourceKey>;
  /** Ends every grant on it. */
  grantCutoff: Own<ResourceKey>;
  /** The era. It ends every grant on and below it. */
  subtreeCutoff: Own<ResourceKey>;
  /** The era, and then the `parent` fact's qualifier. */
  formerParent: Own<ResourceKey, Parent>;
  /** The era. */
  formerDeletion: Own<ResourceKey>;
  /** The parent that its last move took it from. Only explanations read it. */
  leftParent: Own<ResourceKey, ResourceKey>;
  properties: Own<PrincipalKey | ResourceKey, Json | null>;

  /** The resource that the role is confined to. */
  definition: Own<RoleKey, Json | null>;
  /** The policy gave up the name. */
  release: Own<RoleKey>;
  /** Of a subject, KEEPS_BLOCKS if so; of a role, the resource that it is confined to. */
  deletion: Own<SubjectKey | ResourceKey | RoleKey>;

  /** Its owner is the pseudonym of someone who was erased, and has not come back. See `write/erasure.ts`. */
  erasure: Own<PrincipalKey, typeof MARK | null>;
  /** The erasures that have yet to reach the whole store. */
  erasing: Own<'erasures', Json | null>;
  /** Of a source, and beside a fact that it lists. See `write/listings.ts`. */
  listing: Own<SourceKey, string>;
  listed: Shape<RecordKey, Slot['target'], string | null>;

  /** The agent. */
  agentBlock: Own<PrincipalKey, typeof BLOCKED | typeof UNBLOCKED>;
  /** The agent. The value is the expiry. This and the next three are merged, by `write/runs.ts`. */
  start: Shape<RunKey, PrincipalKey, Validity | null>;
  /** The agent, a tab and a number. */
  limits: Shape<RunKey, PrincipalKey, Json | null>;
  /** The verb. */
  use: Own<RunKey, typeof MARK | null>;
  /** The run. The value is the token's expiry. */
  binding: Own<TokenKey, Validity | null>;
  stop: Own<RunKey, typeof MARK | typeof EXPIRED>;

  document: Own<'policy', Json>;
  /** The key's id. */
  apiKey: Own<'keyring', Json | null>;
}

export type FactKind = keyof Kinds;

// A tie goes to the smaller value, so each of these sorts before its more generous alternative.
export const BLOCKED = 'blocked';
export const UNBLOCKED = 'unblocked';
export const SUSPENDED = 'suspended';
export const UNSUSPENDED = 'unsuspended';
export const EXPIRED = 'expired';
export const DETACHED = '';

export const KEEPS_BLOCKS = 'keepsBlocks';

/** The value of a fact whose stamp says it all. */
export const MARK = '';

/** The target of a fact about its owner alone. */
export const SELF = '';

/** The facts of one owner about one target: the unit that a write reads. */
export interface Slot {
  readonly owner: RecordKey;
  readonly target: GroupKey | ResourceKey | PrincipalKey | typeof SELF;
}

export interface Address extends Slot {
  readonly kind: FactKind;
  readonly qualifier: string;
}

/** What an event says of one address. */
export type Update<Kind extends FactKind = FactKind> = {
  [Each in Kind]: Kinds[Each] & { readonly kind: Each; readonly qualifier: string };
}[Kind];

/** The event that a fact came from. */
export interface Origin {
  readonly source: string | null;
  readonly eventId: string | null;
  readonly author?: Author | undefined;
}

/** The update that has won at an address. */
export type Fact<Kind extends FactKind = FactKind> = Update<Kind> & Standing;

export interface Standing extends Origin {
  readonly stamp: Stamp;
  /** How many subtree endings had been applied when it took its value. See `eras.ts`. */
  readonly era: number;
  /** The Kafka partition whose untimed event made it, if that was stamped ahead of its place there. */
  readonly raisedIn: string | null;
  readonly notes: Notes;
}

export function ownUpdate<Kind extends FactKind>(
  owner: Kinds[Kind]['owner'],
  kind: Kind,
  value: Kinds[Kind]['value'],
  qualifier = '',
): Update<Kind> {
  return { owner, target: SELF, kind, qualifier, value } as unknown as Update<Kind>;
}

/** The qualifier of a role's definition or deletion. */
export function confinementOf(under: string | null | undefined): string {
  return under == null || under === ALL ? '' : under;
}

/** A total order on the updates to an address, which is why their order of arrival cannot matter. */
export function supersedes(value: string | null, stamp: Stamp, incumbent: Fact | undefined): boolean {
  if (incumbent === undefined) return true;
  if (stamp !== incumbent.stamp) return stamp > incumbent.stamp;
  if (incumbent.value === null) return false;
  if (value === null) return true;
  const rank = canExpire(incumbent) ? rankOf : String;
  return compareBytewise(rank(value), rank(incumbent.value)) < 0;
}

const CUTOFFS: ReadonlySet<FactKind> = new Set([
  'soleRole',
  'roleCutoff',
  SUBTREE_REVOCATION,
  'sessionCutoff',
  'inheritCutoff',
  'grantCutoff',
  'subtreeCutoff',
  'release',
  'deletion',
  'stop',
]);

const DENYING: Partial<Record<FactKind, string>> = {
  block: BLOCKED,
  agentBlock: BLOCKED,
  suspension: SUSPENDED,
  inherit: 'false',
};

/** Whether it is there to end or deny something, and gives nothing. */
export function takesAway({ kind, value }: Update): boolean {
  return value === null || CUTOFFS.has(kind) || value === DENYING[kind];
}

/** The kinds that end grants on all that is below a resource at the time. Each closes an era. */
export const SUBTREE_ENDINGS = [SUBTREE_REVOCATION, 'subtreeCutoff'] as const;

export type SubtreeEnding = (typeof SUBTREE_ENDINGS)[number];

export function endsSubtree<Each extends Update>(update: Each): update is Each & Update<SubtreeEnding> {
  return update.kind === SUBTREE_REVOCATION || update.kind === 'subtreeCutoff';
}

export function rootOf(ending: Update<SubtreeEnding>): ResourceKey {
  return ending.kind === SUBTREE_REVOCATION ? ending.value : ending.owner;
}

/** Whether a store may forget the fact, as a run's stop says all there is to say, a token has expired, or it was erased. */
export function isSpent({ kind, value, notes }: Fact): boolean {
  const isOfARun = kind === 'start' || kind === 'limits' || kind === 'use' || kind === 'binding';
  return value === null && (isOfARun || notes.erased === true);
}

/** To put this leaves nothing at the fact's address. */
export function erased(fact: Fact): Fact {
  return { ...fact, value: null, notes: { erased: true } } as Fact;
}

/** No answer about the past reads the other kinds. */
export function hasPast({ kind }: Fact): boolean {
  return kind !== 'apiKey' && kind !== 'listing' && kind !== 'listed' && kind !== 'erasing';
}

/** Whether its value is a validity. */
export function canExpire<Each extends Update>(
  update: Each,
): update is Each & Update<'grant' | 'membership' | 'link'> {
  return update.kind === 'grant' || update.kind === 'membership' || update.kind === 'link';
}

type Qualified = Pick<Address, 'qualifier'>;

export function grantQualifier(role: string, label: string | null | undefined): string {
  return label == null ? role : `${role}\t${label}`;
}

export function roleOf({ qualifier }: Qualified): string {
  const end = qualifier.indexOf('\t');
  return end === -1 ? qualifier : qualifier.slice(0, end);
}

export function labelOf({ qualifier }: Qualified): string | undefined {
  return qualifier.includes('\t') ? qualifier.slice(qualifier.indexOf('\t') + 1) : undefined;
}

/** The name and the far end of what `link.added` or `link.removed` has left, if that is what this is. */
export function linkIn(
  fact: Pick<Address, 'kind' | 'target' | 'qualifier'>,
): { name: string; to: ResourceKey } | undefined {
  const { kind, target, qualifier } = fact;
  if (kind === 'link') return { name: qualifier, to: target as ResourceKey };
  return kind === 'parent' && qualifier !== '' ? { name: PARENT, to: qualifier as ResourceKey } : undefined;
}

/** No part can hold a line feed. */
export function addressOf({ owner, target, kind, qualifier }: Address): string {
  return `${owner}\n${target}\n${kind}\n${qualifier}`;
}
