/** Walks a subtree for an access review: first its top, then the rest by id, and on each resource subject by subject. */
import { BEFORE_ALL, chunksOf, compareBytewise, PARENT, type ReviewRow } from '#api';
import { witnessOf } from '../explain/explanation.js';
import { type Address, addressOf, type Fact } from '../facts/fact.js';
import {
  EVERYONE,
  EVERYTHING,
  type GroupKey,
  idOf,
  isGroupKey,
  isPrincipalKey,
  isSubjectKey,
  type PrincipalKey,
  principalKey,
  type ResourceKey,
  resourceKey,
  type SubjectKey,
} from '../facts/keys.js';
import { upstreamOf } from '../lists/graph.js';
import { BATCH, batchesAfter } from '../lists/page.js';
import { downstreamOf } from '../lists/resources.js';
import { liveParentsOf, type Path, pathOf } from '../read/path.js';
import type { World } from '../read/records.js';
import { linksIn, personalLinksOf } from '../rules/dependencies.js';
import { groupBy, readEach, type View } from '../view.js';
import { findingsOf, type Site } from './rows.js';

/** One subject's rows on one resource. A step without rows only tells how far the walk has got. */
export interface ReviewStep {
  /** Steps come in the order of its bytes. It is the resource, a line feed and the subject. */
  readonly position: string;
  readonly rows: readonly ReviewRow[];
  /** How many candidates it stands for. */
  readonly examined: number;
}

/** A link to a person counts below its resource only by a rule with `of parent`. */
interface Linking extends Pick<Site, 'personal'> {
  readonly readsParents: boolean;
}

interface Visit extends Pick<ReviewStep, 'position'> {
  readonly site: Site;
  readonly who: SubjectKey;
}

/** Sorts after every subject's key. */
const PAST_ALL_SUBJECTS = '~';

export async function* reviewOf(
  view: View,
  under: string,
  after: string | undefined,
  now: number,
): AsyncGenerator<ReviewStep, void> {
  const top = resourceKey(under);
  const [lastResource = '', lastSubject = ''] = after?.split('\n') ?? [];
  const policy = await view.read((world) => world('policy'));
  const linking = { personal: personalLinksOf(policy), readsParents: linksIn(policy, 'of').includes(PARENT) };
  const nameOf = (resource: ResourceKey): string => (resource === top ? '' : idOf(resource));

  async function* stepsOn(resources: readonly ResourceKey[], from: string): AsyncGenerator<ReviewStep> {
    const sites = await readEach(view, resources, (world, key) => siteOf(world, key, top, linking));
    const places = new Set(sites.flatMap(({ grantsFrom, blocksFrom }) => [...grantsFrom, ...blocksFrom]));
    const facts = await view.facts.related('target', [...places], BEFORE_ALL);
    const byPlace = groupBy(
      facts.filter(({ kind, value }) => value !== null && (kind === 'grant' || kind === 'block')),
      ({ target }) => target,
    );
    // Most resources have few subjects, so those of several are read together.
    const waiting: Visit[] = [];
    for (const site of sites) {
      const own = [...new Set([...site.grantsFrom, ...site.blocksFrom])].flatMap(
        (on) => byPlace.get(on) ?? [],
      );
      for await (const subjects of subjectsOn(view, site, own, from)) {
        waiting.push(...subjects.map((who) => ({ site, who, position: `${nameOf(site.resource)}\n${who}` })));
        if (waiting.length >= BATCH) yield* await stepsOf(view, waiting.splice(0), now);
      }
    }
    if (waiting.length > 0) yield* await stepsOf(view, waiting, now);
  }

  if (lastSubject !== PAST_ALL_SUBJECTS)
    yield* stepsOn([lastResource === '' ? top : resourceKey(lastResource)], lastSubject);
  for await (const batch of candidatesOf(view, top, resourceKey(lastResource))) {
    for (const some of chunksOf(batch, BATCH))
      yield* stepsOn(
        some.filter((key) => key !== top),
        '',
      );
    const position = `${idOf(batch.at(-1) as ResourceKey)}\n${PAST_ALL_SUBJECTS}`;
    yield { position, rows: [], examined: batch.length };
  }
}

/** A resource that was never registered lies under `*` alone, and only facts about it lead there. */
function candidatesOf(view: View, top: ResourceKey, after: ResourceKey): AsyncIterable<ResourceKey[]> {
  if (top === EVERYTHING)
    return batchesAfter(after, (last) => view.index.namedResources({ after: last, limit: BATCH }));
  return downstreamOf(view, [top], { isTree: false, links: new Set() }, () => true, undefined, after);
}

