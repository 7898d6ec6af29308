import { compareBytewise, formatMilliseconds, type Provenance, type SnapshotAnswer } from '#api';
import {
  EVERYONE,
  idOf,
  isGroupKey,
  isPrincipalKey,
  principalKey,
  type ResourceKey,
  type SubjectKey,
  subjectOf,
} from '../facts/keys.js';
import { subjectsOf } from './groups.js';
import type { Grant, Held } from './held.js';
import { isWithin, pathOf } from './path.js';
import type { World } from './records.js';
import { grantStands, hasMovedOut, powersOf, type Role, roleGranted, roleOn, rolesNamed } from './roles.js';

export type Holdings = Omit<SnapshotAnswer, keyof Provenance>;

type Block = Holdings['blocks'][number];
type HeldGrant = Holdings['grants'][number];
type Verbs = Pick<HeldGrant, 'verbs' | 'conditionalVerbs' | 'under'>;

/**
 * All that a principal holds at `now` (in milliseconds), directly or through groups, in a stable order.
 * It leaves out the grants and blocks of large subjects, which only a scan can go through.
 */
export function holdingsOf(world: World, principal: string, now: number): Holdings {
  const key = principalKey(principal);
  const subjects = [...subjectsOf(world, key, now).values()];
  const groups = subjects.flatMap((subject) =>
    isGroupKey(subject.key) && subject.key !== EVERYONE ? idOf(subject.key) : [],
  );
  return {
    suspended: world(key).suspended,
    groups: groups.sort(compareBytewise),
    ...inOrder(
      subjects.flatMap((subject) =>
        subject.held ? describeHeld(world, subject.key, subject.held, now) : [],
      ),
    ),
  };
}

export type Stated = Pick<Holdings, 'grants' | 'blocks'>;

export function describeHeld(world: World, subject: SubjectKey, held: Held, now: number): Stated {
  const describe = describer(world, now);
  return {
    grants: [...grantsIn(world, held)].flatMap(([on, grant]) => describe(subject, grant, on)),
    blocks: [...held.blocks].flatMap(([on, blockedAt]) =>
      blockedAt > world(on).deletedAt ? { resource: idOf(on), ...viaOf(subject) } : [],
    ),
  };
}

export function inOrder(parts: readonly Stated[]): Stated {
  return {
    grants: parts.flatMap(({ grants }) => grants).sort(byGrant),
    blocks: parts.flatMap(({ blocks }) => blocks).sort(byPlace),
  };
}

/** With the bans that have outlasted a change of role. */
export function* grantsIn(world: World, { grants, displaced }: Held): Generator<[ResourceKey, Grant]> {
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
    const { role, validity } = grant;
    const { startsAt, condition } = validity;
    const details = detailsOf(grant);
    const isSure = startsAt <= now && !condition;
    return meaningsOf(world, grant, on).map((meaning) => {
      const name = `${role}\n${meaning.definition?.under}\n${isSure}`;
      const verbs = verbLists.get(name) ?? describeRole(world, meaning, isSure);
      verbLists.set(name, verbs);
      return { role, resource: idOf(on), ...verbs, ...viaOf(subject), ...details };
    });
  };
}

export function detailsOf({
  label,
  validity,
}: Grant): Pick<HeldGrant, 'label' | 'startsAt' | 'expiresAt' | 'condition'> {
  const { startsAt, expiresAt, condition } = validity;
  return {
    ...(label !== undefined && { label }),
    ...(startsAt > -Infinity && { startsAt: formatMilliseconds(startsAt) }),
    ...(expiresAt < Infinity && { expiresAt: formatMilliseconds(expiresAt) }),
    ...(condition && { condition }),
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

function byGrant(left: HeldGrant, right: HeldGrant): number {
  const rest = ({ role, label, holders }: HeldGrant): string =>
    `${role}\n${label ?? ''}\n${JSON.stringify(holders ?? '')}`;
  return byPlace(left, right) || compareBytewise(rest(left), rest(right));
}

function byPlace(left: Block, right: Block): number {
  return (
    compareBytewise(left.resource, right.resource) || compareBytewise(left.group ?? '', right.group ?? '')
  );
}
