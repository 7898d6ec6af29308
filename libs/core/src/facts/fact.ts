import { ALL, compareBytewise, type Stamp } from '#api';
import type { GroupKey, RecordKey, ResourceKey } from './keys.js';
import type { Notes } from './notes.js';

/** The kinds and their values are the stored format. */
export type FactKind =
  // Between a subject and a target.
  | 'grant' // qualifier: the role; value: an expiry
  | 'soleRole' // qualifier: the one role on the target that this does not end
  | 'confinement' // qualifier: a customer's role; value: the `under` that it had where it was granted
  | 'block' // value: BLOCKED or UNBLOCKED
  | 'membership' // value: an expiry
  // Of a subject.
  | 'departure' // ends its grants on and below a resource; qualifier: the era; value: that resource's key
  | 'suspension' // qualifier: the hold, if it has one; value: SUSPENDED or UNSUSPENDED
  | 'sessionCutoff' // value: if it came with a suspension, SUSPENDED and its hold
  // Of a resource.
  | 'type'
  | 'parent' // value: a resource key, or DETACHED
  | 'inherit' // value: 'true' or 'false'
  | 'inheritCutoff' // no grant comes down a link to its parent that is no newer
  | 'grantCutoff' // ends every grant on it
  | 'formerParent' // qualifier: the era
  | 'formerDeletion' // qualifier: the era
  | 'leftParent' // value: the parent that its last move took it from; only explanations read it
  // Of either.
  | 'properties' // value: canonical JSON
  // Of a customer's role.
  | 'definition' // qualifier: the resource that it is confined to; value: canonical JSON
  | 'release' // the policy gave up the name
  // Of any of those.
  | 'deletion' // qualifier: of a subject, KEEPS_BLOCKS if so; of a role, the resource that it is confined to
  // Of a source, and beside a fact that it lists. See `write/listings.ts`.
  | 'listing'
  | 'listed'
  // Of a run, the policy and the keyring.
  | 'stop'
  | 'document' // value: the policy as JSON
  | 'apiKey'; // qualifier: the key's id; value: its description as JSON

// A tie goes to the smaller value, so each of these sorts before its more generous alternative.
export const BLOCKED = 'blocked';
export const UNBLOCKED = 'unblocked';
export const SUSPENDED = 'suspended';
export const UNSUSPENDED = 'unsuspended';
export const DETACHED = '';
/** The expiry that sorts after every date. */
export const NEVER = 'never';

export const KEEPS_BLOCKS = 'keepsBlocks';

/** The value of a fact whose stamp says it all. */
export const MARK = '';

/** The target of a fact about its owner alone. */
export const SELF = '';

/** The facts of one owner about one target: the unit that a write reads. */
export interface Slot {
  readonly owner: RecordKey;
  readonly target: GroupKey | ResourceKey | typeof SELF;
}

export interface Address extends Slot {
  readonly kind: FactKind;
  readonly qualifier: string;
}

/** What an event says. A null value is a tombstone. */
export interface Update extends Address {
  readonly value: string | null;
}

/** The event that a fact came from. */
export interface Origin {
  readonly source: string | null;
  readonly eventId: string | null;
}

/** The update that has won at an address. */
export interface Fact extends Update, Origin {
  readonly stamp: Stamp;
  /** How many subtree revocations had been applied when it took its value. See `write/tree.ts`. */
  readonly era: number;
  /** The Kafka partition whose untimed event made it, if that was stamped ahead of its place there. */
  readonly raisedIn: string | null;
  readonly notes: Notes;
}

export function ownUpdate(owner: RecordKey, kind: FactKind, value: string | null, qualifier = ''): Update {
  return { owner, target: SELF, kind, qualifier, value };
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
  return value === null || compareBytewise(value, incumbent.value) < 0;
}

const CUTOFFS: ReadonlySet<FactKind> = new Set([
  'soleRole',
  'departure',
  'sessionCutoff',
  'inheritCutoff',
  'grantCutoff',
  'release',
  'deletion',
  'stop',
]);

const DENYING: Partial<Record<FactKind, string>> = {
  block: BLOCKED,
  suspension: SUSPENDED,
  inherit: 'false',
};

/** Whether it is there to end or deny something, and gives nothing. */
export function takesAway({ kind, value }: Update): boolean {
  return value === null || CUTOFFS.has(kind) || value === DENYING[kind];
}

/** Whether its value is an expiry. */
export function canExpire({ kind }: Update): boolean {
  return kind === 'grant' || kind === 'membership';
}

/** No part can hold a control character. */
export function addressOf({ owner, target, kind, qualifier }: Address): string {
  return `${owner}\n${target}\n${kind}\n${qualifier}`;
}
