import { RefusedError } from '../errors.js';
import type { RowTest } from '../wire.js';

export type ColumnType = 'string' | 'integer' | 'number' | 'boolean' | 'timestamp';

export type Value = string | number | boolean | Date;

export interface Column<Name> {
  column: Name;
  /** Of a property, as a check would send it. By default `string`. A filter that takes it for another is an error. */
  type?: ColumnType;
  /** If false, no test of null is written. By default true. */
  nullable?: boolean;
  /** Turns one of Sayso's values into the column's, such as `doc_7` into 7. Undefined says that no row has it. */
  encode?(value: Value): unknown;
}

/** Where a table has each thing that a check of a row would send. */
export interface Columns<Spelling> {
  id: Spelling;
  parent: Spelling;
  /** By the name that conditions read. A null is a property that the row lacks. */
  properties?: Readonly<Record<string, Spelling>>;
}

export const refusal = (message: string): RefusedError => new RefusedError('invalid_option', message);

/** A column that is given by its name alone. */
export function described<Name>(given: Name | Column<Name>): Column<Name> {
  return typeof given === 'object' && given !== null && 'column' in given ? given : { column: given };
}

export function spellingOf<Spelling>(
  { id, parent, properties = {} }: Columns<Spelling>,
  field: string,
): Spelling {
  const name = field.replace(/^properties\./, '');
  const given = name !== field ? Object.hasOwn(properties, name) && properties[name] : { id, parent }[field];
  if (given) return given;
  throw refusal(`${field}: the filter reads it, so name its column`);
}

/** A database would convert a value of another type, where a condition finds it unequal. */
export function refuseIfMistyped(
  { field, type }: RowTest,
  { type: declared = 'string' }: Column<unknown>,
): void {
  const isProperty = field !== 'id' && field !== 'parent';
  const held = !isProperty ? 'string' : declared === 'integer' ? 'number' : declared;
  if (type === undefined || type === held) return;
  throw refusal(
    `${field}: the policy compares it with a ${type}, and its column's type is given as ${declared}`,
  );
}
