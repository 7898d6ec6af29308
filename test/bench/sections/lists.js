import assert from 'node:assert/strict';
import { POLICY } from '../../support/api.js';
import { grant } from '../../support/grants.js';
import { checkTimesDuring, crowdedSayso, partOf, STALL_MS } from '../crowded-store.js';
import { drive } from '../load/drive.js';
import { bestOf, median, percentile, ratios, seeded, times } from '../numbers.js';
import { compareLists } from '../peer-lists.js';
import { atMost, factor, ms, spread, under, whole } from '../report.js';
import { alternate, awake } from '../rounds.js';
import { settle } from '../stage.js';
import { place } from '../world.js';

const verb = 'documents:read';

/** A user may read only their own of very many documents, and has a few, which sort last. */
async function sparseList(stage, { api, databaseUrl }) {
  const [count, own] = [100_000 * stage.options.scale, 5];
  const author = { verbs: [{ verb, when: 'resource.properties.owner == principal.id' }] };
  await api.call('PUT /v1/policy', { roles: { ...POLICY.roles, author } });
  const note = (id, owner) => ({
    type: 'resource.upserted',
    data: { ...place(id, 'ws_notes').data, properties: { owner } },
  });
  await api.sendAll([
    ...times(count, (at) => note(`note_${at}`, `user_${at % 1000}`)),
    ...times(own, (at) => note(`note_z${at}`, 'user_author')),
    grant('user_author', 'ws_notes', 'author'),
  ]);
  await settle(databaseUrl);
  const [startedAt, sizes] = [performance.now(), []];
  for (let cursor; sizes.length === 0 || cursor;) {
    const page = await api.call('POST /v1/list/resources', { principal: 'user_author', verb, cursor });
    sizes.push(page.items.length);
    ({ cursor } = page);
  }
  assert.equal(
    sizes.reduce((sum, size) => sum + size),
    own,
  );
  return {
    count,
    own,
    tookMs: performance.now() - startedAt,
    emptyPages: sizes.filter((size) => size === 0).length,
  };
}

/** How long a page of 100 takes, how that grows with the store, and how the peers compare. */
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

  const sparse = await awake(small, () => sparseList(stage, small));
  const compared = await compareLists(stage);
  const timesOf = (each) => [
    whole(median(each('pages'))),
    ms(median(each('p50Ms'))),
    spread(each('p95Ms'), ms),
  ];

  return {
    title: 'Lists',
    table: [
      ['List', 'From', 'Items', 'Answers a round', 'p50', 'p95'],
      ...Object.entries(results).flatMap(([kind, both]) =>
        both.map(({ grants, each }) => [kind, `Sayso, with ${whole(grants)} grants`, 100, ...timesOf(each)]),
      ),
      ...Object.entries(compared).flatMap(([kind, all]) =>
        all.map(({ name, each }) => [kind, name, whole(median(each('items'))), ...timesOf(each)]),
      ),
    ],
    notes: [
      'One at a time, each for a user or a document that is drawn anew and not in the cache. Where the grants are given, only full pages count.',
      "The other rows are of the comparison's world, over HTTP. Of the peers' lists only SpiceDB's of resources takes a limit, so the rest give all their items.",
      `A list in which a condition allows ${sparse.own} of ${whole(sparse.count)} documents took ${ms(sparse.tookMs)} in all.`,
    ],
    targets: [
      ...Object.entries(results).flatMap(([kind, [one, ten]]) => [
        under(`A page of ${kind}, at p95`, one.each('p95Ms'), 10, ms),
        under(
          `A page of ${kind}, at ten times the data`,
          ratios(ten.each('p95Ms'), one.each('p95Ms')),
          2,
          factor,
        ),
      ]),
      ...Object.entries(compared).map(([kind, [sayso, ...peers]]) =>
        atMost(
          `A page of ${kind}, over the faster peer's list, at p95`,
          ratios(
            sayso.each('p95Ms'),
            bestOf(
              peers.map(({ each }) => each('p95Ms')),
              Math.min,
            ),
          ),
          1,
          factor,
        ),
      ),
      atMost('Empty pages of a sparse list', sparse.emptyPages, 0, whole),
      under('A check during lists, at p99', checkP99Ms, STALL_MS, ms),
    ],
    raw: {
      sparse,
      lists: [results, compared]
        .flatMap(Object.entries)
        .map(([kind, all]) => ({ kind, rounds: all.map(({ rounds }) => rounds) })),
    },
  };
}
