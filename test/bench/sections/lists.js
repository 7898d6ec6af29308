import assert from 'node:assert/strict';
import { checkTimesDuring, crowdedSayso, partOf, STALL_MS } from '../crowded-store.js';
import { drive } from '../load/drive.js';
import { median, percentile, ratios, seeded, times } from '../numbers.js';
import { factor, ms, spread, under, whole } from '../report.js';
import { alternate, awake } from '../rounds.js';

const verb = 'documents:read';

/** How long a page of 100 takes, and how that grows with the store. */
export async function lists(stage) {
  const { quick, seconds } = stage.options;
  const { users, documents } = partOf(stage);
  const below = seeded(3);
  /** Each question is about someone or something new, in any part of the store. */
  const inAnyOf = (parts) => ((part) => (part === 1 ? '' : `/${part}`))(1 + below(parts));
  const kinds = {
    resources: (parts) => ({ principal: `user_${below(users)}${inAnyOf(parts)}`, verb }),
    principals: (parts) => ({ verb, resource: `doc_${below(documents)}${inAnyOf(parts)}` }),
  };
  const systems = [];
  for (const parts of [10, 100])
    systems.push({ parts, ...(await crowdedSayso(stage, parts, `lists-${parts}`)) });

  async function timePages({ api, parts }, kind, duration) {
    const timesMs = [];
    const ask = async () => {
      const startedAt = performance.now();
      const { items } = await api.call(`POST /v1/list/${kind}`, kinds[kind](parts));
      if (items.length === 100 || quick) timesMs.push(performance.now() - startedAt);
    };
    await drive(ask, [undefined], { inFlight: 1, seconds: duration });
    assert(timesMs.length > 0, 'No page was full.');
    return { p50Ms: median(timesMs), p95Ms: percentile(timesMs, 95), pages: timesMs.length };
  }

  const results = {};
  for (const kind of Object.keys(kinds)) {
    for (const system of systems) await awake(system, () => timePages(system, kind, quick ? 1 : 5));
    results[kind] = await alternate(stage, systems, (system) => timePages(system, kind, seconds));
  }
  const [small] = systems;
  const listing = () => Promise.all(times(2, (at) => timePages(small, Object.keys(kinds)[at], seconds)));
  const checkP99Ms = percentile(await awake(small, () => checkTimesDuring(small, listing)), 99);

  return {
    title: 'Lists',
    table: [
      ['A page of 100', 'Grants', 'Pages a round', 'p50', 'p95'],
      ...Object.entries(results).flatMap(([kind, both]) =>
        both.map(({ grants, each }) => [
          kind,
          whole(grants),
          whole(median(each('pages'))),
          ms(median(each('p50Ms'))),
          spread(each('p95Ms'), ms),
        ]),
      ),
    ],
    notes: [
      'One at a time, each for a user or a document that is drawn anew and not in the cache. Only full pages count.',
    ],
    targets: [
      ...Object.entries(results).flatMap(([kind, [one, ten]]) => [
        under(`A page of ${kind}, at p95`, one.each('p95Ms'), 20, ms),
        under(
          `A page of ${kind}, at ten times the data`,
          ratios(ten.each('p95Ms'), one.each('p95Ms')),
          2,
          factor,
        ),
      ]),
      under('A check during lists, at p99', checkP99Ms, STALL_MS, ms),
    ],
    raw: Object.entries(results).map(([kind, both]) => ({ kind, rounds: both.map(({ rounds }) => rounds) })),
  };
}
