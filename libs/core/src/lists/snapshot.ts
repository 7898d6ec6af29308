import { BEFORE_ALL, chunksOf, compareBytewise, LIMITS } from '#api';
import { type HoldersKey, holdersKey, idOf, principalKey, resourceKey, shareOf } from '../facts/keys.js';
import { Evaluation, hasOutlivedHolders } from '../read/evaluation.js';
import { subjectsOf } from '../read/groups.js';
import type { Held } from '../read/held.js';
import {
  describeHeld,
  describer,
  grantsIn,
  type Holdings,
  holdingsOf,
  inOrder,
  type Stated,
} from '../read/holdings.js';
import type { World } from '../read/records.js';
import { type Share, shareIn } from '../read/resource-record.js';
import { leadsTo, personalLinksOf } from '../rules/dependencies.js';
import { readEach, type View } from '../view.js';
import { branchesDownstreamOf, tooManyRelated } from './graph.js';
import { partsHeldBy } from './held.js';
import { rootsOf } from './resources.js';

/** Whether `holdingsOf` may not be all, since a subject is large, or the principal's own records do not lead to the rest. */
export function needsIndex(world: World, principal: string, now: number): boolean {
  const { holders, links } = world('relations');
  return (
    [...subjectsOf(world, principalKey(principal), now).values()].some(({ held }) => !held) ||
    holders.length > 0 ||
    (links.size > 0 && personalLinksOf(world('policy')).some((link) => links.has(link)))
  );
}

/** `holdingsOf`, with what large subjects hold, the grants to holders that the principal is among, and the links that point to the principal. */
export async function snapshotOf(view: View, principal: string, now: number): Promise<Holdings> {
  const [holdings, subjects] = await view.read(
    (world) => [holdingsOf(world, principal, now), subjectsOf(world, principalKey(principal), now)] as const,
  );
  const parts: Stated[] = [holdings];
  for (const subject of [...subjects.values()].filter(({ held }) => !held)) {
    for await (const held of partsHeldBy(view, subject))
      parts.push(await view.read((world) => describeHeld(world, subject.key, held, now)));
  }
  const among = await readEach(view, await holdersNear(view, principal, now), (world, key) => {
    const share = shareIn(shareOf(key));
    const question = { principal, verb: share.rule.name, resource: idOf(share.resource) };
    return new Evaluation(world, question, now).isAmong(share) ? [{ share, holders: world(key) }] : [];
  });
  const sharedBy = (world: World, share: Share, held: Held): Stated => {
    const describe = describer(world, now);
    const grants = [...grantsIn(world, held)].flatMap(([on, grant]) =>
      hasOutlivedHolders(world, grant, share) ? [] : describe(share.subject, grant, on),
    );
    return { grants, blocks: [] };
  };
  const shared = await readEach(view, among, (world, { share, holders: { held } }) =>
    held ? [sharedBy(world, share, held)] : [],
  );
  for (const { share, holders } of among.filter((each) => !each.holders.held)) {
    for await (const held of partsHeldBy(view, holders))
      shared.push(await view.read((world) => sharedBy(world, share, held)));
  }
  const personal = await view.read((world) => personalLinksOf(world('policy')));
  const pointing =
    personal.length > 0 ? await view.facts.related('target', [resourceKey(principal)], BEFORE_ALL) : [];
  const links = await readEach(view, pointing, (world, { kind, owner, qualifier: link }) => {
    if (kind !== 'link' || !personal.includes(link)) return [];
    const resource = idOf(owner);
    const evaluation = new Evaluation(world, { principal, verb: link, resource }, now);
    return evaluation.allows({ kind: 'link', name: link, text: link }) ? [{ resource, link }] : [];
  });
  links.sort(
    (left, right) => compareBytewise(left.resource, right.resource) || compareBytewise(left.link, right.link),
  );
  return {
    ...holdings,
    ...inOrder(parts.concat(shared)),
    ...(links.length > 0 && { links }),
  };
}

/** Those that the principal may be among, and that were granted something. */
async function holdersNear(view: View, principal: string, now: number): Promise<Set<HoldersKey>> {
  const { subjects, leads, names } = await view.read((world) => ({
    subjects: [...subjectsOf(world, principalKey(principal), now).values()],
    leads: { ...leadsTo(world('policy'), world('relations'), []), isTree: false },
    names: world('relations').holders,
  }));
  if (names.length === 0) return new Set();
  const roots = [resourceKey(principal), ...(await rootsOf(view, subjects, leads, undefined, now))];
  const branches = await branchesDownstreamOf(view, roots, leads.links, LIMITS.relatedResources);
  if (!branches) throw tooManyRelated();
  const found = new Set<HoldersKey>();
  for (const { kind, name } of names) {
    for (const some of chunksOf(branches)) {
      await view.pause();
      const keys = some.map((key) => holdersKey({ resource: idOf(key), [kind]: name }));
      for (const { owner } of await view.facts.related('owner', keys, BEFORE_ALL))
        found.add(owner as HoldersKey);
    }
  }
  return found;
}
