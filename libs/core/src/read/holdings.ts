import { EVERYONE, idOf, isGroupKey, principalKey } from '../facts/keys.js';
import { compareBytewise } from '../text.js';
import { formatMilliseconds } from '../time.js';
import type { World } from './records.js';
import { customerRoleOf, grantStands, powersOf } from './roles.js';
import { subjectsOf } from './walk.js';

export interface HeldBlock {
  resource: string;
  /** The group through which it reaches the principal, if it is not their own. */
  group?: string;
}

interface Verbs {
  verbs: string[];
  /** Those that it gives only if a condition holds. */
  conditionalVerbs?: string[];
  /** The resource that a customer's role is confined to. */
  under?: string;
}

export interface HeldGrant extends HeldBlock, Verbs {
  role: string;
  expiresAt?: string;
}

export interface Holdings {
  suspended: boolean;
  groups: string[];
  grants: HeldGrant[];
  blocks: HeldBlock[];
}

/** All that a principal holds at `now` (in milliseconds), directly or through groups, in a stable order. */
export function holdingsOf(world: World, principal: string, now: number): Holdings {
  const key = principalKey(principal);
  const verbLists = new Map<string, Verbs>();
  const verbsOf = (role: string): Verbs => {
    const verbs = verbLists.get(role) ?? describeRole(world, role);
    verbLists.set(role, verbs);
    return verbs;
  };

  const holdings: Holdings = { suspended: world(key).suspended, groups: [], grants: [], blocks: [] };
  for (const [subject, { grants, blocks }] of subjectsOf(world, key, now)) {
    const via = isGroupKey(subject) ? { group: idOf(subject) } : {};
    if (via.group !== undefined && subject !== EVERYONE) holdings.groups.push(via.group);
    for (const [resource, held] of grants) {
      for (const { role, expiresAt } of held.filter((grant) => grantStands(world, grant, resource, now))) {
        const expiry = expiresAt === Infinity ? {} : { expiresAt: formatMilliseconds(expiresAt) };
        holdings.grants.push({ role, resource: idOf(resource), ...verbsOf(role), ...via, ...expiry });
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

function describeRole(world: World, role: string): Verbs {
  const powers = powersOf(world, role);
  const all = [...powers.keys()].sort(compareBytewise);
  const conditionalVerbs = all.filter((verb) => powers.get(verb) !== 'always');
  const under = customerRoleOf(world, role)?.under;
  return {
    verbs: all.filter((verb) => powers.get(verb) === 'always'),
    ...(conditionalVerbs.length > 0 && { conditionalVerbs }),
    ...(under && { under: idOf(under) }),
  };
}

function byPlace(left: HeldBlock, right: HeldBlock): number {
  return (
    compareBytewise(left.resource, right.resource) || compareBytewise(left.group ?? '', right.group ?? '')
  );
}
