/** The two ways along links and grants to holders. Both may find too much, never too little. */
import { LIMITS, PARENT, SaysoError } from '#api';
import { EVERYTHING, idOf, type PrincipalKey, principalKey, type ResourceKey } from '../facts/keys.js';
import type { Question } from '../read/question.js';
import type { World } from '../read/records.js';
import { leavesTree } from '../read/relations-record.js';
import { parentsOf } from '../read/resource-record.js';
import { withSentFacts } from '../read/sent-facts.js';
import { type Dependencies, leadsTo } from '../rules/dependencies.js';
import { readEach, type View } from '../view.js';

export interface Leads extends Dependencies {
  /** Whether only a role that lists the verb leads to it, down one line of parents. */
  readonly isTree: boolean;
}

export function leadsOf(world: World, verb: string): Leads {
  const [policy, relations] = [world('policy'), world('relations')];
  const leads = leadsTo(policy, relations, [verb]);
  const isOwn = leads.holdings.every(({ kind, name }) => kind === 'granted' && name === verb);
  return { ...leads, isTree: isOwn && leads.links.size === 0 && !leavesTree(relations) };
}

/** The view with the facts that a read sends, and the query that no longer needs them. */
export function withFactsOf<Query extends Pick<Question, 'facts' | 'delegation'>>(
  view: View,
  query: Query,
  now: number,
): [View, Query] {
  if (!query.facts?.length) return [view, query];
  const read: View['read'] = (compute) => view.read((world) => compute(withSentFacts(world, query, now)));
  const overlaid: View = { ...view, read, narrowedTo: () => overlaid };
  // An empty list still says that some memberships may be doubted.
  return [overlaid, { ...query, facts: [] }];
}

/** The resources that this one depends on directly. */
export function sourcesOf(world: World, resource: ResourceKey, links: ReadonlySet<string>): ResourceKey[] {
  const record = world(resource);
  return [
    EVERYTHING,
    ...parentsOf(record).map(({ key }) => key),
    ...record.shares.map((share) => share.resource),
    ...[...record.links].flatMap(([name, targets]) => (links.has(name) ? [...targets.keys()] : [])),
  ];
}

/** The principals whom the resource's links may point to at `now`. */
export function personsLinkedBy(
  world: World,
  resource: ResourceKey,
  { personal }: Dependencies,
  now: number,
): PrincipalKey[] {
  return [...world(resource).links].flatMap(([name, targets]) =>
    [...(personal.has(name) ? targets : [])].flatMap(([to, links]) =>
      links.some(({ validity }) => now < validity.expiresAt) ? principalKey(idOf(to)) : [],
    ),
  );
}

/** These, and all that they depend on, directly or not. */
export async function upstreamOf(
  view: View,
  resources: Iterable<ResourceKey>,
  links: ReadonlySet<string>,
): Promise<Set<ResourceKey>> {
  const found = new Set(resources);
  for (let level = [...found]; level.length > 0;) {
    const sources = await readEach(view, level, (world, key) => sourcesOf(world, key, links));
    level = sources.filter((key) => !found.has(key) && found.add(key));
    if (found.size > LIMITS.relatedResources) throw tooManyRelated();
  }
  return found;
}

/** The branches among these and all that depends on them, or undefined if there are more than `limit`. */
export async function branchesDownstreamOf(
  { index, pause }: Pick<View, 'index' | 'pause'>,
  resources: readonly ResourceKey[],
  links: ReadonlySet<string>,
  limit: number,
): Promise<ResourceKey[] | undefined> {
  const found = new Set<ResourceKey>();
  for (let tops = resources; tops.length > 0;) {
    await pause();
    const below = (await index.branches(tops, limit))?.filter((key) => !found.has(key) && found.add(key));
    if (!below || found.size > limit) return undefined;
    const dependents = await index.dependentBranches(below, namedAmong(links), limit + 1);
    if (dependents.length > limit) return undefined;
    tops = dependents.filter((key) => !found.has(key));
  }
  return [...found];
}

export function namedAmong(links: ReadonlySet<string>): string[] {
  return [...links].filter((link) => link !== PARENT);
}

export function tooManyRelated(): SaysoError {
  const problem = `the answer would go through over ${LIMITS.relatedResources} resources, by links and grants to holders`;
  return new SaysoError('too_large', problem);
}
