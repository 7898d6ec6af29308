import { compareBytewise, formatMilliseconds } from '#api';
import { EVERYTHING, principalKey, type ResourceKey, resourceKey, type SubjectKey } from '../facts/keys.js';
import { isOpen } from '../read/access.js';
import { decide, decideIntent } from '../read/decide.js';
import { limitsOf } from '../read/delegation.js';
import { subjectsOf } from '../read/groups.js';
import { isWithin, pathOf } from '../read/path.js';
import type { Question } from '../read/question.js';
import { heldOn, type World } from '../read/records.js';
import { rolesNamed, termsFor } from '../read/roles.js';
import type { SubjectRecord } from '../read/subject-record.js';
import { readEach, type View } from '../view.js';
import { branchesDownstreamOf, type Leads, leadsOf, namedAmong, withFactsOf } from './graph.js';
import {
  batchesAfter,
  LARGE_BATCH,
  largestBatchFrom,
  type Page,
  pageOf,
  type Paging,
  siftedLater,
} from './page.js';

export interface ResourceQuery extends Omit<Question, 'resource' | 'parent'> {
  /** Only this resource and those below it. */
  readonly under?: string | undefined;
}

/** How many branches it is worth finding before a look at whether the principal reaches nearly everything. */
const FIRST_BUDGET = 1000;
/** To find so many branches takes as long as to decide on one resource. */
const BRANCHES_PER_CANDIDATE = 4;

/** The registered resources on which the principal may do the verb, in the order of their ids. */
export async function listResources(
  stored: View,
  { under, ...asked }: ResourceQuery,
  paging: Paging,
  now: number,
): Promise<Page> {
  const [view, question] = withFactsOf(stored, asked, now);
  const { principal, verb, type } = question;
  const start = await view.read(
    (world) =>
      decideIntent(world, question, now).allowed && {
        subjects: [...subjectsOf(world, principalKey(principal), now).values()],
        leads: leadsOf(world, verb),
        task: limitsOf(world, question.delegation)[0]?.get(verb),
      },
  );
  if (!start) return { items: [] };

  const { subjects, leads, task } = start;
  // What a task names is usually far less than what its principal holds.
  const isBounded = task !== undefined && !task.has(EVERYTHING);
  const roots = isBounded ? new Set(task) : await rootsOf(view, subjects, leads, under, now);
  // A link may point to the principal, and no index has the facts that were sent.
  const named = [
    principal,
    ...(asked.facts ?? []).flatMap(({ data }) => ('resource' in data ? data.resource : [])),
  ];
  if (!leads.isTree) for (const id of named) roots.add(resourceKey(id));
  const leadsOn = (world: World, branch: ResourceKey): boolean =>
    isBounded || !leads.isTree || isOpen(world, subjects, { verb, path: pathOf(world, branch), now });
  const after = resourceKey(paging.after ?? '');
  const large = isBounded || (leads.isTree && under !== undefined) ? [] : largeAmong(subjects);
  const candidates = downstreamOf(view, [...roots].sort(compareBytewise), leads, leadsOn, type, after, {
    subjects: large,
    time: formatMilliseconds(now),
  });
  return pageOf(view, candidates, paging.limit, (world, resource) => {
    const record = world(resourceKey(resource));
    return (
      record.registered &&
      (type === undefined || record.type === type) &&
      (under === undefined || isWithin(world, resourceKey(resource), resourceKey(under))) &&
      decide(world, { ...question, resource }, now).allowed
    );
  });
}

const largeAmong = (subjects: readonly SubjectRecord[]): SubjectKey[] =>
  subjects.flatMap(({ key, held }) => (held ? [] : key));

/**
 * Where the subjects' grants lead. All that they give is one of these, or depends on one, or is a leaf that a large
 * subject holds.
 */
