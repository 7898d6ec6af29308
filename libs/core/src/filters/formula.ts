/** What has to be true of a row's columns, in disjunctive normal form. It has no negation, so SQL's nulls cannot turn it round. */
import { LIMITS, type RowTest, SaysoError } from '#api';

/** A part of a condition that no test can say. It is an error only if the filter still depends on it in the end. */
interface Inexpressible {
  readonly inexpressible: string;
}

/** Tests as JSON, in order, so that equal formulas are equal texts. */
type Term = readonly string[];

export type Formula = readonly Term[];

export const TRUE: Formula = [[]];
export const FALSE: Formula = [];

export const isTrue = (formula: Formula): boolean => formula[0]?.length === 0;
export const isFalse = (formula: Formula): boolean => formula.length === 0;
export const isConstant = (formula: Formula): boolean => isTrue(formula) || isFalse(formula);
/** Or may read them, through a part that no test can say. */
export const readsProperties = (formula: Formula): boolean =>
  formula.flat().some((test) => !test.startsWith('{"field":"id"'));
export const textOf = (formula: Formula): string =>
  formula.join('\n') || (isTrue(formula) ? 'true' : 'false');

/** Whether the second plainly holds wherever the first does. */
export const implies = (one: Formula, other: Formula): boolean =>
  isFalse(one) || isTrue(other) || textOf(one) === textOf(other);

export const formulaOf = (test: RowTest | Inexpressible): Formula => [[JSON.stringify(test)]];

export const nullTest = (field: string, operator: 'isNull' | 'isNotNull'): Formula =>
  formulaOf({ field, operator, values: [] });

export function anyOf(...formulas: Formula[]): Formula {
  const kept: Term[] = [];
  const terms = formulas
    .flat()
    .sort((one, other) => one.length - other.length || (String(one) < String(other) ? -1 : 1));
  for (const term of terms) {
    if (kept.some((shorter) => shorter.every((test) => term.includes(test)))) continue;
    if (kept.push(term) > LIMITS.filterTerms) throw tooManyTerms();
  }
  return kept;
}

export function allOf(left: Formula, right: Formula): Formula {
  if (left.length * right.length > 16 * LIMITS.filterTerms) throw tooManyTerms();
  return anyOf(left.flatMap((one) => right.map((other) => [...new Set([...one, ...other])].sort())));
}

export function testsIn(term: Term): RowTest[] {
  return term.map((text) => {
    const test = JSON.parse(text) as RowTest | Inexpressible;
    if (!('inexpressible' in test)) return test;
    throw new SaysoError(
      'invalid_request',
      `no filter can express the condition ${JSON.stringify(test.inexpressible)}; check the rows in a batch instead`,
    );
  });
}

function tooManyTerms(): SaysoError {
  return new SaysoError(
    'too_large',
    `the conditions leave over ${LIMITS.filterTerms} alternatives for a row`,
  );
}
