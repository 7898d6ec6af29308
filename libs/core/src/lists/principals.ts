import {
  ANYONE,
  EVERYONE,
  type GroupKey,
  isGroupKey,
  principalKey,
  type ResourceKey,
} from '../facts/keys.js';
import { isOpen } from '../read/access.js';
import { decide, pathFor } from '../read/decide.js';
import type { Question } from '../read/question.js';
import type { World } from '../read/records.js';
import { grantStands } from '../read/roles.js';
import { groupsAbove, reachOf } from '../read/walk.js';
import type { View } from '../view.js';
import { BATCH, batchesAfter, type Page, pageOf, type Paging, siftedLater } from './page.js';

export type PrincipalQuery = Omit<Question, 'principal'>;

export interface PrincipalPage extends Page {
  /** Whether a principal whom no fact names is allowed. */
  readonly everyone: boolean;
}

/** The principals who may do the verb on the resource, of those that a live fact names, in the order of their ids. */
export async function listPrincipals(
  view: View,
  query: PrincipalQuery,
  { after = '', limit }: Paging,
  now: number,
): Promise<PrincipalPage> {
  const { index } = view;
  const { verb } = query;
  const { path, policy } = await view.read((world) => ({
    path: pathFor(world, query),
    policy: world('policy'),
  }));
  if (!path.intact || !policy.verbs.has(verb)) return { items: [], everyone: false };

  const allows = (world: World, principal: string): boolean =>
    decide(world, { ...query, principal }, now).allowed;
  const leadsOn = (world: World, group: GroupKey): boolean =>
    isOpen(world, [...groupsAbove(world, group, now).values()], { verb, path, now });
  const [everyone, mayBeAnyone] = await view.read(
    (world) => [allows(world, ANYONE), leadsOn(world, EVERYONE)] as const,
  );
  if (mayBeAnyone) {
    const all = batchesAfter(principalKey(after), (last) => index.principals({ after: last, limit: BATCH }));
    const page = await pageOf(view, all, limit, (world, id) => isNamed(world, id, now) && allows(world, id));
    return { ...page, everyone };
  }

  const useless = [...policy.roles].flatMap(([role, powers]) => (powers.has(verb) ? [] : role));
  const targets = new Set<GroupKey | ResourceKey>(reachOf(path));
  for (let level = [...targets]; level.length > 0;) {
    level = (await index.groupsHolding(level, useless)).filter((group) => !targets.has(group));
    for (const group of level) targets.add(group);
  }
  const narrow = view.narrowedTo([...path.steps.keys()]);
  const sources = siftedLater(narrow, [...targets], (world, key) => !isGroupKey(key) || leadsOn(world, key));
  const holders = batchesAfter(principalKey(after), async (last) =>
    index.principalsHolding(await sources(), useless, { after: last, limit: BATCH }),
  );
  return { ...(await pageOf(narrow, holders, limit, allows)), everyone };
}

function isNamed(world: World, principal: string, now: number): boolean {
  const { properties, memberships, grants, blocks } = world(principalKey(principal));
  return (
    properties !== undefined ||
    memberships.some(({ group, stamp, expiresAt }) => now < expiresAt && stamp > world(group).deletedAt) ||
    [...grants].some(([resource, held]) => held.some((grant) => grantStands(world, grant, resource, now))) ||
    [...blocks].some(([resource, blockedAt]) => blockedAt > world(resource).deletedAt)
  );
}
