import { BEFORE_ALL, chunksOf, compareBytewise, LIMITS } from '#api';
import { type HoldersKey, holdersKey, idOf, principalKey, resourceKey, shareOf } from '../facts/keys.js';
import { Evaluation, hasOutlivedHolders } from '../read/evaluation.js';
import { subjectsOf } from '../read/groups.js';
import { byGrant, describer, grantsIn, type Holdings, holdingsOf } from '../read/holdings.js';
import type { World } from '../read/records.js';
import { shareIn } from '../read/resource-record.js';
import { leadsTo, personalLinksOf } from '../rules/dependencies.js';
import { readEach, type View } from '../view.js';
import { branchesDownstreamOf, tooManyRelated } from './graph.js';
import { rootsOf } from './resources.js';

/** Whether `holdingsOf` may not be all, since the principal's own records do not lead to the rest. */
export function needsIndex(world: World): boolean {
  const { holders, links } = world('relations');
  return (
    holders.length > 0 || (links.size > 0 && personalLinksOf(world('policy')).some((link) => links.has(link)))
  );
}

/** `holdingsOf`, with the grants to holders that the principal is among, and the links that point to the principal. */
export async function snapshotOf(view: View, principal: string, now: number): Promise<Holdings> {
  const holdings = await view.read((world) => holdingsOf(world, principal, now));
  const shared = await readEach(view, await holdersNear(view, principal, now), (world, key) => {
    const share = shareIn(shareOf(key));
    const evaluation = new Evaluation(
      world,
      { principal, verb: share.rule.name, resource: idOf(share.resource) },
      now,
    );
    if (!evaluation.isAmong(share)) return [];
    const describe = describer(world, now);
    return [...grantsIn(world, world(key))].flatMap(([on, grant]) =>
      hasOutlivedHolders(world, grant, share) ? [] : describe(key, grant, on),
    );
  });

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
    grants: holdings.grants.concat(shared).sort(byGrant),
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
  const roots = [resourceKey(principal), ...(await rootsOf(view, subjects, leads, undefined, now))];
  const branches =
    names.length > 0 ? await branchesDownstreamOf(view, roots, leads.links, LIMITS.relatedResources) : [];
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
