/**
 * Which facts end which. A deletion or cutoff is one fact, however much it ends: what it covers stays in
 * the store, and is judged by comparing stamps when it is read (`read/`).
 */
import type { Stamp } from '#api';
import {
  canExpire,
  endsSubtree,
  type Update,
  DETACHED,
  type Fact,
  type FactKind,
  KEEPS_BLOCKS,
  labelOf,
  roleOf,
  SELF,
  type Slot,
  SUSPENDED,
  takesAway,
} from '../facts/fact.js';
import {
  EVERYTHING,
  idOf,
  isHoldersKey,
  isResourceKey,
  isRoleKey,
  type RecordKey,
  type ResourceKey,
  resourceKey,
  roleKey,
  shareOf,
} from '../facts/keys.js';
import { validityOf } from '../facts/validity.js';
import type { Policy } from '../policy.js';
import { SUBTREE_CUTOFF_IN_USE } from '../read/relations-record.js';
import { definitionsAmong, endsDefinition } from '../read/role-record.js';
import { liftsAllSuspensions, suspensionsAmong } from '../read/suspension.js';
import type { Draft } from './draft.js';
import { derivedAddressesOf, isBan } from './relations.js';
import { endingsCovering, mayBeCovered, surelyCovers } from './subtree-revocations.js';
import { upwardsFrom } from './tree.js';

const RELATIONSHIPS: ReadonlySet<FactKind> = new Set(['grant', 'block', 'membership', 'link', 'share']);
const ENDERS: ReadonlySet<FactKind> = new Set([
  'deletion',
  'release',
  'inheritCutoff',
  'grantCutoff',
  'roleCutoff',
  'soleRole',
  'definition',
]);

/** The resource that an update puts its owner under. */
export function newParentIn(update: Update): ResourceKey | undefined {
  return update.kind === 'parent' && update.value ? update.value : undefined;
}

/** Loads all that `endersOf` and the updates' own addresses need. */
export async function loadSurroundings(draft: Draft, updates: readonly Update[]): Promise<void> {
  const parents: ResourceKey[] = [];
  const slots: Slot[] = [];
  const grants = updates.filter((update) => update.kind === 'grant');
  if (grants.length > 0) slots.push(SUBTREE_CUTOFF_IN_USE, { owner: EVERYTHING, target: SELF });
  const roles = new Set<string>();
  await draft.each(updates, (update) => {
    const parent = newParentIn(update);
    if (parent) parents.push(parent);
    if (update.kind === 'definition' && update.qualifier !== '') parents.push(resourceKey(update.qualifier));
    slots.push(update, ...derivedAddressesOf(update));
    if (isHoldersKey(update.owner)) slots.push({ owner: shareOf(update.owner).target, target: SELF });
    if (update.kind === 'grant' || update.kind === 'soleRole') roles.add(roleOf(update));
    if (update.target !== SELF)
      slots.push({ owner: update.owner, target: SELF }, { owner: update.target, target: SELF });
  });
  for (const role of roles) slots.push({ owner: roleKey(role), target: SELF });
  if (parents.length > 0) await draft.loadLineages(parents);
  await draft.loadSlots(slots);
  const dependsOnPlace = grants.filter(
    (grant) =>
      mayBeCovered(draft, grant) ||
      hasConfined(draft, grant, 'deletion') ||
      hasConfined(draft, grant, 'definition'),
  );
  if (dependsOnPlace.length > 0) await draft.loadLineages(dependsOnPlace.map(({ target }) => target));
}

/** The definitions in force of a customer's role. */
export function definitionsOf(draft: Draft, role: RecordKey): Fact[] {
  return definitionsAmong(factsOfRole(draft, role));
}

export function isDefined(draft: Draft, role: RecordKey): boolean {
  return draft.someOwn(role, 'definition', (fact) => fact.value !== null && !hasEnded(draft, fact));
}

/** The deletions of a grant's role that are confined to one of these resources. */
export function deletionsOn(draft: Draft, grant: Update, places: Iterable<ResourceKey>): Fact[] {
  return [...places].flatMap((place) => draft.own(roleKey(roleOf(grant)), 'deletion', idOf(place)) ?? []);
}

/** The fact at the update's address. Compaction leaves only a revocation's cutoff, which then stands for its tombstone. */
export function incumbentOf(draft: Draft, update: Update): Fact | undefined {
  const fact = draft.get(update);
  if (fact || update.kind !== 'grant') return fact;
  const { owner, target, qualifier } = update;
  const cutoff = draft.get({ owner, target, kind: 'roleCutoff', qualifier });
  return cutoff && { ...cutoff, kind: 'grant', value: null };
}

