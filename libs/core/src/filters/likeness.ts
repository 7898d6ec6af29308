/** Which parents, and which rows, no check can tell apart. One of each class is then checked for all. */
import { PARENT } from '#api';
import { type ResourceKey, roleKey } from '../facts/keys.js';
import { isCurrent } from '../facts/validity.js';
import { isCutOff } from '../read/cutoffs.js';
import { type Grant, grantsOn } from '../read/held.js';
import { pathOf } from '../read/path.js';
import type { World } from '../read/records.js';
import { grantStands } from '../read/roles.js';
import type { Asker } from './asker.js';

/** No fact can be about these, since no id has a control character. */
export const ANY_ROW: ResourceKey = 'resource:\trow';
export const ANY_PARENT: ResourceKey = 'resource:\tparent';

/** A step of a path matters only if it is a landmark, or has a requirement. */
export function parentClassOf(
  world: World,
  parent: ResourceKey,
  { landmarks, holdersOn, reads }: Asker,
): string {
  const { steps, reach, intact, isTooDeep, forks } = pathOf(world, ANY_ROW, parent);
  if (forks || reads.links.has(PARENT)) return parent;
  const { requirements } = world('policy');
  let name = `${intact} ${isTooDeep}`;
  for (const [key, { type, shares }] of steps) {
    if (shares.length > 0) return parent;
    if (landmarks.has(key) || holdersOn.has(key) || requirements.has(type ?? ''))
      name += `\n${reach.has(key)} ${key}`;
  }
  return name;
}

/** Its further parents, or the roles of its holders, may make any step of a path matter. */
export function tellsAllParentsApart(world: World, row: ResourceKey): boolean {
  const { otherParents, shares } = world(row);
  return otherParents.length + shares.length > 0;
}

/** For a row that is not registered. Most of those differ only in the times of their grants. */
export function rowClassOf(
  world: World,
  row: ResourceKey,
  { landmarks, holdersOn, holdings }: Asker,
  now: number,
): string {
  const { links, inherit, deletedAt } = world(row);
  if (landmarks.has(row) || links.size > 0 || !inherit || tellsAllParentsApart(world, row)) return row;
  const describe = (grant: Grant): unknown => {
    const { role, under, validity, stamp } = grant;
    const isPlain = world('policy').roles.has(role) && world(roleKey(role)).deletedUnder.size === 0;
    const standing = [
      isCurrent(validity, now),
      isCutOff(world, grant, row),
      stamp > deletedAt,
      grantStands(world, grant, row, now),
    ];
    return [role, under, validity.condition, isPlain ? standing : row];
  };
  return JSON.stringify(
    (holdersOn.get(row) ?? []).map((subject) => {
      const held = holdings.get(subject);
      const grants =
        held && [false, true].map((withDisplaced) => grantsOn(held, row, withDisplaced).map(describe));
      return [subject, (held?.blocks.get(row) ?? -Infinity) > deletedAt, grants];
    }),
  );
}
