import { chunksOf, compareBytewise, formatMilliseconds } from '#api';
import { updatesOf } from '../events/updates.js';
import {
  ANYONE,
  EVERYONE,
  type GroupKey,
  groupKey,
  idOf,
  isGroupKey,
  isPrincipalKey,
  type PrincipalKey,
  principalKey,
  type RecordKey,
  type ResourceKey,
} from '../facts/keys.js';
import { NEVER, validityOf } from '../facts/validity.js';
import { isOpen } from '../read/access.js';
import { decide, pathFor } from '../read/decide.js';
import { groupsAbove } from '../read/groups.js';
import type { Path } from '../read/path.js';
import type { Question } from '../read/question.js';
import type { World } from '../read/records.js';
import { grantStands, rolesGiving } from '../read/roles.js';
import { readBy } from '../rules/dependencies.js';
import type { Tenant } from '../tenants/tenant.js';
import { keepEach, readEach, type TimedRange, type View } from '../view.js';
import { leadsOf, personsLinkedBy, upstreamOf, withFactsOf } from './graph.js';
import {
  BATCH,
  batchesAfter,
  largestBatchFrom,
  type Page,
  pageOf,
  type Paging,
  siftedLater,
} from './page.js';

export interface PrincipalQuery extends Omit<Question, 'principal'> {
  /** Only those whom a fact of its own leads to: not who is allowed from above it, or as one of everyone. */
  readonly tenant?: Tenant | undefined;
}

export interface PrincipalPage extends Page {
  /** Whether a principal whom no fact names is allowed. */
  readonly everyone: boolean;
}

/** Whoever is allowed holds one of `targets` by a role that is not `useless`, or is among `named`. */
interface Candidates {
  readonly targets: ReadonlySet<GroupKey | ResourceKey>;
  readonly useless: readonly string[];
  /** By a link, or by a fact that was sent. */
  readonly named: ReadonlySet<PrincipalKey>;
  /** Given if the check needs no resource beyond it. */
  readonly path: Path | undefined;
}

/** The principals who may do the verb on the resource, of those that a live fact names, in the order of their ids. */
export async function listPrincipals(
  stored: View,
  asked: PrincipalQuery,
  { after = '', limit }: Paging,
  now: number,
): Promise<PrincipalPage> {
  const [view, query] = withFactsOf(stored, asked, now);
  const { index } = view;
  const { targets, useless, named, path } = await candidatesOf(view, asked, now);
  const allows = (world: World, principal: string): boolean =>
    decide(world, { ...query, principal }, now).allowed;
  const leadsOn = (world: World, group: GroupKey): boolean =>
    !path || isOpen(world, [...groupsAbove(world, group, now).values()], { verb: query.verb, path, now });
  const [everyone, mayBeAnyone] = await view.read(
    (world) =>
      [allows(world, ANYONE), !query.tenant && targets.has(EVERYONE) && leadsOn(world, EVERYONE)] as const,
  );
  const inOrder = [...named].sort(compareBytewise);
  const withNamed = (
    next: (range: TimedRange<PrincipalKey>) => Promise<PrincipalKey[]>,
    largest: number,
  ): AsyncIterable<PrincipalKey[]> => {
    const merged = async (last: PrincipalKey, size: number): Promise<PrincipalKey[]> => {
      const found = await next({ after: last, limit: size, time: formatMilliseconds(now) });
      const all = new Set([...found, ...inOrder.filter((key) => compareBytewise(key, last) > 0)]);
      return [...all].sort(compareBytewise).slice(0, size);
    };
    return batchesAfter(principalKey(after), merged, largest);
  };
  if (mayBeAnyone) {
    const all = withNamed((range) => index.principals(range), BATCH);
    const isListed = (world: World, id: string): boolean =>
      (named.has(principalKey(id)) || isNamed(world, id, now)) && allows(world, id);
    return { ...(await pageOf(view, all, limit, isListed)), everyone };
  }
  const narrow = path ? view.narrowedTo([...path.steps.keys()]) : view;
  const sources = siftedLater(
    narrow,
    [...targets].filter((key) => !query.tenant || key !== EVERYONE),
    (world, key) => !isGroupKey(key) || leadsOn(world, key),
  );
  const holders = withNamed(
    async (range) => index.principalsHolding(await sources(), useless, range),
    path ? largestBatchFrom(targets.size) : BATCH,
  );
  return { ...(await pageOf(narrow, holders, limit, allows)), everyone };
}