/** What reaches a resource from outside the subtree is listed where it enters: at the top, or by a second parent. */
function siteOf(
  world: World,
  resource: ResourceKey,
  top: ResourceKey,
  { personal, readsParents }: Linking,
): Site[] {
  const path = pathOf(world, resource);
  if (!path.intact || !path.steps.has(top)) return [];
  const parents = liveParentsOf(world, world(resource));
  const above = (resource === top ? [] : [...parents, { key: EVERYTHING, inherit: true }])
    .map(({ key, inherit }) => ({ ...pathOf(world, key), inherit }))
    .filter(({ intact, steps }) => intact && steps.has(top));
  const beyond = (part: 'reach' | 'steps', told: readonly Path[]): ResourceKey[] =>
    [...path[part].keys()].filter((key) => !told.some((each) => each[part].has(key)));
  const grantsFrom = beyond(
    'reach',
    above.filter(({ inherit }) => inherit),
  );
  const shares = new Map(grantsFrom.flatMap((on) => world(on).shares.map((share) => [share.subject, share])));
  return [
    {
      ...{ resource, grantsFrom, blocksFrom: beyond('steps', above), shares: [...shares.values()] },
      linksFrom: readsParents ? grantsFrom : [resource],
      personal,
    },
  ];
}

/** In batches and in order, those after `after` that may have a row. `facts` are the site's grants and blocks. */
async function* subjectsOn(
  view: View,
  site: Site,
  facts: readonly Fact[],
  after: string,
): AsyncGenerator<SubjectKey[]> {
  const { index } = view;
  const { linksFrom, personal, shares } = site;
  const owners = new Set(facts.map(({ owner }) => owner).filter(isSubjectKey));
  const links = shares.length > 0 ? await view.read((world) => world('relations').links) : new Set<string>();
  const upstream = await upstreamOf(
    view,
    shares.map(({ resource }) => resource),
    links,
  );
  const linked = await readEach(view, personal.length > 0 ? [...linksFrom, ...upstream] : [], (world, on) =>
    personal.flatMap((name) =>
      [...(world(on).links.get(name)?.keys() ?? [])].map((to) => principalKey(idOf(to))),
    ),
  );
  const targets = new Set<GroupKey | ResourceKey>([...[...owners].filter(isGroupKey), ...upstream]);
  for (let level = [...targets]; level.length > 0;) {
    await view.pause();
    level = (await index.groupsHolding(level, [])).filter(
      (group) => !targets.has(group) && targets.add(group),
    );
  }
  const named = [...new Set([...owners, ...linked, ...(targets.has(EVERYONE) ? [EVERYONE] : [])])]
    .filter((key) => compareBytewise(key, after) > 0)
    .sort(compareBytewise);

  let next = 0;
  yield* batchesAfter(after as SubjectKey, async (last) => {
    while (next < named.length && compareBytewise(named[next] as string, last) <= 0) next++;
    const range = { after: isPrincipalKey(last) ? last : principalKey(''), limit: BATCH };
    const members: PrincipalKey[] =
      targets.size > 0 ? await index.principalsHolding([...targets], [], range) : [];
    return [...new Set([...named.slice(next, next + BATCH), ...members])]
      .sort(compareBytewise)
      .slice(0, BATCH);
  });
}

async function stepsOf(view: View, visits: readonly Visit[], now: number): Promise<ReviewStep[]> {
  const found = await readEach(view, visits, (world, { site, who, position }) => [
    { position, findings: findingsOf(world, site, who, now) },
  ]);
  const addresses = found.flatMap(({ findings }) =>
    findings.flatMap(({ address, membership }) => [address, membership ?? address]),
  );
  const slots = new Map(addresses.map((address) => [`${address.owner}\n${address.target}`, address]));
  const facts = new Map(
    (await view.facts.inSlots([...slots.values()])).map((fact) => [addressOf(fact), fact]),
  );
  const witnessAt = (address: Address | undefined): ReviewRow['event'] =>
    address && witnessOf(facts.get(addressOf(address))).event;
  return found.map(({ position, findings }) => ({
    position,
    rows: findings
      .map(({ row, address, membership }) => ({
        ...row,
        event: witnessAt(address),
        membership: witnessAt(membership),
      }))
      .sort((left, right) => compareBytewise(identityOf(left), identityOf(right))),
    examined: 1,
  }));
}

/** Tells the rows of one step apart. */
export function identityOf({ on, kind, name, label, group, holders }: ReviewRow): string {
  return JSON.stringify([on, kind, name, label, group, holders]);
}
