import { compareBytewise, formatMilliseconds, type Provenance, type SnapshotAnswer } from '#api';
import {
  EVERYONE,
  idOf,
  isPrincipalKey,
  principalKey,
  type ResourceKey,
  type SubjectKey,
  subjectOf,
} from '../facts/keys.js';
import { subjectsOf } from './groups.js';
import { isWithin, pathOf } from './path.js';
import type { World } from './records.js';
import { grantStands, hasMovedOut, powersOf, type Role, roleGranted, roleOn, rolesNamed } from './roles.js';
import type { Grant, SubjectRecord } from './subject-record.js';

export type Holdings = Omit<SnapshotAnswer, keyof Provenance>;

type Block = Holdings['blocks'][number];
type HeldGrant = Holdings['grants'][number];
type Verbs = Pick<HeldGrant, 'verbs' | 'conditionalVerbs' | 'under'>;

/** All that a principal holds at `now` (in milliseconds), directly or through groups, in a stable order. */
export function holdingsOf(world: World, principal: string, now: number): Holdings {
  const key = principalKey(principal);
  const describe = describer(world, now);
  const holdings: Holdings = { suspended: world(key).suspended, groups: [], grants: [], blocks: [] };
  for (const [subject, record] of subjectsOf(world, key, now)) {
    const via = viaOf(subject);
    if (via.group !== undefined && subject !== EVERYONE) holdings.groups.push(via.group);
    for (const [resource, grant] of grantsIn(world, record))
      holdings.grants.push(...describe(subject, grant, resource));
    for (const [resource, blockedAt] of record.blocks) {
      if (blockedAt > world(resource).deletedAt) holdings.blocks.push({ resource: idOf(resource), ...via });
    }
  }
  holdings.groups.sort(compareBytewise);
  holdings.grants.sort(byGrant);
  holdings.blocks.sort(byPlace);
  return holdings;
}

/** With the bans that have outlasted a change of role. */
export function* grantsIn(
  world: World,
  { grants, displaced }: SubjectRecord,
): Generator<[ResourceKey, Grant]> {
  for (const [on, held] of grants) for (const grant of held) yield [on, grant];
  for (const [on, held] of displaced)
    for (const grant of held) if (world('policy').bans.roles.has(grant.role)) yield [on, grant];
}

/** Describes a grant once for each meaning that its role has, and not at all if it has ended. */
export function describer(
  world: World,
  now: number,
): (subject: SubjectKey, grant: Grant, on: ResourceKey) => HeldGrant[] {
  const verbLists = new Map<string, Verbs>();
  return (subject, grant, on) => {
    if (!grantStands(world, grant, on, now)) return [];
    const { role, label, validity } = grant;
    const { startsAt, expiresAt, condition } = validity;
    const details = {
      ...(label !== undefined && { label }),
      ...(startsAt > -Infinity && { startsAt: formatMilliseconds(startsAt) }),
      ...(expiresAt < Infinity && { expiresAt: formatMilliseconds(expiresAt) }),
      ...(condition && { condition }),
    };
    const isSure = startsAt <= now && !condition;
    return meaningsOf(world, grant, on).map((meaning) => {
      const name = `${role}\n${meaning.definition?.under}\n${isSure}`;
      const verbs = verbLists.get(name) ?? describeRole(world, meaning, isSure);
      verbLists.set(name, verbs);
      return { role, resource: idOf(on), ...verbs, ...viaOf(subject), ...details };
    });
  };
}

function viaOf(subject: SubjectKey): Pick<HeldGrant, 'group' | 'holders'> {
  return isPrincipalKey(subject) ? {} : subjectOf(subject);
}

/** The role where it was granted, or else those of its name that are defined further down. */
function meaningsOf(world: World, grant: Grant, on: ResourceKey): Role[] {
  const isAbove = (place = on): boolean => isWithin(world, place, on);
  if (hasMovedOut(world, grant, () => pathOf(world, on)) && !isAbove(grant.under))
    return [{ name: grant.role }];
  const named = rolesNamed(world, grant.role);
  if (named.length === 1) return named;
  const here = named.length > 0 && roleOn(world, grant.role, pathOf(world, on));
  if (here) return [here];
  const below = named.filter(({ definition }) => {
    const path = pathOf(world, definition?.under ?? on);
    return path.steps.has(on) && roleGranted(world, grant, on, path);
  });
  return below.length > 0 ? below : [{ name: grant.role }];
}

/** A verb is among `verbs` only if the grant is all that it takes. */
function describeRole(world: World, role: Role, isSure: boolean): Verbs {
  const { rules, requirements } = world('policy');
  const powers = powersOf(world, role);
  const isEnough = (verb: string): boolean =>
    isSure && requirements.size === 0 && powers.get(verb) === 'always' && rules.get(verb)?.kind === 'granted';
  const all = [...powers.keys()].sort(compareBytewise);
  const conditionalVerbs = all.filter((verb) => !isEnough(verb));
  const under = role.definition?.under;
  return {
    verbs: all.filter(isEnough),
    ...(conditionalVerbs.length > 0 && { conditionalVerbs }),
    ...(under && { under: idOf(under) }),
  };
}

export function byGrant(left: HeldGrant, right: HeldGrant): number {
  const rest = ({ role, label, holders }: HeldGrant): string =>
    `${role}\n${label ?? ''}\n${JSON.stringify(holders ?? '')}`;
  return byPlace(left, right) || compareBytewise(rest(left), rest(right));
}

function byPlace(left: Block, right: Block): number {
  return (
    compareBytewise(left.resource, right.resource) || compareBytewise(left.group ?? '', right.group ?? '')
  );
}
