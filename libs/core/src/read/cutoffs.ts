/** What ends grants in bulk, by where they are. `facts/eras.ts` says how a subtree ending tells what it covers. */
import { LIMITS, quote, SaysoError, type Stamp } from '#api';
import { parentsIn, type Tree, walk } from '../facts/eras.js';
import { EVERYTHING, idOf, type ResourceKey } from '../facts/keys.js';
import type { BareFact, Removals } from './bare-fact.js';
import type { Endings, Grant } from './held.js';
import type { Path } from './path.js';
import type { World } from './records.js';

/** Whether the grant has ended with all those on its resource, or with those in a subtree. */
export function isCutOff(world: World, { role, stamp, departures }: Grant, on: ResourceKey): boolean {
  return hasEndedOn(
    world,
    on,
    stamp,
    departures && !world('policy').bans.roles.has(role) ? departures : undefined,
  );
}

/** Likewise for what is no stored grant, and works as one: a link to a person, or a grant that a check sends. */
export function isRevokedOn(world: World, subject: Endings, { steps }: Path, stamp: Stamp): boolean {
  const { deletedAt, leftAt, departures } = subject;
  const [on = EVERYTHING] = steps.keys();
  const hasLeft = (key: ResourceKey): boolean =>
    departures.get(key)?.some((fact) => fact.stamp >= stamp) ?? false;
  if (stamp <= deletedAt || (stamp <= leftAt && [...steps.keys()].some(hasLeft))) return true;
  return hasEndedOn(world, on, stamp, stamp <= leftAt ? departures : undefined);
}

function hasEndedOn(world: World, on: ResourceKey, stamp: Stamp, departures: Removals | undefined): boolean {
  if (stamp <= world(on).grantsEndedAt) return true;
  if (!departures && !world('relations').hasSubtreeCutoffs) return false;
  const { reached, isCut } = walk(on, (key) => world(key).shape.parentsEver, {
    resources: LIMITS.relationSteps,
  });
  if (isCut)
    throw new SaysoError(
      'too_large',
      `over ${LIMITS.relationSteps} resources have been above ${quote(idOf(on))}`,
    );
  for (const root of reached.add(EVERYTHING)) {
    const covers = (ending: BareFact): boolean =>
      ending.stamp >= stamp && wasWithin(world, on, root, ending.era);
    if (world(root).shape.subtreeCutoff.some(covers) || departures?.get(root)?.some(covers)) return true;
  }
  return false;
}

function wasWithin(world: World, resource: ResourceKey, root: ResourceKey, era: number): boolean {
  const tree: Tree = {
    allOwn: (key, kind) => world(key).shape[kind],
    own: (key, kind, qualifier = '') => tree.allOwn(key, kind).find((fact) => fact.qualifier === qualifier),
  };
  const next = (key: ResourceKey): ResourceKey[] => (key === root ? [] : parentsIn(tree, key, era));
  return root === EVERYTHING || walk(resource, next, {}).reached.has(root);
}
