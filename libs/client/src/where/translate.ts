/** What all adapters share. Each only spells the result, and is never asked for an empty list. */
import { RefusedError } from '../errors.js';
import type { Filter, FilterClause, RowTest } from '../wire.js';
import { type Column, type Columns, refusal, refuseIfMistyped, spellingOf, type Value } from './columns.js';

export type Order = '<' | '<=' | '>' | '>=';

export interface Syntax<Spelling, Name, Where> {
  describe(given: Spelling): Column<Name>;
  constant(value: boolean): Where;
  join(operator: 'and' | 'or', parts: Where[]): Where;
  among(column: Name, operator: 'in' | 'not in', values: unknown[]): Where;
  ordered(column: Name, order: Order, value: unknown): Where;
  nullness(column: Name, operator: 'is null' | 'is not null'): Where;
}

/** It is spelt only once it is known to be needed, since spelling may bind a parameter. */
type Part<Where> = boolean | (() => Where);

export function translate<Spelling, Name, Where>(
  { clauses }: Filter,
  columns: Columns<Spelling>,
  syntax: Syntax<Spelling, Name, Where>,
): Where {
  // These two are asked for now, rather than on the day that a filter first needs them.
  for (const field of ['id', 'parent']) syntax.describe(spellingOf(columns, field));

  function join(operator: 'and' | 'or', all: Part<Where>[]): Part<Where> {
    const decisive = operator === 'or';
    if (all.includes(decisive)) return decisive;
    const parts = all.filter((part) => typeof part === 'function');
    return parts.length > 1
      ? () =>
          syntax.join(
            operator,
            parts.map((part) => part()),
          )
      : (parts[0] ?? !decisive);
  }

  function ofTest(test: RowTest): Part<Where> {
    refuseOthers(test, ['field', 'operator', 'type', 'values']);
    const described = syntax.describe(spellingOf(columns, test.field));
    refuseIfMistyped(test, described);
    const { column, nullable = test.field !== 'id' } = described;
    const { operator } = test;
    const isNotNull = !nullable || (() => syntax.nullness(column, 'is not null'));
    const values = valuesOf(test, described);
    switch (operator) {
      case 'isNull':
        return nullable && (() => syntax.nullness(column, 'is null'));
      case 'isNotNull':
        return isNotNull;
      case 'in':
        return values.length > 0 && (() => syntax.among(column, 'in', values));
      case 'notIn':
        return values.length > 0 ? () => syntax.among(column, 'not in', values) : isNotNull;
      case '<':
      case '<=':
      case '>':
      case '>=':
        if (values.length !== 1) throw refusal(`${test.field}: its bound has no value in the column`);
        return () => syntax.ordered(column, operator, values[0]);
      default:
        throw notUnderstood(operator);
    }
  }

  function ofClause({ ids, exceptIds, parents, exceptParents, when, ...rest }: FilterClause): Part<Where> {
    refuseOthers(rest);
    const test = (field: string, operator: RowTest['operator'], values?: string[]): Part<Where> =>
      !values || ofTest({ field, operator, values });
    return join('and', [
      test('id', 'in', ids),
      test('parent', 'in', parents),
      test('id', 'notIn', exceptIds),
      join('or', [test('parent', 'notIn', exceptParents), test('parent', 'isNull', [])]),
      !when ||
        join(
          'or',
          when.map(({ tests, ...others }) => {
            refuseOthers(others);
            return join('and', tests.map(ofTest));
          }),
        ),
    ]);
  }

  const whole = join('or', clauses.map(ofClause));
  return typeof whole === 'boolean' ? syntax.constant(whole) : whole();
}

function valuesOf({ operator, type, values }: RowTest, column: Column<unknown>): unknown[] {
  let typed: Value[] = type === 'timestamp' ? values.map((value) => new Date(value as string)) : values;
  if (type === 'number' && column.type === 'integer') {
    const round = operator === '<' || operator === '>=' ? Math.ceil : Math.floor;
    typed =
      operator === 'in' || operator === 'notIn'
        ? values.filter(Number.isInteger)
        : (values as number[]).map(round);
  }
  const encoded = typed.map((value) => (column.encode ? column.encode(value) : value));
  // One null in a `not in` would keep out every row.
  return encoded.filter((value) => value != null && !Number.isNaN(value));
}

function refuseOthers(part: object, known: readonly string[] = []): void {
  for (const name of Object.keys(part)) if (!known.includes(name)) throw notUnderstood(name);
}

/** To pass over a part would widen the filter. */
function notUnderstood(part: string): RefusedError {
  return new RefusedError(
    'unsupported',
    `the filter has ${JSON.stringify(part)}, which this client does not know`,
  );
}
