/**
 * Access lists of real organisations, as published for role-mining research in
 * https://github.com/RoleMining/ConstrainedRM at 7a8ecec5fb6b (MIT, © 2019 Constrained Role Mining).
 * They are read in place, from the folder `role-mining` under SAYSO_OUTSIDE_DATA.
 */
import { outsideData } from './data.js';

export type Pair = readonly [user: string, permission: string];

export interface Role {
  readonly name: string;
  readonly permissions: string[];
  readonly users: string[];
}

const contentsOf = (file: string) => outsideData('role-mining', file);

const numbersIn = (text: string): string[] => text.match(/\d+/g) ?? [];

/** Every pair that the organisation allows. */
export function allowedPairs(dataSet: string): Pair[] {
  const pairs = contentsOf(`${dataSet}.txt`).matchAll(/(\d+) +(\d+)/g);
  return Array.from(pairs, ([, user, permission]) => [user!, permission!]);
}

/** Roles that give exactly the allowed pairs. */
export function rolesOf(dataSet: string): Role[] {
  const roles = contentsOf(`${dataSet}_optimal_cover.txt`).matchAll(
    /role: (\d+)\s+permissions:(.*)\s+users:(.*)/g,
  );
  return Array.from(roles, ([, name, permissions, users]) => ({
    name: name!,
    permissions: numbersIn(permissions!),
    users: numbersIn(users!),
  }));
}

/** Distinct pairs that are not allowed, each joining the user of one allowed pair to the permission of another. */
export function otherPairs(allowed: readonly Pair[], count: number): Pair[] {
  let state = 1;
  const draw = () => allowed[(state = (state * 48_271) % 2_147_483_647) % allowed.length]!;
  const taken = new Set(allowed.map(String));
  const others: Pair[] = [];
  for (let tries = 0; others.length < count && tries < 100 * count; tries++) {
    const pair: Pair = [draw()[0], draw()[1]];
    if (!taken.has(String(pair))) others.push(pair);
    taken.add(String(pair));
  }
  return others;
}
