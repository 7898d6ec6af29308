import { type Column, type Columns, described, refusal } from '../where/columns.js';
import { translate } from '../where/translate.js';
import type { Filter } from '../wire.js';

export type { Column, Columns, ColumnType } from '../where/columns.js';

export interface SqlOptions {
  dialect: 'postgres' | 'sqlite';
  /** How many parameters come before these. PostgreSQL numbers them. */
  offset?: number;
}

export interface Where {
  /** It can stand beside any `and` or `or`, and holds no value. */
  text: string;
  values: unknown[];
}

/**
 * The filter as SQL, with bound parameters.
 *
 * @example
 * const { text, values } = whereOf(filter, { id: 'id', parent: 'folder_id' }, { dialect: 'postgres' });
 * await pool.query(`select * from documents where ${text} order by title limit 25`, values);
 */
export function whereOf(
  filter: Filter,
  columns: Columns<string | Column<string>>,
  { dialect, offset = 0 }: SqlOptions,
): Where {
  if (!['postgres', 'sqlite'].includes(dialect)) throw refusal('dialect: must be "postgres" or "sqlite"');
  const isSqlite = dialect === 'sqlite';
  const values: unknown[] = [];
  const bound = (value: unknown): string => {
    const count = values.push(isSqlite && typeof value === 'boolean' ? Number(value) : value);
    return isSqlite ? '?' : `$${offset + count}`;
  };
  // SQLite reads a name in double quotes as a text if it is no column, and a misspelt one would then pass `not in`.
  const quote = isSqlite ? '`' : '"';
  const nameOf = (column: string): string =>
    column
      .split('.')
      .map((part) => quote + part.replaceAll(quote, quote + quote) + quote)
      .join('.');
  const text = translate<string | Column<string>, string, string>(filter, columns, {
    describe: described,
    constant: (value) => String(value),
    join: (operator, parts) => `(${parts.join(` ${operator} `)})`,
    nullness: (column, operator) => `${nameOf(column)} ${operator}`,
    among: (column, operator, some) =>
      isSqlite
        ? `${nameOf(column)} ${operator} (${some.map(bound).join(', ')})`
        : `${nameOf(column)} ${operator === 'in' ? '= any' : '<> all'}(${bound(some)})`,
    ordered(column, order, value) {
      if (!(value instanceof Date)) return `${nameOf(column)} ${order} ${bound(value)}`;
      // SQLite has no type for times, and their texts come in several spellings.
      const asTime = (operand: string): string => (isSqlite ? `julianday(${operand})` : operand);
      return `${asTime(nameOf(column))} ${order} ${asTime(bound(value.toISOString()))}`;
    },
  });
  return { text, values };
}
