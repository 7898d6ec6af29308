import { isHoldersKey, type ResourceKey, shareOf, type SubjectKey } from '../facts/keys.js';
import { hasOutlivedHolders } from './evaluation.js';
import { type Grant, grantsOn } from './held.js';
import { heldOn, type World } from './records.js';
import { shareIn } from './resource-record.js';
import { grantStands } from './roles.js';

/** The subject's own grants on the resource that nothing has ended, whatever they give and whenever they start. */
export function standingGrants(world: World, owner: SubjectKey, on: ResourceKey, now: number): Grant[] {
  const held = heldOn(world, world(owner), on);
  const { bans } = world('policy');
  return grantsOn(held, on, true)
    .filter((grant) => bans.roles.has(grant.role) || held.grants.get(on)?.includes(grant))
    .filter((grant) => grantStands(world, grant, on, now))
    .filter((grant) => !isHoldersKey(owner) || !hasOutlivedHolders(world, grant, shareIn(shareOf(owner))));
}
