import { chunksOf, type PreviewAnswer } from '#api';
import { isSameTerms, type Terms } from '../conditions/condition.js';
import type { Fact } from '../facts/fact.js';
import type { Policy } from '../policy.js';
import type { View } from '../view.js';
import { Area } from './area.js';
import type { Kind } from './kinds.js';
import { batchesOf, peopleOf, type Person } from './people.js';
import { principalsWithin, reachOfChange } from './reach.js';
import { type Region, regionsOf } from './regions.js';
import { type Change, changesIn, type Counts, Tallier } from './tally.js';
import { type Both, onBoth, Worlds } from './worlds.js';

export interface Proposal {
  /** The facts that some events would write. */
  readonly changed: readonly Fact[];
  readonly policy: Policy | undefined;
  readonly sampleSize: number;
}

const CHANGES_REMEMBERED = 50_000;

/** A check that sends nothing for conditions to judge. */
const NOTHING_SENT = {
  action: { properties: new Map<string, unknown>() },
  context: new Map<string, unknown>(),
};

/** How the answers to checks would change. `area.ts` says how that is counted without asking each. */
export async function preview(
  view: View,
  { changed, policy, sampleSize }: Proposal,
  now: number,
): Promise<Pick<PreviewAnswer, 'gained' | 'lost'>> {
  const worlds = await Worlds.of(view, changed, policy);
  const reach = await reachOfChange(worlds, changed, now);
  const area = await Area.of(worlds, reach);
  const [lost, gained] = [new Tallier(sampleSize), new Tallier(sampleSize)];
  const known = new Map<string, Both<Change[]>>();
  let remembered = 0;
  const isKnown = ({ likeness }: Person): boolean => known.has(likeness);
  for (const principals of chunksOf(await principalsWithin(view, reach.subjects, area.exposed))) {
    for (const people of batchesOf(await peopleOf(worlds, principals, now), isKnown)) {
      const novel = new Map(people.filter((person) => !isKnown(person)).map((each) => [each.likeness, each]));
      const regions = await regionsOf(worlds, area, [...novel.values()], now);
      for (const [{ likeness }, changes] of await changesByPerson([...novel.values()], regions, view)) {
        known.set(likeness, changes);
        remembered += 1 + changes[0].length + changes[1].length;
      }
      for (const { id, likeness } of people) {
        const [losses = [], gains = []] = known.get(likeness) ?? [];
        lost.add(id, losses);
        gained.add(id, gains);
        await view.pause();
      }
      if (remembered < CHANGES_REMEMBERED) continue;
      known.clear();
      remembered = 0;
    }
  }
  return { gained: gained.tally, lost: lost.tally };
}

/** Each person's losses and gains. */
async function changesByPerson(
  people: readonly Person[],
  regions: readonly Region[],
  view: View,
): Promise<[Person, Both<Change[]>][]> {
  const sidesOf = new Map(
    people.map((person): [Person, Both<Map<Region, Counts>>] => [person, [new Map(), new Map()]]),
  );
  for (const region of regions) {
    const difference = await differenceIn(region, view);
    for (const side of [0, 1] as const) sidesOf.get(region.person)?.[side].set(region, difference[side]);
  }
  return Array.from(sidesOf, ([person, sides]) => [person, onBoth(sides, changesIn)]);
}

/** For each side, on how many of the region's resources a verb is allowed on that side alone. */
async function differenceIn(region: Region, { pause }: View): Promise<Both<Counts>> {
  const { person, node, powers, within, addsItself } = region;
  const counts = [new Map<string, number>(), new Map<string, number>()] as const;
  const note = (verb: string, [before, after]: Both<boolean>, count: number): void => {
    const side = counts[before ? 0 : 1];
    if (before !== after && count > 0) side.set(verb, (side.get(verb) ?? 0) + count);
  };
  const size = within.reduce((rest, inner) => rest - inner.size, node.size + Number(addsItself));
  let census: Map<Kind, number> | undefined;

  await pause();
  for (const verb of new Set(powers.flatMap((side) => [...side.keys()]))) {
    const terms = onBoth(powers, (side) => side.get(verb));
    if (!terms.some(Array.isArray)) {
      note(verb, onBoth(terms, Boolean), size);
      continue;
    }
    const isJudgedAlike = isSameTerms(...terms) && !person.changesProperties;
    // Only the head of a zone can be of a kind that changes.
    if (isJudgedAlike && !node.kind.changes) continue;
    for (const [kind, count] of (census ??= censusOf(region))) {
      const areMet = (side: Terms | undefined, at: 0 | 1): boolean => {
        const variables = { ...NOTHING_SENT, principal: person.described[at], resource: kind.example[at] };
        return side === 'always' || !!side?.some((condition) => condition.verdictOn(variables).holds);
      };
      note(verb, onBoth(terms, areMet), count);
      await pause();
    }
  }
  return counts;
}

function censusOf({ node, within, addsItself }: Region): Map<Kind, number> {
  const census = new Map(node.census);
  const add = (kind: Kind, count: number): unknown => census.set(kind, (census.get(kind) ?? 0) + count);
  if (addsItself) add(node.kind, 1);
  for (const inner of within) for (const [kind, count] of inner.census) add(kind, -count);
  return census;
}
