import { type Fact, SELF } from '../facts/fact.js';
import { idOf, type ResourceKey } from '../facts/keys.js';
import { type Path, pathOf, reachOf } from '../read/walk.js';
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
  const reach = reachOf(path);
  const places = new Map<string, Obstacle | undefined>(reach.map((key) => [key, undefined]));

  const top = reach.at(-1) as ResourceKey;
  const inherit = draft.own(top, 'inherit');
  const cutOff = obstacle(
    'not_inherited',
    `${nameOf(top)} does not inherit from above`,
    inherit?.value === 'false' ? inherit : draft.own(top, 'inheritCutoff'),
  );
  for (const key of path.steps.keys()) if (!places.has(key)) places.set(key, cutOff);

  const moves = reach
    .filter((key) => path.steps.get(key)?.inherit)
    .flatMap((key) => draft.own(key, 'leftParent') ?? []);
  const formerly = await reader.read((world) => moves.map(({ value }) => reachOf(pathOf(world, value))));
  for (const [index, move] of moves.entries()) {
    const moved = obstacle('moved', `${nameOf(move.owner)} was moved out of ${nameOf(move.value)}`, move);
    for (const key of formerly[index] ?? []) if (!places.has(key)) places.set(key, moved);
  }
  return places;
}

export function ancestorsOf(draft: Draft, { steps }: Path): AncestorStep[] {
  return Array.from(steps, ([key, { inherit }]) => {
    const link = draft.own(key, 'parent');
    return { resource: idOf(key), inherit, ...witnessOf(link?.value ? link : undefined) };
  });
}

/** Why a path that is not intact denies everyone. */
export async function breakIn(draft: Draft, { steps }: Path): Promise<Obstacle> {
  for (const [key, { deleted }] of steps) {
    if (deleted)
      return obstacle('resource_deleted', `${nameOf(key)} was deleted`, draft.own(key, 'deletion'));
  }
  // The walk stopped at the highest step that has a parent.
  const [child, { parent, linkedAt }] = [...steps].findLast(([, record]) => record.parent) as Step;
  await draft.loadSlots([{ owner: parent, target: SELF }]);
  const deletion: Fact | undefined = draft.own(parent, 'deletion');
  return deletion && deletion.stamp >= linkedAt
    ? obstacle(
        'parent_deleted',
        `${nameOf(child)} has had no parent since ${nameOf(parent)} was deleted`,
        deletion,
      )
    : obstacle(
        'cycle',
        `${nameOf(child)} lies under ${nameOf(parent)}, which makes a cycle`,
        draft.own(child, 'parent'),
      );
}

type Step = [ResourceKey, { parent: ResourceKey; linkedAt: number }];
