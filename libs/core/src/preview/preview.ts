import { chunksOf, type PreviewAnswer } from '#api';
import type { Fact } from '../facts/fact.js';
import type { Policy } from '../policy.js';
import type { PresentView } from '../view.js';
import { GraphSurvey, hasRelations } from './graph-survey.js';
import { batchesOf, peopleOf, type Person } from './people.js';
import { principalsWithin, reachOfChange } from './reach.js';
import { type Change, Tallier } from './tally.js';
import { surveyTree } from './tree-survey.js';
import { type Both, Worlds } from './worlds.js';

export interface Proposal {
  /** The facts that some events would write. */
  readonly changed: readonly Fact[];
  readonly policy: Policy | undefined;
  readonly sampleSize: number;
}

const CHANGES_REMEMBERED = 50_000;

/** How the answers to checks would change. */
export async function preview(
  view: PresentView,
  { changed, policy, sampleSize }: Proposal,
  now: number,
): Promise<Pick<PreviewAnswer, 'gained' | 'lost'>> {
  const worlds = await Worlds.of(view, changed, policy);
  const reach = await reachOfChange(worlds, changed, now);
  const survey = (await hasRelations(worlds))
    ? await GraphSurvey.of(worlds, reach, now)
    : await surveyTree(worlds, reach, now);
  const [lost, gained] = [new Tallier(sampleSize), new Tallier(sampleSize)];
  const known = new Map<string, Both<Change[]>>();
  let remembered = 0;
  const isKnown = ({ likeness }: Person): boolean => known.has(likeness);
  for (const principals of chunksOf(await principalsWithin(view, survey.subjects, survey.exposed))) {
    for (const people of batchesOf(
      await peopleOf(worlds, principals, (id) => survey.isLinked(id), now),
      isKnown,
    )) {
      const novel = new Map(people.filter((person) => !isKnown(person)).map((each) => [each.likeness, each]));
      for (const [{ likeness }, changes] of await survey.changesOf([...novel.values()])) {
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
