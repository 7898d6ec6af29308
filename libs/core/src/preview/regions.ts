import { compareBytewise } from '#api';
import type { Powers } from '../conditions/condition.js';
import { roleKey } from '../facts/keys.js';
import { powersAt } from '../read/access.js';
import { pathOf } from '../read/path.js';
import { grantStands } from '../read/roles.js';
import type { Area, Node } from './area.js';
import type { Person } from './people.js';
import { type Both, onBoth, type Worlds } from './worlds.js';

/** A node and all that follows it, less the regions within. A person's powers are the same throughout. */
export interface Region {
  readonly person: Person;
  readonly node: Node;
  readonly powers: Both<Powers>;
  readonly within: Node[];
  around?: Region | undefined;
  /** Whether to count a node that is not registered: only for those who hold a grant on it. */
  readonly addsItself: boolean;
}

/** By principal, in their order. */
export async function regionsOf(
  worlds: Worlds,
  area: Area,
  people: readonly Person[],
  now: number,
): Promise<Region[]> {
  const points = new Map(people.map((person) => [person, new Map<string, Node>()]));
  const found = await worlds.each(holdingsOf(people), (both, { person, key, roles }) => {
    const bounds = roles
      .flatMap((role) => both.map((world) => world(roleKey(role))))
      .flatMap(({ definitions, deletedUnder }) => [...definitions.keys(), ...deletedUnder.keys()]);
    return [key, ...bounds]
      .flatMap((each) => area.nodesReachedFrom(both, each))
      .map((node) => ({ person, node }));
  });
  for (const { person, node } of found) points.get(person)?.set(node.key, node);

  const pairs = [...points].flatMap(([person, nodes]) =>
    [...nodes.values()]
      .sort((left, right) => compareBytewise(left.key, right.key))
      .map((node) => ({ person, node })),
  );
  const regions = await worlds.each(pairs, (both, { person, node }): Region[] => {
    const powers = onBoth(both, (world, side) =>
      powersAt(world, person.subjects[side], pathOf(world, node.key), now),
    );
    const holdsIt = onBoth(both, (world, side) =>
      person.subjects[side].some(({ held: { grants } }) =>
        grants.get(node.key)?.some((grant) => grantStands(world, grant, node.key, now)),
      ),
    );
    return [{ person, node, powers, within: [], addsItself: !node.isCounted && holdsIt.includes(true) }];
  });
  nest(regions);
  return regions;
}

function* holdingsOf(
  people: readonly Person[],
): Generator<{ person: Person; key: Node['key']; roles: string[] }> {
  for (const person of people) {
    for (const { grants, blocks } of new Set(person.subjects.flat().map(({ held }) => held))) {
      for (const [key, held] of grants) yield { person, key, roles: held.map(({ role }) => role) };
      for (const key of blocks.keys()) yield { person, key, roles: [] };
    }
  }
}

function nest(regions: readonly Region[]): void {
  const byPerson = new Map(regions.map(({ person }) => [person, new Map<Node, Region>()]));
  for (const region of regions) byPerson.get(region.person)?.set(region.node, region);
  for (const own of byPerson.values()) {
    for (const [node, region] of own) {
      let above = node.follows;
      while (above && !own.has(above)) above = above.follows;
      region.around = above && own.get(above);
      region.around?.within.push(node);
    }
  }
}
