import {
  and,
  type AnyColumn,
  gt,
  gte,
  inArray,
  isNotNull,
  isNull,
  lt,
  lte,
  notInArray,
  or,
  type SQL,
  sql,
} from 'drizzle-orm';
import { type Column, type Columns, type ColumnType, described } from '../where/columns.js';
import { translate } from '../where/translate.js';
import type { Filter } from '../wire.js';

export type { Column, Columns, ColumnType } from '../where/columns.js';

const ORDERS = { '<': lt, '<=': lte, '>': gt, '>=': gte };

function typeOf({ dataType, columnType }: AnyColumn): ColumnType {
  if (dataType === 'number') return /Int|Serial/.test(columnType) ? 'integer' : 'number';
  if (dataType === 'boolean') return dataType;
  return dataType === 'date' ? 'timestamp' : 'string';
}

/**
 * The filter as a condition for Drizzle. Each column's type is taken from the schema.
 *
 * @example
 * db.select().from(documents).where(whereOf(filter, { id: documents.id, parent: documents.folderId }));
 */
export function whereOf(filter: Filter, columns: Columns<AnyColumn | Column<AnyColumn>>): SQL {
  return translate<AnyColumn | Column<AnyColumn>, AnyColumn, SQL>(filter, columns, {
    describe(given) {
      const description = described(given);
      return { type: typeOf(description.column), ...description };
    },
    constant: (value) => sql.raw(String(value)),
    join: (operator, parts) => (operator === 'and' ? and : or)(...parts) as SQL,
    nullness: (column, operator) => (operator === 'is null' ? isNull : isNotNull)(column),
    among: (column, operator, values) =>
      operator === 'in' ? inArray(column, values) : notInArray(column, values),
    ordered: (column, order, value) => ORDERS[order](column, value),
  });
}
