// A filter must select exactly the rows that checks allow, whichever adapter spells it.
import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { parseCheck } from '#api';
import { idOf, pathFor, resourceKey } from '#core';
import { createEngine } from '#embedded';
import { fixtures, type Place } from '../../libs/store/test/helpers.js';
import { filterScenarioOf, UNREGISTERED } from './filter-scenario.js';
import { NOW, PRINCIPALS } from './relations-scenario.js';

const IDS = ['a', 'b', 'c', 'plain', 'loose', ...UNREGISTERED];
const PARENTS = [
  null,
  'acme',
  'globex',
  'dir',
  'prj',
  'empty',
  'void',
  'loose',
  'unheard',
  'a',
  'b',
  'u1',
  PRINCIPALS[0],
];

/** All the rows that the filter is for: it takes a row's word for a parent that Sayso has never had it under. */
function rowsIn(world, homes: Map<string, Set<string>>, { parentTypes, assumeRowsAgree }, properties) {
  const recordOf = (id: string) => world(resourceKey(id));
  const nests = IDS.some(
    (id) => recordOf(id).type === 'doc' && world(recordOf(id).parent ?? 'resource:*').type === 'doc',
  );
  const fits = (parent: string) => {
    const { type, deleted } = recordOf(parent);
    if (deleted && assumeRowsAgree) return false;
    return type === undefined || (parentTypes?.includes(type) ?? (type !== 'doc' || nests));
  };
  return IDS.flatMap((id) => {
    const record = recordOf(id);
    if ((record.type ?? 'doc') !== 'doc' || (record.deleted && assumeRowsAgree)) return [];
    const home = record.parent ? idOf(record.parent) : null;
    const placed = assumeRowsAgree
      ? [home]
      : [...new Set([home, ...(homes.get(id) ?? [])])].filter((each) => each !== null || !homes.has(id));
    const isAbove = (parent: string) => pathFor(world, { resource: parent }).steps.has(resourceKey(id));
    const parents = record.registered
      ? placed
      : PARENTS.filter((parent) => parent === null || !isAbove(parent));
    const stored = assumeRowsAgree && JSON.parse(record.properties ?? '{}');
    return parents
      .filter((parent) => parent === null || fits(parent))
      .flatMap((parent) =>
        [0, 1, 2].map(() => ({
          id,
          parent,
          lags: record.registered && parent !== home,
          ...properties(),
          ...stored,
        })),
      );
  }).map((row, n) => ({ n, ...row }));
}

export function compareFiltersWithChecks(
  emptyPlace: () => Promise<Place>,
  openTable,
  count: number,
  firstSeed = 0,
) {
  const { open } = fixtures(emptyPlace);
  const seen = { allowed: 0, denied: 0, conditional: 0 };
  let table;
  beforeAll(async () => (table = await openTable()));
  afterAll(() => table.close());

  it.each(Array.from({ length: count }, (_, index) => firstSeed + index))(
    'selects by a filter the rows that checks allow (seed %i)',
    async (seed) => {
      const { document, events, properties, questions } = filterScenarioOf(seed);
      const engine = createEngine({ now: () => NOW }, await open(undefined, { now: () => NOW }), {
        audit: 'none',
      });
      const key = engine.access.adminKey;
      await engine.policies.replace(key, JSON.stringify(document), undefined);

      // Where each row has been, as a table that lags behind Sayso would still have it.
      const homes = new Map();
      for (let first = 0; first < events.length; first += 16) {
        await engine.writer.send(key, events.slice(first, first + 16));
        await engine.cache.catchUp();
        const { value } = await engine.cache.read((world) =>
          IDS.map((id) => [id, world(resourceKey(id)).parent]),
        );
        for (const [id, parent] of value) if (parent) homes.set(id, new Set(homes.get(id)).add(idOf(parent)));
      }

      for (const [question, narrowing] of questions) {
        const { value: rows } = await engine.cache.read((world) =>
          rowsIn(world, homes, narrowing, properties),
        );
        const { type, ...asked } = question;
        const checks = rows.map(({ id, parent, owner, level, locked, due }) => {
          const sent = Object.entries({ owner, level, locked, due }).filter(([, value]) => value !== null);
          const check = {
            ...asked,
            resource: id,
            parent,
            properties: { ...asked.properties, resource: Object.fromEntries(sent) },
          };
          return { ...parseCheck(check, NOW), type };
        });
        const { results } = await engine.checks.together(key, checks, {});
        const { value: isUnder } = await engine.cache.read((world) =>
          checks.map((check) => pathFor(world, check).steps.has(resourceKey(narrowing.under ?? '*'))),
        );
        const expected = rows.filter(({ n }) => results[n].allowed && isUnder[n]);

        const filter = JSON.parse(
          JSON.stringify(await engine.lists.filter(key, { ...question, ...narrowing })),
        );
        await table.fill(rows);
        for (const [adapter, select] of Object.entries(table.adapters)) {
          const selected = new Set((await select(filter)).map(({ n }) => n));
          // A row that lags behind a move may be missed.
          const wrong = rows
            .filter((row) =>
              selected.has(row.n) ? !expected.includes(row) : expected.includes(row) && !row.lags,
            )
            .map((row) => ({ ...row, selected: selected.has(row.n) }));
          expect(
            wrong.length > 0 &&
              JSON.stringify({ adapter, wrong: wrong.slice(0, 2), question, narrowing, filter }),
          ).toBe(false);
        }
        seen.allowed += expected.length;
        seen.denied += rows.length - expected.length;
        seen.conditional += Number(filter.clauses.some(({ when }) => when));
      }
    },
  );

  it('has met allows, denials and conditions in those worlds', () => {
    expect(Math.min(seen.allowed, seen.denied, 100 * seen.conditional)).toBeGreaterThan(10 * count);
  });
}
