import { type EventBody, quote, SaysoError } from '#api';
import { EVERYONE, groupKey } from '../facts/keys.js';
import { groupsAbove } from '../read/groups.js';
import { heldOn } from '../read/records.js';
import { standingGrants } from '../read/standing-grants.js';
import { exclusionsOf } from '../rules/dependencies.js';
import { readEach, type Reader } from '../view.js';
import type { Draft } from '../write/draft.js';
import { obstaclesOf } from '../write/on-behalf.js';
import type { Tenant } from './tenant.js';

/**
 * A tenant's group may hold something elsewhere, as on a workspace that has migrated out. To change its members must
 * then give nobody anything there: not a grant, and not the end of a block or an exclusion. `read` has to see the draft.
 */
export async function admitMembership(
  draft: Draft,
  read: Reader['read'],
  tenant: Tenant,
  { type, data }: EventBody,
  now: number,
): Promise<void> {
  if (type !== 'member.added' && type !== 'member.removed' && type !== 'group.deleted') return;
  const [groups, exclusions] = await read(
    (world) =>
      [
        [...groupsAbove(world, groupKey(data.group), now).keys()].filter((key) => key !== EVERYONE),
        exclusionsOf(world('policy'), { holders: [] }),
      ] as const,
  );
  const isJoining = type === 'member.added';
  const facts = isJoining
    ? await draft.related('owner', groups)
    : await obstaclesOf(draft, read, groups, exclusions);
  const elsewhere = await readEach({ read }, facts, (world, fact) => {
    if (
      (fact.kind !== 'grant' && fact.kind !== 'block') ||
      fact.value === null ||
      tenant.has(world, fact.target)
    )
      return [];
    const { owner, target } = fact;
    const stands =
      fact.kind === 'block'
        ? (heldOn(world, world(owner), target).blocks.get(target) ?? -Infinity) > world(target).deletedAt
        : standingGrants(world, owner, target, now).length > 0;
    return stands ? [fact.kind] : [];
  });
  const refuse = (problem: string): SaysoError =>
    new SaysoError('forbidden', `data.group: ${quote(data.group)} ${problem}`);
  if (isJoining && elsewhere.length > 0) throw refuse("has a grant or a block outside the key's reach");
  if (isJoining || elsewhere.length === 0 || (data.keepBlocks && !elsewhere.includes('grant'))) return;
  throw refuse(
    "keeps its members out of something outside the key's reach; a block there stays with keepBlocks",
  );
}