/** The facts that end this update unless it is stamped after them. */
export function endersOf(draft: Draft, update: Update): Fact[] {
  const parent = newParentIn(update);
  const enders: (Fact | undefined)[] = parent ? [draft.own(parent, 'deletion')] : [];
  if (update.kind === 'parent') enders.push(...endersOfParent(draft, update));
  if (update.kind === 'definition')
    return factsOfRole(draft, update.owner, update.qualifier).filter((fact) =>
      endsDefinition(fact, update.qualifier),
    );
  if (isNamedSuspension(update)) enders.push(draft.inSlot(update, 'suspension').find(liftsAllSuspensions));
  if (update.target !== SELF) {
    enders.push(draft.own(update.owner, 'deletion'), draft.own(update.target, 'deletion'));
    if (update.kind !== 'block')
      enders.push(
        draft.own(update.owner, 'deletion', KEEPS_BLOCKS),
        draft.own(update.target, 'deletion', KEEPS_BLOCKS),
      );
    if (update.kind === 'grant') enders.push(...endersOfGrant(draft, update));
    if (update.kind === 'grant' || update.kind === 'soleRole') {
      enders.push(draft.own(update.target, 'grantCutoff'), ...ofOtherRoles(draft, update, 'soleRole'));
    }
  }
  return enders.filter((fact) => fact !== undefined);
}

/** Whether the fact is in force at `now`, in milliseconds. Needs its surroundings loaded. */
export function stands(draft: Draft, fact: Fact, now: number): boolean {
  const { kind, value } = fact;
  if (kind === 'suspension') return suspensionsAmong(draft.inSlot(fact, kind)).includes(fact);
  if (value === null || value === DETACHED) return false;
  return !(canExpire(fact) && validityOf(value).expiresAt <= now) && !hasEnded(draft, fact);
}

/** As `stands`, for a fact that may be a ban. */
export function standsUnder(policy: Policy, draft: Draft, fact: Fact, now: number): boolean {
  return (isBan(fact, policy) ? banStands : stands)(draft, fact, now);
}

function banStands(draft: Draft, ban: Fact, now: number): boolean {
  const endsIt = (ender: Fact): boolean => ender.stamp >= ban.stamp && endsBans(ender);
  return ban.value !== null && now < validityOf(ban.value).expiresAt && !endersOf(draft, ban).some(endsIt);
}

/** A ban outlasts what takes the subject's grants in bulk, as a block does. */
export function endsBans(ender: Fact): boolean {
  const { kind, qualifier } = ender;
  if (kind === 'deletion') return qualifier !== KEEPS_BLOCKS;
  return kind !== 'soleRole' && kind !== 'grantCutoff' && !endsSubtree(ender);
}

/** False in doubt, since no removal is aimed at what has ended. */
export function hasEnded(draft: Draft, fact: Fact): boolean {
  return endersOf(draft, fact).some(
    (ender) =>
      ender.stamp >= fact.stamp &&
      (fact.kind !== 'grant' || !endsSubtree(ender) || surelyCovers(draft, ender, fact)),
  );
}

/** The facts from `since` on that these updates end if they are stamped no earlier. For subtrees, see `grants-within.ts`. */
export async function endedBy(draft: Draft, all: readonly Update[], since: Stamp): Promise<Fact[]> {
  const updates = all.filter(
    (update) => ENDERS.has(update.kind) || liftsAllSuspensions(update) || removesParent(update),
  );
  if (updates.length === 0) return [];
  const ownersOf = (kind: FactKind): string[] =>
    updates.filter((update) => update.kind === kind).map((update) => update.owner);
  const deleted = ownersOf('deletion');
  const ofDeleted = [
    ...(await draft.related('owner', deleted, since)),
    ...(await draft.related('target', deleted, since)),
  ];
  const cutOff = await draft.related('target', ownersOf('grantCutoff'), since);
  const roles = [...deleted.filter(isRoleKey), ...ownersOf('release')];
  const ofRoles = await draft.related('role', roles.map(idOf), since);
  const withBlocks = new Set<string>(
    updates.flatMap(({ owner, kind, qualifier }) => (kind === 'deletion' && qualifier === '' ? owner : [])),
  );
  return [
    ...ofDeleted.filter(
      ({ owner, target, kind, qualifier }) =>
        (RELATIONSHIPS.has(kind) || (kind === 'parent' && qualifier !== '')) &&
        (kind !== 'block' || withBlocks.has(owner) || withBlocks.has(target)),
    ),
    ...(await draft.related('parent', deleted.filter(isResourceKey), since)),
    ...(await withinDeletions(draft, updates, ofRoles)),
    ...updates
      .filter((update) => update.kind === 'inheritCutoff' || removesParent(update))
      .flatMap(({ owner, qualifier }) =>
        draft.allOwn(owner, 'parent').filter(({ value }) => qualifier === '' || value === qualifier),
      ),
    ...updates.flatMap((update) => (update.kind === 'roleCutoff' ? labelledGrants(draft, update) : [])),
    ...updates
      .filter(({ owner }) => isRoleKey(owner))
      .flatMap((update) =>
        factsOfRole(draft, update.owner, update.qualifier).filter(
          (fact) => fact.kind === 'definition' && endsDefinition(update, fact.qualifier),
        ),
      ),
    ...cutOff.filter((fact) => fact.kind === 'grant'),
    ...updates.flatMap((update) => (update.kind === 'soleRole' ? ofOtherRoles(draft, update, 'grant') : [])),
    ...updates
      .filter(liftsAllSuspensions)
      .flatMap((update) => draft.inSlot(update, 'suspension').filter(isNamedSuspension)),
  ];
}

