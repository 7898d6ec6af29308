import { compareBytewise, formatMilliseconds, type Provenance, type SnapshotAnswer } from '#api';
import { EVERYONE, idOf, isGroupKey, principalKey, type ResourceKey } from '../facts/keys.js';
import type { Grant, World } from './records.js';
import { grantStands, hasMovedOut, powersOf, type Role, roleGranted, roleOn, rolesNamed } from './roles.js';
import { pathOf, subjectsOf } from './walk.js';

export type Holdings = Omit<SnapshotAnswer, keyof Provenance>;

type Block = Holdings['blocks'][number];
type Verbs = Pick<Holdings['grants'][number], 'verbs' | 'conditionalVerbs' | 'under'>;

/** All that a principal holds at `now` (in milliseconds), directly or through groups, in a stable order. */
export function holdingsOf(world: World, principal: string, now: number): Holdings {
  const key = principalKey(principal);
  const verbLists = new Map<string, Verbs>();
  const verbsOf = (role: Role): Verbs => {
    const place = `${role.name}\n${role.definition?.under}`;
    const verbs = verbLists.get(place) ?? describeRole(world, role);
    verbLists.set(place, verbs);
    return verbs;
  };

  const holdings: Holdings = { suspended: world(key).suspended, groups: [], grants: [], blocks: [] };
  for (const [subject, { grants, blocks }] of subjectsOf(world, key, now)) {
    const via = isGroupKey(subject) ? { group: idOf(subject) } : {};
    if (via.group !== undefined && subject !== EVERYONE) holdings.groups.push(via.group);
    for (const [resource, held] of grants) {
      for (const grant of held.filter((each) => grantStands(world, each, resource, now))) {
        const { role, expiresAt } = grant;
        const expiry = expiresAt === Infinity ? {} : { expiresAt: formatMilliseconds(expiresAt) };
        for (const meaning of meaningsOf(world, grant, resource))
          holdings.grants.push({ role, resource: idOf(resource), ...verbsOf(meaning), ...via, ...expiry });
      }
    }
    for (const [resource, blockedAt] of blocks) {
      if (blockedAt > world(resource).deletedAt) holdings.blocks.push({ resource: idOf(resource), ...via });
    }
  }
  holdings.groups.sort(compareBytewise);
  holdings.grants.sort((left, right) => byPlace(left, right) || compareBytewise(left.role, right.role));
  holdings.blocks.sort(byPlace);
  return holdings;
}

/** The role where it was granted, or else those of its name that are defined further down. */
function meaningsOf(world: World, grant: Grant, on: ResourceKey): Role[] {
  const isAbove = (place = on): boolean => pathOf(world, place).steps.has(on);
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

function describeRole(world: World, role: Role): Verbs {
  const powers = powersOf(world, role);
  const all = [...powers.keys()].sort(compareBytewise);
  const conditionalVerbs = all.filter((verb) => powers.get(verb) !== 'always');
  const under = role.definition?.under;
  return {
    verbs: all.filter((verb) => powers.get(verb) === 'always'),
    ...(conditionalVerbs.length > 0 && { conditionalVerbs }),
    ...(under && { under: idOf(under) }),
  };
}

function byPlace(left: Block, right: Block): number {
  return (
    compareBytewise(left.resource, right.resource) || compareBytewise(left.group ?? '', right.group ?? '')
  );
}
