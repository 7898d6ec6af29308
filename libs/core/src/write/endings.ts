/**
 * Which facts end which. A deletion or cutoff is one fact, however much it ends: what it covers stays in
 * the store, and is judged by comparing stamps when it is read (`read/`).
 */
import { type Claim, type Fact, type FactKind, SELF, type Slot, SUSPENDED } from '../facts/fact.js';
import { idOf, isResourceKey, isRoleKey, type ResourceKey, roleKey } from '../facts/keys.js';
import { liftsAllHolds } from '../read/suspension.js';
import type { Stamp } from '../time.js';
import type { Draft } from './draft.js';

const RELATIONSHIPS: ReadonlySet<FactKind> = new Set(['grant', 'block', 'membership']);
const ENDERS: ReadonlySet<FactKind> = new Set(['deletion', 'grantCutoff', 'soleRole']);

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
    slots.push(claim);
    if (claim.kind === 'grant' || claim.kind === 'soleRole')
      slots.push({ owner: roleKey(claim.qualifier), target: SELF });
    if (claim.target !== SELF)
      slots.push({ owner: claim.owner, target: SELF }, { owner: claim.target, target: SELF });
  }
  if (parents.length > 0) await draft.loadLineages(parents);
  await draft.loadSlots(slots);
}

/** The facts that end this claim unless it is stamped after them. Departures are found by `departures.ts`. */
export function endersOf(draft: Draft, claim: Claim): Fact[] {
  const parent = newParentIn(claim);
  const enders = parent ? [draft.own(parent, 'deletion')] : [];
  if (isHold(claim)) enders.push(draft.inSlot(claim, 'suspension').find(liftsAllHolds));
  if (claim.target !== SELF) {
    enders.push(draft.own(claim.owner, 'deletion'), draft.own(claim.target, 'deletion'));
    if (claim.kind === 'grant') enders.push(draft.own(roleKey(claim.qualifier), 'deletion'));
    if (claim.kind === 'grant' || claim.kind === 'soleRole') {
      enders.push(draft.own(claim.target, 'grantCutoff'), ...ofOtherRoles(draft, claim, 'soleRole'));
    }
  }
  return enders.filter((fact) => fact !== undefined);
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
  return [
    ...ofDeleted.filter((fact) => RELATIONSHIPS.has(fact.kind)),
    ...(await draft.related('parent', deleted.filter(isResourceKey), since)),
    ...(await draft.related('role', deleted.filter(isRoleKey).map(idOf), since)),
    ...cutOff.filter((fact) => fact.kind === 'grant'),
    ...claims.flatMap((claim) => (claim.kind === 'soleRole' ? ofOtherRoles(draft, claim, 'grant') : [])),
    ...claims.filter(liftsAllHolds).flatMap((claim) => draft.inSlot(claim, 'suspension').filter(isHold)),
  ];
}

function isHold({ kind, qualifier, value }: Claim): boolean {
  return kind === 'suspension' && qualifier !== '' && value === SUSPENDED;
}

function ofOtherRoles(draft: Draft, claim: Claim, kind: 'grant' | 'soleRole'): Fact[] {
  return draft.inSlot(claim, kind).filter((fact) => fact.qualifier !== claim.qualifier);
}