/** The groups that a principal need only be in to be allowed, in the order of their ids. If everyone is, only those that would be without group `*`. */
export async function listGroups(
  stored: View,
  asked: PrincipalQuery,
  { after = '', limit }: Paging,
  now: number,
): Promise<PrincipalPage> {
  const [view, query] = withFactsOf(stored, asked, now);
  const { targets } = await candidatesOf(view, asked, now);
  const everyone = await view.read((world) => decide(world, { ...query, principal: ANYONE }, now).allowed);
  const excludeEveryone = everyone || query.excludeEveryone;
  const groups = [...targets].filter(
    (key) => isGroupKey(key) && key !== EVERYONE && compareBytewise(idOf(key), after) > 0,
  );
  const nobody = principalKey(ANYONE);
  const asMember = (world: World, id: string): boolean => {
    const memberships = [{ group: groupKey(id), stamp: Infinity, validity: validityOf(NEVER) }];
    const joined = ((key: RecordKey) =>
      key === nobody ? { ...world(nobody), memberships } : world(key)) as World;
    return decide(joined, { ...query, principal: ANYONE, excludeEveryone }, now).allowed;
  };
  return {
    ...(await pageOf(view, chunksOf(groups.sort(compareBytewise), BATCH), limit, asMember)),
    everyone,
  };
}

async function candidatesOf(view: View, query: PrincipalQuery, now: number): Promise<Candidates> {
  const found = await candidatesBy(leadsOf, view, query, now);
  if (found.path || !found.targets.has(EVERYONE)) return found;
  // Where the first part of an `and` is everyone's, it is the rest that tells people apart.
  const allOf: typeof leadsOf = (world, verb) => ({
    ...readBy(world('policy'), world('relations'), verb),
    isTree: false,
  });
  return candidatesBy(allOf, view, query, now);
}

async function candidatesBy(
  leadsIn: typeof leadsOf,
  view: View,
  query: PrincipalQuery,
  now: number,
): Promise<Candidates> {
  const { verb } = query;
  const { path, leads, useless, isPlain } = await view.read((world) => {
    const { roles, rules, requirements } = world('policy');
    const found = leadsIn(world, verb);
    const useful = rolesGiving(world, found.holdings);
    return {
      path: pathFor(world, query),
      leads: found,
      useless: [...roles.keys()].filter((role) => !useful.has(role)),
      isPlain: found.isTree && rules.get(verb)?.kind === 'granted' && requirements.size === 0,
    };
  });
  const { tenant } = query;
  const upstream = leads.isTree
    ? [...path.reach.keys()]
    : [...(await upstreamOf(view, path.steps.keys(), leads.links))];
  const places = tenant ? await keepEach(view, upstream, (world, key) => tenant.has(world, key)) : upstream;
  const linked = await readEach(view, leads.personal.size > 0 ? places : [], (world, place) =>
    personsLinkedBy(world, place, leads, now),
  );
  const senders = (query.facts ?? []).map((fact) => updatesOf(fact)[0]?.owner ?? '');
  const targets = new Set([...(path.intact ? places : []), ...senders.filter(isGroupKey)]);
  for (let level = [...targets]; level.length > 0;) {
    level = (await view.index.groupsHolding(level, useless)).filter((group) => !targets.has(group));
    for (const group of level) targets.add(group);
    if (tenant) level = level.filter((group) => group !== EVERYONE);
  }
  const named = new Set([...linked, ...senders.filter(isPrincipalKey)]);
  return { targets, useless, named, path: isPlain ? path : undefined };
}

function isNamed(world: World, principal: string, now: number): boolean {
  const { properties, memberships, held } = world(principalKey(principal));
  // To tell whether all that a large one holds has ended would take a scan.
  if (!held) return true;
  const { grants, blocks } = held;
  return (
    properties !== undefined ||
    memberships.some(
      ({ group, stamp, validity }) => now < validity.expiresAt && stamp > world(group).deletedAt,
    ) ||
    [...grants].some(([resource, some]) => some.some((grant) => grantStands(world, grant, resource, now))) ||
    [...blocks].some(([resource, blockedAt]) => blockedAt > world(resource).deletedAt)
  );
}
