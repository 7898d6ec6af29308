/**
 * A filter for a table that Sayso cannot see. A row's check goes by its id, its parent and its properties. Nearly all ids
 * are ones that no fact singles out, so one check under each class of parents stands for all those rows. The others are
 * _exceptions_, which the filter names.
 */
import { ALL, type FilterClause } from '#api';
import { EVERYTHING, type ResourceKey, resourceKey } from '../facts/keys.js';
import { withFactsOf } from '../lists/graph.js';
import { decideIntent } from '../read/decide.js';
import { isWithin } from '../read/path.js';
import type { World } from '../read/records.js';
import type { Tenant } from '../tenants/tenant.js';
import { groupBy, keepEach, type PresentView, readEach, type Reader } from '../view.js';
import { askerOf, placesOfSharedRoles } from './asker.js';
import { Candidates } from './candidates.js';
import { anywhere, clausesOf, type Exception, type Outcomes } from './clauses.js';
import { exceptionsFor, underOnly } from './confined.js';
import { type Formula, isFalse, readsProperties } from './formula.js';
import { ANY_PARENT, ANY_ROW, parentClassOf, rowClassOf, tellsAllParentsApart } from './likeness.js';
import { RowChecks, type RowQuestion } from './row-checks.js';

export interface RowQuery extends RowQuestion {
  readonly under?: string | null;
  readonly parentTypes?: readonly string[] | null;
  readonly assumeRowsAgree?: boolean | null;
  /** The filter names nothing that never was this tenant's. It needs an `under` within it. */
  readonly tenant?: Tenant | undefined;
}

type Class = readonly [ResourceKey, ...ResourceKey[]];

export async function filterOf(stored: PresentView, query: RowQuery, now: number): Promise<FilterClause[]> {
  const [{ read }, question] = withFactsOf(stored, query, now);
  const view = { ...stored, read };
  if (!(await read((world) => decideIntent(world, question, now).allowed))) return [];

  const under = query.under == null || query.under === ALL ? undefined : resourceKey(query.under);
  // No index has the facts that were sent.
  const sent = (query.facts ?? []).flatMap(({ data }) =>
    'resource' in data ? resourceKey(data.resource) : [],
  );
  const candidates = await Candidates.of(view, query.type, query.parentTypes ?? undefined);
  const known = await askerOf(view, candidates, question, [...sent, ...(under ? [under] : [])], now);
  const checks = new RowChecks(question, under, known.hasNegation, now);
  const withFormer = !query.assumeRowsAgree;

  // 1. Where the principal's grants lead, and what else a fact singles out.
  const links = known.isRelational ? known.reads.links : undefined;
  const roots = [...known.roots, ...sent].map((root) =>
    root === EVERYTHING && !links ? (under ?? root) : root,
  );
  const reached = await candidates.downstreamOf(roots, links);
  const related = [...reached.related, ...(known.isOpenToAnyRelation ? await candidates.allRelated() : [])];
  const asker = {
    ...known,
    landmarks: new Set([...known.landmarks, ...(await placesOfSharedRoles(view, related))]),
  };
  const singledOut = [...candidates.counted([...asker.holdersOn.keys(), ...asker.landmarks]), ...related];

  // 2. A row with a grant of its own may lie anywhere unless it is registered, so each parent that would stop it counts.
  const [, unplaced] = await placedOrNot(view, await candidates.rowsAmong(singledOut));
  const isOpen = reached.found.has(EVERYTHING) || unplaced.some((row) => reached.found.has(row));
  const elsewhere = isOpen
    ? [...(await candidates.downstreamOf([under ?? EVERYTHING], under && links && new Set())).found]
    : [];
  const stopping =
    isOpen && !under ? await candidates.irregularUnder([EVERYTHING, ...elsewhere], withFormer) : [];
  const parents = await candidates.parentsAmong([...reached.found, ...singledOut, ...elsewhere, ...stopping]);
  const classes = await classesOf(view, parents, (world, parent) => parentClassOf(world, parent, asker));

  const { tenant } = query;
  const own = tenant && new Set(await keepEach(view, parents, (world, key) => tenant.has(world, key)));
  const outcomesFor = async (rows: Class, among: readonly Class[]): Promise<Outcomes> => {
    const outcomes = await outcomesOf(view, checks, rows, among);
    return own ? underOnly(own, outcomes) : outcomes;
  };

  // 3. The usual row, and those of its neighbours that do not take after their parent.
  const usual = await outcomesFor([ANY_ROW], classes);
  const parentsWhere = (test: (formula: Formula) => boolean): ResourceKey[] => [
    ...(test(usual.underNone) ? [EVERYTHING] : []),
    ...usual.underEach.flatMap(([members, formula]) => (test(formula) ? members : [])),
  ];
  const allowing = parentsWhere((formula) => !isFalse(formula));
  const unusual = [
    ...(await candidates.irregularUnder(allowing, withFormer)),
    ...(withFormer ? await candidates.describedUnder(parentsWhere(readsProperties)) : []),
  ];
  // Those whose parent Sayso does not know may lie under any of these.
  const homeless =
    allowing.length > 0 || !isFalse(usual.underOthers)
      ? await candidates.irregularUnder([EVERYTHING], withFormer)
      : [];

  // 4. Each exception, or one of each class of them.
  const [placed, others] = await placedOrNot(
    view,
    await candidates.rowsAmong([...singledOut, ...unusual, ...homeless]),
  );
  const exceptions = await readEach(view, placed, (world, row): Exception[] => [
    { rows: [row], outcomes: anywhere(checks.formulaFor(world, row, null)) },
  ]);
  for (const rows of await classesOf(view, others, (world, row) => rowClassOf(world, row, asker, now))) {
    const isParticular = await read((world) => tellsAllParentsApart(world, rows[0]));
    exceptions.push({
      rows,
      outcomes: await outcomesFor(rows, isParticular ? parents.map((one) => [one]) : classes),
    });
  }
  return clausesOf(
    usual,
    tenant ? await exceptionsFor(view, tenant, usual, exceptions, new Set(unusual)) : exceptions,
  );
}

async function outcomesOf(
  view: Reader,
  checks: RowChecks,
  rows: Class,
  parents: readonly Class[],
): Promise<Outcomes> {
  const [underOthers, underNone] = await view.read(
    (world) =>
      [checks.formulaFor(world, rows[0], ANY_PARENT), checks.formulaFor(world, rows[0], null)] as const,
  );
  const underEach = await readEach(view, parents, (world, members) => {
    for (const parent of members) {
      // No row lies below itself.
      const row = rows.find((each) => !isWithin(world, parent, each));
      if (row) return [[members, checks.formulaFor(world, row, parent)] as const];
    }
    return [];
  });
  return { underOthers, underNone, underEach };
}

/** Those that Sayso has registered, whose check ignores the row's parent, and the rest. */
async function placedOrNot(
  view: Reader,
  rows: readonly ResourceKey[],
): Promise<[ResourceKey[], ResourceKey[]]> {
  const isPlaced = await readEach(view, rows, (world, row) => [world(row).registered]);
  return [rows.filter((_, index) => isPlaced[index]), rows.filter((_, index) => !isPlaced[index])];
}

async function classesOf(
  view: Reader,
  keys: readonly ResourceKey[],
  classOf: (world: World, key: ResourceKey) => string,
): Promise<Class[]> {
  const named = await readEach(view, keys, (world, key) => [{ key, name: classOf(world, key) }]);
  const classes = groupBy(named, ({ name }) => name).values();
  return Array.from(classes, (alike) => alike.map(({ key }) => key) as readonly ResourceKey[] as Class);
}
