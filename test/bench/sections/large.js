import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { runSql } from '../../servers/database.js';
import { grant, read, revoke } from '../../support/grants.js';
import { STALL_MS } from '../crowded-store.js';
import { asking } from '../load/index.js';
import { median, percentile, ratios, times } from '../numbers.js';
import { factor, ms, progress, spread, under, whole } from '../report.js';
import { alternate, awake } from '../rounds.js';
import { settle } from '../stage.js';
import { warmSayso } from '../systems/sayso.js';
import { grantToGroup, join, place, worldOf } from '../world.js';

const CHANGES_A_SECOND = 10;
const ASKED = 100;
const SAMPLES = 40;
const EXPIRED = '2020-01-01T00:00:00Z';

/** Each has one workspace and, but for the first, very many grants on other documents. SQL repeats the first of those. */
const SUBJECTS = [
  { name: 'The usual', principal: 'user_usual', seed: [] },
  { name: 'A principal with N grants', principal: 'user_large', seed: [grant('user_large', 'seed')] },
  {
    name: 'A member of a group with N grants',
    principal: 'user_member',
    seed: [join('user_member', 'group_large'), grantToGroup('group_large', 'seed')],
    granting: (resource) => grantToGroup('group_large', resource),
  },
  {
    name: 'A principal with N expired grants',
    principal: 'user_expired',
    seed: [{ type: 'role.granted', data: { ...grant('user_expired', 'seed').data, expiresAt: EXPIRED } }],
  },
  {
    name: 'A principal with N revoked grants',
    principal: 'user_revoked',
    seed: [revoke('user_revoked', 'seed')],
  },
].map(({ principal, granting = (resource) => grant(principal, resource), ...rest }) => ({
  principal,
  granting,
  ...rest,
}));

async function timed(work) {
  const startedAt = performance.now();
  await work();
  return performance.now() - startedAt;
}

/** What a subject with very many grants, live or dead, costs itself and everyone else. */
export async function large(stage) {
  const { scale, seconds } = stage.options;
  const count = Math.max(200_000 * scale, 2000);
  const sayso = await warmSayso(stage, { profile: 'large' });
  const { api, endpoint, databaseUrl, write } = sayso;
  const { hot } = worldOf(stage);

  await awake(sayso, async () => {
    progress(`Giving four subjects ${whole(count)} grants each`);
    await api.sendAll([
      place('ws_large', 'org_0'),
      ...times(ASKED, (at) => place(`doc_large_${at}`, 'ws_large')),
      ...SUBJECTS.flatMap(({ seed, granting }) => [...seed, granting('ws_large')]),
    ]);
    // No node has read these subjects yet, so none has to be told.
    await runSql(
      databaseUrl,
      `insert into facts (owner, target, kind, qualifier, value, stamp, era, notes)
       select owner, 'resource:held_' || n, kind, qualifier, value, stamp, era, notes
       from facts, generate_series(1, ${count}) as n where target = 'resource:seed' order by owner, n`,
    );
    await settle(databaseUrl);
  });

  async function measure({ principal, granting }, ask) {
    const check = (at) => read(principal, `doc_large_${at % ASKED}`);
    const change = () => write(granting('ws_large'));
    for (let at = 0; at < ASKED; at++) assert(await ask(check(at)));

    const [own, others, afterChange, explanations] = [[], [], [], []];
    const deadline = performance.now() + 1000 * seconds;
    const changing = async () => {
      while (performance.now() < deadline) await Promise.all([change(), sleep(1000 / CHANGES_A_SECOND)]);
    };
    const checking = async () => {
      for (let at = 0; performance.now() < deadline; at++) {
        own.push(await timed(() => ask(check(at))));
        others.push(await timed(() => ask(hot[at % hot.length].check)));
      }
    };
    await Promise.all([changing(), checking()]);
    for (let at = 0; at < SAMPLES; at++) {
      await change();
      afterChange.push(await timed(() => ask(check(at))));
      explanations.push(await timed(() => api.call('POST /v1/explain', check(at))));
    }
    return {
      ownMs: percentile(own, 99),
      othersMs: percentile(others, 99),
      longestMs: percentile([...own, ...others], 100),
      afterChangeMs: median(afterChange),
      explanationMs: median(explanations),
    };
  }

  const cases = SUBJECTS.map((each) => ({ ...sayso, ...each, name: each.name.replace('N', whole(count)) }));
  await awake(sayso, () => asking(endpoint, (ask) => measure(cases[0], ask)));
  const results = await alternate(stage, cases, (each) => asking(endpoint, (ask) => measure(each, ask)));
  const leavingMs = await awake(sayso, () =>
    timed(() => write({ type: 'access.revoked', data: { principal: 'user_large', resource: '*' } })),
  );

  const [usual, ...rest] = results;
  const [principal, group, expired, revoked] = rest;
  const within = (what, field, ...subjects) =>
    subjects.map(({ name, each }) =>
      under(`${name}: ${what}, over the usual`, ratios(each(field), usual.each(field)), 2, factor),
    );
  return {
    title: 'Large subjects and dead grants',
    table: [
      ['Subject', 'Its check, p99', "Others' checks, p99", 'Its check after a change', 'Its explanation'],
      ...results.map(({ name, each }) => [
        name,
        ...['ownMs', 'othersMs', 'afterChangeMs', 'explanationMs'].map((field) => spread(each(field), ms)),
      ]),
    ],
    notes: [
      `The first two columns are of checks one at a time, while the grant that the subject's checks rest on is renewed ${CHANGES_A_SECOND} times a second. The others are medians.`,
    ],
    targets: [
      ...within('its check while it changes', 'ownMs', principal, group),
      ...within("others' checks while it changes", 'othersMs', principal, group),
      ...within('a check after a change', 'afterChangeMs', principal, group, expired),
      ...within('an explanation', 'explanationMs', revoked),
      under(
        'The longest check beside a large subject',
        Math.max(...rest.flatMap(({ each }) => each('longestMs'))),
        STALL_MS,
        ms,
      ),
      under(`\`access.revoked\` that ends ${whole(count)} grants`, leavingMs, 250, ms),
    ],
    raw: { results: results.map(({ name, rounds }) => ({ name, rounds })), leavingMs },
  };
}
