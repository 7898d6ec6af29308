/**
 * Which facts end which. A deletion or cutoff is one fact, however much it ends: what it covers stays in
 * the store, and is judged by comparing stamps when it is read (`read/`).
 */
import type { Stamp } from '#api';
import {
  canExpire,
  type Claim,
  DETACHED,
  type Fact,
  type FactKind,
  KEEPS_BLOCKS,
  NEVER,
  SELF,
  type Slot,
  SUSPENDED,
  takesAway,
} from '../facts/fact.js';
import {
  idOf,
  isResourceKey,
  isRoleKey,
  type RecordKey,
  type ResourceKey,
  resourceKey,
  roleKey,
} from '../facts/keys.js';
import { definitionsAmong, endsDefinition } from '../read/role-record.js';
import { liftsAllHolds, suspensionsAmong } from '../read/suspension.js';
import type { Draft } from './draft.js';
import { upwardsFrom } from './tree.js';

const RELATIONSHIPS: ReadonlySet<FactKind> = new Set(['grant', 'block', 'membership']);
const ENDERS: ReadonlySet<FactKind> = new Set([
  'deletion',
  'release',
  'inheritCutoff',
  'grantCutoff',
  'soleRole',
  'definition',
]);

/** The resource that a claim puts its owner under. */
export function newParentIn(claim: Claim): ResourceKey | undefined {
  return claim.kind === 'parent' && claim.value ? (claim.value as ResourceKey) : undefined;
}

/** Loads all that `endersOf` and the claims' own addresses need. */
export async function loadSurroundings(draft: Draft, claims: readonly Claim[]): Promise<void> {
  const parents: ResourceKey[] = [];
  const slots: Slot[] = [];
  for (const claim of claims) {
    const parent = newParentIn(claim);
    if (parent) parents.push(parent);
    if (claim.kind === 'definition' && claim.qualifier !== '') parents.push(resourceKey(claim.qualifier));
    slots.push(claim);
    if (claim.kind === 'grant' || claim.kind === 'soleRole')
      slots.push({ owner: roleKey(claim.qualifier), target: SELF });
    if (claim.target !== SELF)
      slots.push({ owner: claim.owner, target: SELF }, { owner: claim.target, target: SELF });
  }
  if (parents.length > 0) await draft.loadLineages(parents);
  await draft.loadSlots(slots);
  const dependsOnPlace = claims.filter(
    (claim) =>
      claim.kind === 'grant' &&
      (hasConfined(draft, claim, 'deletion') || hasConfined(draft, claim, 'definition')),
  );
  if (dependsOnPlace.length > 0)
    await draft.loadLineages(dependsOnPlace.map(({ target }) => target as ResourceKey));
}

/** The definitions in force of a customer's role. */
export function definitionsOf(draft: Draft, role: RecordKey): Fact[] {
  return definitionsAmong(factsOfRole(draft, role));
}

export function isDefined(draft: Draft, role: RecordKey): boolean {
  return draft.someOwn(role, 'definition', (fact) => fact.value !== null && !hasEnded(draft, fact));
}

/** The deletions of a grant's role that are confined to one of these resources. */
export function deletionsOn(draft: Draft, grant: Claim, places: Iterable<ResourceKey>): Fact[] {
  return [...places].flatMap((place) => draft.own(roleKey(grant.qualifier), 'deletion', idOf(place)) ?? []);
}

/** The facts that end this claim unless it is stamped after them. Departures are found by `departures.ts`. */
export function endersOf(draft: Draft, claim: Claim): Fact[] {
  const parent = newParentIn(claim);
  const enders = parent ? [draft.own(parent, 'deletion')] : [];
  if (claim.kind === 'parent') enders.push(draft.own(claim.owner, 'inheritCutoff'));
  if (claim.kind === 'definition')
    return factsOfRole(draft, claim.owner, claim.qualifier).filter((fact) =>
      endsDefinition(fact, claim.qualifier),
    );
  if (isHold(claim)) enders.push(draft.inSlot(claim, 'suspension').find(liftsAllHolds));
  if (claim.target !== SELF) {
    enders.push(draft.own(claim.owner, 'deletion'), draft.own(claim.target, 'deletion'));
    if (claim.kind !== 'block')
      enders.push(
        draft.own(claim.owner, 'deletion', KEEPS_BLOCKS),
        draft.own(claim.target, 'deletion', KEEPS_BLOCKS),
      );
    if (claim.kind === 'grant') enders.push(...endersOfRole(draft, claim));
    if (claim.kind === 'grant' || claim.kind === 'soleRole') {
      enders.push(draft.own(claim.target, 'grantCutoff'), ...ofOtherRoles(draft, claim, 'soleRole'));
    }
  }
  return enders.filter((fact) => fact !== undefined);
}

