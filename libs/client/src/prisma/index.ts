import { type Column, type Columns, described, refusal } from '../where/columns.js';
import { translate } from '../where/translate.js';
import type { Filter } from '../wire.js';

export type { Column, Columns, ColumnType } from '../where/columns.js';

/** Prisma refuses a test of null on a required field, and does not tell a program which those are. */
export type Field = Column<string> & { nullable: boolean };

export type Fields = Omit<Columns<Field>, 'id'> & { id: string | Column<string> };

const ORDERS = { '<': 'lt', '<=': 'lte', '>': 'gt', '>=': 'gte' };

/**
 * The filter as a `where` for Prisma. Put it in an `AND` beside your own.
 *
 * @example
 * const allowed = whereOf(filter, { id: 'id', parent: { column: 'folderId', nullable: true } });
 * await prisma.document.findMany({ where: { AND: [allowed, { archived: false }] } });
 */
export function whereOf(filter: Filter, fields: Fields): object {
  const id: Field = { ...described(fields.id), nullable: false };
  return translate<Field, string, object>(
    filter,
    { ...fields, id },
    {
      describe(field) {
        if (typeof field.nullable === 'boolean') return field;
        throw refusal(
          `${described(field).column}: give it as { column, nullable }, with whether the field is optional`,
        );
      },
      // Prisma passes over an empty `OR` that stands inside an `AND`.
      constant: (value) => (value ? {} : { [id.column]: { in: [] } }),
      join: (operator, parts) => ({ [operator.toUpperCase()]: parts }),
      nullness: (column, operator) => ({ [column]: operator === 'is null' ? null : { not: null } }),
      among(column, operator, values) {
        if (typeof values[0] !== 'boolean')
          return { [column]: { [operator === 'in' ? 'in' : 'notIn']: values } };
        // A boolean field takes no list.
        return operator === 'in'
          ? { OR: values.map((value) => ({ [column]: value })) }
          : { AND: values.map((value) => ({ [column]: { not: value } })) };
      },
      ordered: (column, order, value) => ({ [column]: { [ORDERS[order]]: value } }),
    },
  );
}