export async function rootsOf(
  view: View,
  subjects: readonly SubjectRecord[],
  { holdings, isTree }: Leads,
  under: string | undefined,
  now: number,
): Promise<Set<ResourceKey>> {
  const large = largeAmong(subjects);
  if (large.length > 0 && isTree && under !== undefined) return new Set([resourceKey(under)]);
  const branches = large.length > 0 ? await view.index.branchesHeldBy(large) : [];
  const onBranches = await readEach(view, branches, (world, on) =>
    large.flatMap((key) => [...heldOn(world, world(key), on).grants]),
  );
  const held = subjects.flatMap((subject) => [...(subject.held?.grants ?? [])]).concat(onBranches);
  const roots = await readEach(view, held, (world, [resource, grants]) => {
    const roles = grants
      .flatMap(({ role, validity }) => (now < validity.expiresAt ? rolesNamed(world, role) : []))
      .filter((role) => holdings.some((holding) => termsFor(world, role, holding)));
    if (!isTree) return roles.length > 0 ? [resource] : [];
    return (
      roles
        // Where many customers use the name, to find each one's place would cost more than it saves.
        .map(({ definition }, _, all) => (all.length > 1 ? undefined : definition?.under))
        .flatMap((bound) => overlapOf(world, resource, bound))
        .flatMap((root) => overlapOf(world, root, under === undefined ? undefined : resourceKey(under)))
    );
  });
  return new Set(roots);
}

/** The top of what two subtrees have in common, if anything. */
function overlapOf(world: World, root: ResourceKey, bound: ResourceKey | undefined): ResourceKey[] {
  if (bound === undefined || isWithin(world, root, bound)) return [root];
  return isWithin(world, bound, root) ? [bound] : [];
}

/**
 * Merging the children of each branch is quick if the branches are few, and going through all resources is quick
 * if most are allowed. Which holds is not known beforehand, so the two take turns with a growing budget.
 * What the `large` subjects hold is merged in.
 */
export async function* downstreamOf(
  view: View,
  roots: readonly ResourceKey[],
  { isTree, links }: Pick<Leads, 'isTree' | 'links'>,
  leadsOn: (world: World, branch: ResourceKey) => boolean,
  type: string | undefined,
  after: ResourceKey,
  large: { subjects: readonly SubjectKey[]; time?: string } = { subjects: [] },
): AsyncGenerator<ResourceKey[]> {
  const { index } = view;
  const everything = batchesAfter(
    after,
    (last, limit) => index.resources({ type, after: last, limit }),
    LARGE_BATCH,
  );
  for (let budget = FIRST_BUDGET; roots.length + large.subjects.length > 0; budget *= 4) {
    const mayBeDense = budget === FIRST_BUDGET && roots.includes(EVERYTHING);
    const branches =
      !mayBeDense &&
      (await (isTree ? index.branches(roots, budget) : branchesDownstreamOf(view, roots, links, budget)));
    if (branches) {
      const parents = siftedLater(view, branches, leadsOn);
      let nextRoot = 0;
      const next = async (last: ResourceKey, limit: number): Promise<ResourceKey[]> => {
        while (nextRoot < roots.length && compareBytewise(roots[nextRoot] as string, last) <= 0) nextRoot++;
        const [range, sources] = [{ type, after: last, limit }, await parents()];
        const found = await Promise.all([
          index.children(sources, range),
          isTree ? [] : index.dependents(branches, namedAmong(links), range),
          large.subjects.length > 0 ? index.heldBy(large.subjects, { ...range, time: large.time }) : [],
        ]);
        const merged = new Set([...found.flat(), ...roots.slice(nextRoot, nextRoot + limit)]);
        return [...merged].sort(compareBytewise).slice(0, limit);
      };
      yield* batchesAfter(after, next, largestBatchFrom(branches.length));
      return;
    }
    for (let scanned = 0; scanned < budget / BRANCHES_PER_CANDIDATE;) {
      const batch = await everything.next();
      if (batch.done) return;
      yield batch.value;
      scanned += batch.value.length;
      after = batch.value.at(-1) as ResourceKey;
    }
  }
}
