import { LIMITS } from '#api';
import { type Fact, SELF } from '../facts/fact.js';
import { idOf, type ResourceKey } from '../facts/keys.js';
import { type Path, pathOf } from '../read/path.js';
import { parentsOf } from '../read/resource-record.js';
import type { Reader } from '../view.js';
import type { Draft } from '../write/draft.js';
import { type AncestorStep, obstacle, type Obstacle, witnessOf } from './explanation.js';
import { nameOf } from './lapses.js';

/** Where a grant would matter, nearest first, each with what keeps one there from reaching the resource. */
export async function placesOf(
  reader: Reader,
  draft: Draft,
  path: Path,
): Promise<Map<string, Obstacle | undefined>> {
  await draft.loadSlots([...path.steps.keys()].map((owner) => ({ owner, target: SELF })));
  const reach = [...path.reach.keys()];
  const places = new Map<string, Obstacle | undefined>(reach.map((key) => [key, undefined]));

  const cutOffs = [...path.reach].filter(
    ([, record]) => !record.inherit || record.otherParents.some(({ inherit }) => !inherit),
  );
  const top = (cutOffs.at(-1)?.[0] ?? reach.at(-1)) as ResourceKey;
  const inherit = draft.own(top, 'inherit');
  const cutOff = obstacle(
    'not_inherited',
    `${nameOf(top)} does not inherit from above`,
    inherit?.value === 'false' ? inherit : draft.allOwn(top, 'inheritCutoff')[0],
  );
  for (const key of path.steps.keys()) if (!places.has(key)) places.set(key, cutOff);

  const moves = reach
    .filter((key) => path.steps.get(key)?.inherit)
    .flatMap((key) => [
      ...draft.allOwn(key, 'leftParent').map((fact) => ({ fact, from: fact.value })),
      ...draft
        .allOwn(key, 'parent')
        .flatMap((fact) =>
          fact.qualifier && !fact.value ? { fact, from: fact.qualifier as ResourceKey } : [],
        ),
    ]);
  const formerly = await reader.read((world) =>
    moves.map(({ from }) => [...pathOf(world, from).reach.keys()]),
  );
  for (const [index, { fact, from }] of moves.entries()) {
    const moved = obstacle('moved', `${nameOf(fact.owner)} was moved out of ${nameOf(from)}`, fact);
    for (const key of formerly[index] ?? []) if (!places.has(key)) places.set(key, moved);
  }
  return places;
}

export function ancestorsOf(draft: Draft, { steps, forks }: Path): AncestorStep[] {
  return Array.from(steps, ([key, record]) => {
    const parents = parentsOf(record);
    const link = draft.own(key, 'parent', record.parent ? '' : parents[0]?.key);
    const all = forks && { parents: parents.map((parent) => idOf(parent.key)) };
    return { resource: idOf(key), inherit: record.inherit, ...(parents[0] && witnessOf(link)), ...all };
  });
}

/** Why a path that is not intact denies everyone. */
export async function breakIn(draft: Draft, { steps, isTooDeep }: Path): Promise<Obstacle> {
  if (isTooDeep) return obstacle('too_deep', `it lies over ${LIMITS.treeDepth} levels deep in the tree`);
  for (const [key, { deleted }] of steps) {
    if (deleted)
      return obstacle('resource_deleted', `${nameOf(key)} was deleted`, draft.own(key, 'deletion'));
  }
  const links = [...steps].flatMap(([child, record]) =>
    parentsOf(record).map((parent) => ({ child, ...parent })),
  );
  await draft.loadSlots(links.map(({ key }) => ({ owner: key, target: SELF })));
  for (const { child, key, linkedAt } of links) {
    const deletion: Fact | undefined = draft.own(key, 'deletion');
    if (deletion && deletion.stamp >= linkedAt)
      return obstacle(
        'parent_deleted',
        `${nameOf(child)} has had no parent since ${nameOf(key)} was deleted`,
        deletion,
      );
  }
  // The highest link that leads back down.
  const order = [...steps.keys()];
  const { child, key } = links.findLast(
    (link) => order.indexOf(link.key) <= order.indexOf(link.child),
  ) as (typeof links)[0];
  const link = draft.allOwn(child, 'parent').find(({ value }) => value === key);
  return obstacle('cycle', `${nameOf(child)} lies under ${nameOf(key)}, which makes a cycle`, link);
}
