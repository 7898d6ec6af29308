import type { GrantQuery, ListedGrant } from '#api';
import { grantQualifier } from '../facts/fact.js';
import {
  EVERYTHING,
  groupKey,
  holdersKey,
  idOf,
  isHoldersKey,
  principalKey,
  type ResourceKey,
  resourceKey,
  shareOf,
  type SubjectKey,
  subjectOf,
} from '../facts/keys.js';
import { detailsOf } from '../read/holdings.js';
import { isWithin, pathOf } from '../read/path.js';
import { standingGrants } from '../read/standing-grants.js';
import type { Tenant } from '../tenants/tenant.js';
import type { PresentView } from '../view.js';
import { batchesAfter, type Paging } from './page.js';
import { pageAt, type PageOf, pastAllOn, type Stretch, subtreeFrom } from './positions.js';

export function granteeOf({
  principal,
  group,
  holders,
}: Pick<GrantQuery, 'principal' | 'group' | 'holders'>): SubjectKey | undefined {
  if (principal != null) return principalKey(principal);
  if (group != null) return groupKey(group);
  return holders ? holdersKey(holders) : undefined;
}

/** The grants that stand at `now`, each as it was made: a group's is not told for its members. */
export function listGrants(
  view: PresentView,
  { tenant, ...query }: GrantQuery & { tenant?: Tenant | undefined },
  { after = '', limit }: Paging,
  now: number,
): Promise<PageOf<ListedGrant>> {
  const top = query.under == null ? EVERYTHING : resourceKey(query.under);
  return pageAt(view, candidatesOf(view, query, top, after), limit, (world, position) => {
    const [on, owner, qualifier] = position.split('\n') as [ResourceKey, SubjectKey, string];
    if (top !== EVERYTHING && !isWithin(world, on, top)) return undefined;
    const named = isHoldersKey(owner) ? [on, shareOf(owner).target] : [on];
    if (tenant && !named.every((key) => tenant.has(world, key))) return undefined;
    const grant = standingGrants(world, owner, on, now).find(
      ({ role, label }) => grantQualifier(role, label) === qualifier,
    );
    return grant && { resource: idOf(on), role: grant.role, ...subjectOf(owner), ...detailsOf(grant) };
  });
}

async function* candidatesOf(
  view: PresentView,
  query: GrantQuery,
  top: ResourceKey,
  after: string,
): AsyncGenerator<Stretch> {
  const { resource, inherited } = query;
  const [owner, role] = [granteeOf(query), query.role ?? undefined];
  const grantsOn = (on?: readonly ResourceKey[]): AsyncGenerator<string[]> =>
    batchesAfter(after, (last, limit) => view.index.grants({ on, owner, role }, { after: last, limit }));

  if (resource != null) {
    const key = resourceKey(resource);
    yield* grantsOn(inherited ? await view.read((world) => [...pathOf(world, key).reach.keys()]) : [key]);
  } else if (top === EVERYTHING || (owner && (await view.read((world) => world(owner).held)))) {
    // What a large subject holds may be mostly in other subtrees.
    yield* grantsOn();
  } else {
    const first = (after.split('\n', 1)[0] || resourceKey('')) as ResourceKey;
    for await (const resources of subtreeFrom(view, top, first)) {
      yield* grantsOn(resources);
      yield pastAllOn(resources.at(-1) as ResourceKey);
    }
  }
}
