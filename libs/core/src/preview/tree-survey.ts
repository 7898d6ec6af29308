import { isSameTerms, type Terms } from '../conditions/condition.js';
import { NONE } from '../read/bare-fact.js';
import type { PresentView } from '../view.js';
import { Area } from './area.js';
import type { Kind } from './kinds.js';
import type { Person } from './people.js';
import type { Reach } from './reach.js';
import { type Region, regionsOf } from './regions.js';
import type { Survey } from './survey.js';
import { type Change, changesIn, type Counts } from './tally.js';
import { type Both, onBoth, type Worlds } from './worlds.js';

/** A check that sends nothing for conditions to judge. */
const NOTHING_SENT = { action: { properties: NONE }, context: NONE, params: NONE };

/** For roles on a tree. `area.ts` says how the answers are counted without asking each. */
export async function surveyTree(worlds: Worlds, reach: Reach, now: number): Promise<Survey> {
  const area = await Area.of(worlds, reach);
  return {
    subjects: reach.subjects,
    exposed: area.exposed,
    isLinked: () => false,
    changesOf: async (people) =>
      changesByPerson(people, await regionsOf(worlds, area, people, now), worlds.view, now),
  };
}

async function changesByPerson(
  people: readonly Person[],
  regions: readonly Region[],
  view: PresentView,
  now: number,
): Promise<[Person, Both<Change[]>][]> {
  const sidesOf = new Map(
    people.map((person): [Person, Both<Map<Region, Counts>>] => [person, [new Map(), new Map()]]),
  );
  for (const region of regions) {
    const difference = await differenceIn(region, view, now);
    for (const side of [0, 1] as const) sidesOf.get(region.person)?.[side].set(region, difference[side]);
  }
  return Array.from(sidesOf, ([person, sides]) => [person, onBoth(sides, changesIn)]);
}

/** For each side, on how many of the region's resources a verb is allowed on that side alone. */
async function differenceIn(region: Region, { pause }: PresentView, now: number): Promise<Both<Counts>> {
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
        const variables = {
          ...NOTHING_SENT,
          now: new Date(now),
          principal: person.described[at],
          resource: kind.example[at],
        };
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