/** Those of the grants whose role the updates end where they were granted. */
async function withinDeletions(
  draft: Draft,
  updates: readonly Update[],
  grants: Fact<'grant'>[],
): Promise<Fact[]> {
  if (grants.length === 0) return [];
  const places = new Set(updates.filter(takesAway).map(({ owner, qualifier }) => `${owner}\n${qualifier}`));
  const endsAt = (grant: Fact, place: string): boolean => places.has(`${roleKey(roleOf(grant))}\n${place}`);
  await draft.loadLineages(grants.flatMap((grant) => (endsAt(grant, '') ? [] : grant.target)));
  return grants.filter(
    (grant) =>
      endsAt(grant, '') || [...upwardsFrom(draft, grant.target)].some((place) => endsAt(grant, idOf(place))),
  );
}

function endersOfParent(draft: Draft, { owner, qualifier, value }: Update<'parent'>): (Fact | undefined)[] {
  const removal = value && qualifier === '' ? draft.own(owner, 'parent', value) : undefined;
  return [
    draft.own(owner, 'inheritCutoff'),
    value ? draft.own(owner, 'inheritCutoff', value) : undefined,
    removal?.value === null ? removal : undefined,
    qualifier === '' ? undefined : draft.own(owner, 'deletion'),
  ];
}

function removesParent({ kind, qualifier, value }: Update): boolean {
  return kind === 'parent' && qualifier !== '' && value === null;
}

/** Those of the role that a `roleCutoff` names. The revocation's own tombstone ends the one without a label. */
export function labelledGrants(draft: Draft, cutoff: Update): Fact[] {
  return draft
    .inSlot(cutoff, 'grant')
    .filter((grant) => labelOf(grant) !== undefined && roleOf(grant) === cutoff.qualifier);
}

function endersOfGrant(draft: Draft, grant: Update<'grant'>): (Fact | undefined)[] {
  const { owner, target } = grant;
  const role = roleKey(roleOf(grant));
  const release = draft.own(role, 'release');
  return [
    // A revocation's tombstone speaks for the grant without a label, until it is compacted.
    labelOf(grant) === undefined && draft.get(grant)?.value === null
      ? undefined
      : draft.get({ owner, target, kind: 'roleCutoff', qualifier: roleOf(grant) }),
    isHoldersKey(grant.owner) ? draft.own(shareOf(grant.owner).target, 'deletion') : undefined,
    draft.own(role, 'deletion'),
    release && isDefined(draft, role) ? release : undefined,
    ...endingsCovering(draft, grant),
    ...(hasConfined(draft, grant, 'deletion')
      ? deletionsOn(draft, grant, upwardsFrom(draft, grant.target))
      : []),
  ];
}

/** Whether a grant's role has been defined, or deleted, under some resource. */
export function hasConfined(draft: Draft, grant: Update, kind: 'definition' | 'deletion'): boolean {
  const role = roleKey(roleOf(grant));
  return draft.countInSlot({ owner: role, target: SELF }, kind) > (draft.own(role, kind) ? 1 : 0);
}

/** Those of a role's facts that bear on what it is `under` a resource, or all of them. */
function factsOfRole(draft: Draft, role: RecordKey, under = ''): Fact[] {
  return (['definition', 'deletion'] as const).flatMap((kind) =>
    under === ''
      ? draft.allOwn(role, kind)
      : ['', under].flatMap((place) => draft.own(role, kind, place) ?? []),
  );
}

function isNamedSuspension({ kind, qualifier, value }: Update): boolean {
  return kind === 'suspension' && qualifier !== '' && value === SUSPENDED;
}

function ofOtherRoles(draft: Draft, update: Update, kind: 'grant' | 'soleRole'): Fact[] {
  return draft.inSlot(update, kind).filter((fact) => roleOf(fact) !== roleOf(update));
}