/** Whether the fact is in force at `now`, in milliseconds. Needs its surroundings loaded. */
export function stands(draft: Draft, fact: Fact, now: number): boolean {
  const { kind, value } = fact;
  if (kind === 'suspension') return suspensionsAmong(draft.inSlot(fact, kind)).includes(fact);
  if (value === null || value === DETACHED) return false;
  return !(canExpire(fact) && value !== NEVER && Date.parse(value) <= now) && !hasEnded(draft, fact);
}

export function hasEnded(draft: Draft, fact: Fact): boolean {
  return endersOf(draft, fact).some(({ stamp }) => stamp >= fact.stamp);
}

/** The facts from `since` on that these claims end if they are stamped no earlier. */
export async function endedBy(draft: Draft, claims: readonly Claim[], since: Stamp): Promise<Fact[]> {
  if (!claims.some((claim) => ENDERS.has(claim.kind) || liftsAllHolds(claim))) return [];
  const ownersOf = (kind: FactKind): string[] =>
    claims.filter((claim) => claim.kind === kind).map((claim) => claim.owner);
  const deleted = ownersOf('deletion');
  const ofDeleted = [
    ...(await draft.related('owner', deleted, since)),
    ...(await draft.related('target', deleted, since)),
  ];
  const cutOff = await draft.related('target', ownersOf('grantCutoff'), since);
  const roles = [...deleted.filter(isRoleKey), ...ownersOf('release')];
  const ofRoles = await draft.related('role', roles.map(idOf), since);
  const withBlocks = new Set<string>(
    claims.flatMap(({ owner, kind, qualifier }) => (kind === 'deletion' && qualifier === '' ? owner : [])),
  );
  return [
    ...ofDeleted.filter(
      ({ owner, target, kind }) =>
        RELATIONSHIPS.has(kind) && (kind !== 'block' || withBlocks.has(owner) || withBlocks.has(target)),
    ),
    ...(await draft.related('parent', deleted.filter(isResourceKey), since)),
    ...(await withinDeletions(draft, claims, ofRoles)),
    ...claims.flatMap((claim) => (claim.kind === 'inheritCutoff' && draft.own(claim.owner, 'parent')) || []),
    ...claims
      .filter(({ owner }) => isRoleKey(owner))
      .flatMap((claim) =>
        factsOfRole(draft, claim.owner, claim.qualifier).filter(
          (fact) => fact.kind === 'definition' && endsDefinition(claim, fact.qualifier),
        ),
      ),
    ...cutOff.filter((fact) => fact.kind === 'grant'),
    ...claims.flatMap((claim) => (claim.kind === 'soleRole' ? ofOtherRoles(draft, claim, 'grant') : [])),
    ...claims.filter(liftsAllHolds).flatMap((claim) => draft.inSlot(claim, 'suspension').filter(isHold)),
  ];
}

/** Those of the grants whose role the claims end where they were granted. */
async function withinDeletions(draft: Draft, claims: readonly Claim[], grants: Fact[]): Promise<Fact[]> {
  const places = new Set(claims.filter(takesAway).map(({ owner, qualifier }) => `${owner}\n${qualifier}`));
  const endsAt = ({ qualifier }: Fact, place: string): boolean =>
    places.has(`${roleKey(qualifier)}\n${place}`);
  await draft.loadLineages(
    grants.flatMap((grant) => (endsAt(grant, '') ? [] : (grant.target as ResourceKey))),
  );
  return grants.filter(
    (grant) =>
      endsAt(grant, '') ||
      [...upwardsFrom(draft, grant.target as ResourceKey)].some((place) => endsAt(grant, idOf(place))),
  );
}

function endersOfRole(draft: Draft, grant: Claim): (Fact | undefined)[] {
  const role = roleKey(grant.qualifier);
  const release = draft.own(role, 'release');
  return [
    draft.own(role, 'deletion'),
    release && isDefined(draft, role) ? release : undefined,
    ...(hasConfined(draft, grant, 'deletion')
      ? deletionsOn(draft, grant, upwardsFrom(draft, grant.target as ResourceKey))
      : []),
  ];
}

/** Whether a grant's role has been defined, or deleted, under some resource. */
function hasConfined(draft: Draft, { qualifier }: Claim, kind: 'definition' | 'deletion'): boolean {
  const role = roleKey(qualifier);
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

function isHold({ kind, qualifier, value }: Claim): boolean {
  return kind === 'suspension' && qualifier !== '' && value === SUSPENDED;
}

function ofOtherRoles(draft: Draft, claim: Claim, kind: 'grant' | 'soleRole'): Fact[] {
  return draft.inSlot(claim, kind).filter((fact) => fact.qualifier !== claim.qualifier);
}
