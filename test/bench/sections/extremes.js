import { grant, read } from '../../support/grants.js';
import { load, verify } from '../load/index.js';
import { median, ratios, times } from '../numbers.js';
import { factor, ms, spread, under, whole } from '../report.js';
import { alternate, awake, rawOf } from '../rounds.js';
import { settle } from '../stage.js';
import { warmSayso } from '../systems/sayso.js';
import { grantToGroup, join, place, worldOf } from '../world.js';

const GROUPS = 1000;
const QUESTIONS = 300;

/** A warm check of a principal in very many groups, and of a resource with very many grants. */
export async function extremes(stage) {
  const grants = 100_000 * stage.options.scale;
  const sayso = await warmSayso(stage, { profile: 'extremes' });
  const events = [
    times(GROUPS, (at) => [
      join('user_joiner', `group_club_${at}`),
      grantToGroup(`group_club_${at}`, `ws_club_${at}`),
    ]),
    times(2 * GROUPS, (at) => [place(`ws_club_${at}`, 'org_0'), place(`doc_club_${at}`, `ws_club_${at}`)]),
    [place('ws_crowded', 'org_0'), place('doc_crowded', 'ws_crowded')],
    times(grants, (at) => grant(`user_crowd_${at}`, 'ws_crowded')),
  ].flat(2);
  /** Every other question is about one of the first `count`, spread evenly, and the rest go beyond them. */
  const questionsOf = (count, checkOf) =>
    times(QUESTIONS, (index) => {
      const allowed = index % 2 === 0;
      return { check: checkOf(Math.floor((index * count) / QUESTIONS) + (allowed ? 0 : count)), allowed };
    });
  const cases = [
    { name: 'The usual', questions: worldOf(stage).hot },
    {
      name: `A principal in ${whole(GROUPS)} groups`,
      questions: questionsOf(GROUPS, (at) => read('user_joiner', `doc_club_${at}`)),
    },
    {
      name: `A resource with ${whole(grants)} grants`,
      questions: questionsOf(grants, (at) => read(`user_crowd_${at}`, 'doc_crowded')),
    },
  ].map((each) => ({ ...sayso, ...each }));

  await awake(sayso, async () => {
    await sayso.api.sendAll(events);
    await settle(sayso.databaseUrl);
    for (const { questions } of cases) await verify(sayso.endpoint, questions);
  });
  const results = await alternate(stage, cases, async ({ endpoint, questions }) => {
    const { rate } = await load(endpoint, questions, { seconds: 1 });
    const { p50Ms } = await load(endpoint, questions, { seconds: 1, inFlight: 1 });
    return { rate, p50Ms };
  });

  const [usual, ...others] = results;
  return {
    title: 'Extreme shapes',
    table: [
      ['Check', 'p50, one at a time', 'Checks a second, under load'],
      ...results.map(({ name, each }) => [name, ms(median(each('p50Ms'))), spread(each('rate'))]),
    ],
    targets: others.map(({ name, each }) =>
      under(`${name}, p50 over the usual`, ratios(each('p50Ms'), usual.each('p50Ms')), 10, factor),
    ),
    raw: rawOf(results),
  };
}
