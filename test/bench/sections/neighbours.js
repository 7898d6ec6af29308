import { setTimeout as sleep } from 'node:timers/promises';
import { POLICY } from '../../support/api.js';
import { grant } from '../../support/grants.js';
import { jsonCaller, jsonHeaders } from '../load/http.js';
import { wrk } from '../load/wrk.js';
import { chunksOf, median, percentile, ratios, times } from '../numbers.js';
import { atMost, factor, ms, spread, whole } from '../report.js';
import { awake } from '../rounds.js';
import { warmSayso } from '../systems/sayso.js';
import { worldOf } from '../world.js';

const PAUSE_MS = 5;
const verb = 'documents:read';

const spend = (principal, key) => ({
  ...{ principal, verb: 'members:invite', resource: 'org_0' },
  delegation: { actor: 'assistant', scopes: ['members:invite'], spend: key },
});

/** What a quiet key feels of a loud one. */
export async function neighbours(stage) {
  const { rounds, seconds } = stage.options;
  const { wide, size } = worldOf(stage);
  const node = await warmSayso(stage, { profile: 'neighbours' });
  const checks = wide.map(({ check }) => check);
  const loads = [
    {
      name: '64 batches of 1,000 checks',
      ...{ path: '/v1/check/batch', inFlight: 64 },
      loud: () => Array.from(chunksOf(checks, 1000), (some) => ({ checks: some })),
      quiet: (turn) => ['/v1/check', checks[turn % checks.length]],
    },
    {
      name: '8 lists that find nothing',
      ...{ path: '/v1/list/resources', inFlight: 8 },
      loud: () => [{ principal: 'shut_out', verb }],
      quiet: () => ['/v1/list/resources', { principal: 'user_1', verb }],
    },
    {
      name: '64 spends of one budget',
      ...{ path: '/v1/check', inFlight: 64 },
      loud: (round) => times(20_000 * seconds, (at) => spend(`spender_${round}`, `use-${at}`)),
      quiet: (turn) => ['/v1/check', spend('saver', `use-${turn}`)],
    },
  ];

  const results = await awake(node, async () => {
    const { call, sendAll } = node.api;
    await call('PUT /v1/policy', {
      roles: { ...POLICY.roles, picky: { verbs: [{ verb, when: 'resource.id == "none"' }] } },
      budgets: [{ verbs: ['members:invite'], max: 100_000, per: '1h' }],
    });
    const spenders = ['saver', ...times(rounds, (round) => `spender_${round}`)];
    await sendAll([
      ...spenders.map((principal) => grant(principal, 'org_0', 'admin')),
      ...times(size.organisations, (at) => grant('shut_out', `org_${at}`, 'picky')),
    ]);
    const { key } = await call('POST /v1/keys', { name: 'quiet', scopes: ['check'] });
    const quietly = jsonCaller(node.server.url, key);
    let turn = 0;

    async function probe({ quiet }, isOver) {
      const [timesMs, refusals] = [[], []];
      while (!isOver()) {
        const [[path, body], startedAt] = [quiet(turn++), performance.now()];
        await quietly(`POST ${path}`, body).catch((error) => refusals.push(error));
        timesMs.push(performance.now() - startedAt);
        await sleep(PAUSE_MS);
      }
      return { p50Ms: median(timesMs), p99Ms: percentile(timesMs, 99), refused: refusals.length };
    }
    const alone = (load, endsAt = performance.now() + 1000 * seconds) =>
      probe(load, () => performance.now() > endsAt);

    async function beside(load, round) {
      const endpoint = {
        url: node.server.url + load.path,
        headers: jsonHeaders(node.key),
        encode: JSON.stringify,
      };
      const bodies = load.loud(round).map((check) => ({ check }));
      const loading = wrk(endpoint, bodies, {
        inFlight: load.inFlight,
        seconds: seconds + 1,
        mayBeRefused: true,
      });
      const [loud, quiet] = await Promise.all([loading, sleep(750).then(() => alone(load))]);
      await sleep(1000);
      return { ...quiet, loudRate: ((loud.count - loud.refused) * loud.rate) / loud.count || 0 };
    }

    const all = [];
    for (const load of loads) {
      await alone(load);
      const result = { name: load.name, alone: [], beside: [] };
      for (let round = 0; round < rounds; round++) {
        result.alone.push(await alone(load));
        result.beside.push(await beside(load, round));
      }
      all.push(result);
    }
    return all;
  });

  const each = (timings, field) => timings.map((timing) => timing[field]);
  const times50And99 = (timings) =>
    `${ms(median(each(timings, 'p50Ms')))}, ${spread(each(timings, 'p99Ms'), ms)}`;
  return {
    title: 'A quiet key beside a loud one',
    table: [
      [
        'The loud key keeps in flight',
        'Its answers a second',
        "The quiet key's p50 and p99, alone",
        'Beside it',
      ],
      ...results.map(({ name, alone, beside }) => [
        ...[name, whole(median(each(beside, 'loudRate')))],
        ...[alone, beside].map(times50And99),
      ]),
    ],
    notes: [
      `The quiet key asks one thing at a time, ${PAUSE_MS} ms apart: a check, a page of 100, or a spend of another budget.`,
    ],
    targets: results.flatMap(({ name, alone, beside }) => [
      atMost(`Beside ${name}: refused`, Math.max(...each(beside, 'refused')), 0, whole),
      atMost(`Beside ${name}: p99`, ratios(each(beside, 'p99Ms'), each(alone, 'p99Ms')), 5, factor),
    ]),
    raw: results,
  };
}
