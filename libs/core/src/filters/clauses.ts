/** From a table of outcomes, by row and parent, to the clauses that say the same. */
import { compareBytewise, type FilterClause, LIMITS, SaysoError } from '#api';
import { idOf, type ResourceKey } from '../facts/keys.js';
import { groupBy } from '../view.js';
import { allOf, type Formula, implies, isFalse, isTrue, nullTest, testsIn, textOf } from './formula.js';

/** On what a row is allowed, wherever it lies. */
export interface Outcomes {
  readonly underEach: readonly (readonly [parents: readonly ResourceKey[], formula: Formula])[];
  readonly underOthers: Formula;
  readonly underNone: Formula;
}

export interface Exception {
  readonly rows: readonly ResourceKey[];
  readonly outcomes: Outcomes;
}

export const anywhere = (formula: Formula): Outcomes => ({
  underEach: [],
  underOthers: formula,
  underNone: formula,
});

const idsOf = (keys: readonly ResourceKey[]): string[] => keys.map(idOf).sort(compareBytewise);

/** `usual` is for every row that is no exception. */
export function clausesOf(usual: Outcomes, exceptions: readonly Exception[]): FilterClause[] {
  const usualClauses = byParent(usual);
  const usualText = JSON.stringify(usualClauses);
  const described = exceptions.map(({ rows, outcomes }) => ({ rows, outcomes, own: byParent(outcomes) }));
  const [clauses, excepted]: [FilterClause[], ResourceKey[][]] = [[], []];
  for (const [text, alike] of groupBy(described, ({ own }) => JSON.stringify(own))) {
    if (text === usualText) continue;
    const [rows, { outcomes, own }] = [
      alike.flatMap((each) => each.rows),
      alike[0] as (typeof alike)[number],
    ];
    if (!covers(outcomes, usual)) excepted.push(rows);
    const ids = idsOf(rows);
    clauses.push(...own.map((clause) => ({ ids, ...clause })));
  }
  const exceptIds = excepted.length > 0 ? idsOf(excepted.flat()) : undefined;
  return withinLimit([...usualClauses.map((clause) => ({ ...clause, exceptIds })), ...clauses]);
}

/** Whether the first plainly allows wherever the second does. */
export function covers(wider: Outcomes, { underEach, underOthers, underNone }: Outcomes): boolean {
  const under = new Map(
    wider.underEach.flatMap(([parents, formula]) => parents.map((parent) => [parent, formula])),
  );
  return (
    implies(underOthers, wider.underOthers) &&
    implies(underNone, wider.underNone) &&
    underEach.every(([parents, formula]) =>
      parents.every((parent) => implies(formula, under.get(parent) ?? wider.underOthers)),
    )
  );
}

function byParent({ underEach, underOthers, underNone }: Outcomes): FilterClause[] {
  const special = underEach.filter(([, formula]) => textOf(formula) !== textOf(underOthers));
  const membersOf = (some: typeof special): string[] => idsOf(some.flatMap(([parents]) => parents));
  const named = [...groupBy(special, ([, formula]) => textOf(formula)).values()].flatMap((alike) =>
    clauseOf(alike[0]?.[1] ?? [], { parents: membersOf(alike) }),
  );
  const rest = { exceptParents: special.length > 0 ? membersOf(special) : undefined };
  if (textOf(underNone) === textOf(underOthers)) return [...named, ...clauseOf(underOthers, rest)];
  return [
    ...named,
    ...clauseOf(allOf(underOthers, nullTest('parent', 'isNotNull')), rest),
    ...clauseOf(allOf(underNone, nullTest('parent', 'isNull')), {}),
  ];
}

function clauseOf(formula: Formula, place: FilterClause): FilterClause[] {
  if (isFalse(formula)) return [];
  return [isTrue(formula) ? place : { ...place, when: formula.map((term) => ({ tests: testsIn(term) })) }];
}

function withinLimit(clauses: FilterClause[]): FilterClause[] {
  const lists = clauses.flatMap(({ ids, exceptIds, parents, exceptParents, when = [] }) => [
    ...[ids, exceptIds, parents, exceptParents],
    ...when.flatMap(({ tests }) => tests.map(({ values }) => values)),
  ]);
  if (lists.reduce((sum, list) => sum + (list?.length ?? 0), 0) <= LIMITS.filterValues) return clauses;
  throw tooBroad(`would hold over ${LIMITS.filterValues} values`);
}

export function tooBroad(problem: string): SaysoError {
  return new SaysoError(
    'too_large',
    `the filter ${problem}; narrow it with \`under\`, \`parentTypes\` or \`assumeRowsAgree\``,
  );
}
