import { type Expression, type RawBuilder, sql, type SqlBool } from 'kysely';
import { type Column, type Columns, described } from '../where/columns.js';
import { translate } from '../where/translate.js';
import type { Filter } from '../wire.js';

export type { Column, Columns, ColumnType } from '../where/columns.js';

/** SQLite's driver binds no boolean. */
const operandOf = (value: unknown): RawBuilder<unknown> =>
  typeof value === 'boolean' ? sql.lit(value) : sql.val(value);

/**
 * The filter as an expression for Kysely.
 *
 * @example
 * db.selectFrom('documents').selectAll().where(whereOf(filter, { id: 'id', parent: 'folder_id' }));
 */
export function whereOf(filter: Filter, columns: Columns<string | Column<string>>): Expression<SqlBool> {
  return translate<string | Column<string>, string, RawBuilder<SqlBool>>(filter, columns, {
    describe: described,
    constant: (value) => sql.lit(value),
    join: (operator, parts) => sql`(${sql.join(parts, sql.raw(` ${operator} `))})`,
    nullness: (column, operator) => sql`${sql.ref(column)} ${sql.raw(operator)}`,
    among: (column, operator, values) =>
      sql`${sql.ref(column)} ${sql.raw(operator)} (${sql.join(values.map(operandOf))})`,
    ordered: (column, order, value) => sql`${sql.ref(column)} ${sql.raw(order)} ${value}`,
  });
}
