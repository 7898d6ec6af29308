/** The facts that are derived from links and from grants to holders, and what those two change for other rules. */
import type { Event } from '../events/parse.js';
import { type Address, type Fact, linkIn, MARK, ownUpdate, roleOf, type Update } from '../facts/fact.js';
import { isHoldersKey, shareOf } from '../facts/keys.js';
import { NO_NOTES } from '../facts/notes.js';
import type { Policy } from '../policy.js';
import { SUBTREE_CUTOFF_IN_USE } from '../read/relations-record.js';
import type { Draft } from './draft.js';

const DERIVED = { raisedIn: null, source: null, eventId: null, notes: NO_NOTES } as const;

function shareFor({ kind, owner, target }: Update): Update<'share'> | undefined {
  if (kind !== 'grant' || !isHoldersKey(owner)) return undefined;
  return { kind: 'share', owner: target, ...shareOf(owner), value: MARK };
}

function useBy(update: Update): Update | undefined {
  if (update.kind === 'subtreeCutoff') return SUBTREE_CUTOFF_IN_USE;
  const link = linkIn(update);
  const name = link ? `link\t${link.name}` : shareFor(update)?.qualifier;
  return name === undefined ? undefined : ownUpdate('relations', 'inUse', MARK, name);
}

/** What `deriveFrom` reads. */
export function derivedAddressesOf(update: Update): Address[] {
  const use = useBy(update);
  return use ? [use, shareFor(update) ?? use] : [];
}

/** For an update that has been put. */
export function deriveFrom(draft: Draft, update: Update): void {
  const use = useBy(update);
  if (!use) return;
  if (!draft.get(use)) draft.put({ ...use, ...DERIVED, stamp: 0, era: 0 });
  const share = shareFor(update);
  if (!share) return;
  const grants = draft.inSlot(update, 'grant');
  const value = grants.some((grant) => grant.value !== null) ? MARK : null;
  // By this stamp, a deletion of the holders' resource finds the grants that it has to come after.
  const stamp = grants.reduce((latest, grant) => Math.max(latest, grant.stamp), 0);
  draft.put({ ...share, ...DERIVED, value, stamp, era: 0 } satisfies Fact);
}

/** Such a removal gives access. */
export function liftsBan({ type, data }: Event, { bans }: Policy): boolean {
  return type === 'role.revoked'
    ? bans.roles.has(data.role)
    : type === 'link.removed' && bans.links.has(data.link);
}

export function isBan(update: Update, { bans }: Policy): boolean {
  return update.kind === 'grant' && bans.roles.has(roleOf(update));
}

/** A role that gives nothing may be a ban under the next policy. */
export function mayBeBan(grant: Update<'grant'>, policy: Policy): boolean {
  return isBan(grant, policy) || policy.roles.get(roleOf(grant))?.size === 0;
}
