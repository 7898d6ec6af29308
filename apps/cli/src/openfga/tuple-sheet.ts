/** Tuples as CSV, with the columns that OpenFGA's CLI reads and writes. */
import { messageOf, quote } from '#api';
import { textIn } from '../transfer/csv/cells.js';
import { plainName } from '../transfer/csv/columns.js';
import { type Row, rowsOf } from '../transfer/csv/rows.js';
import { bytesOf } from './text.js';

const REQUIRED = ['user_type', 'user_id', 'relation', 'object_type', 'object_id'] as const;
const COLUMNS = [...REQUIRED, 'user_relation', 'condition_name', 'condition_context'] as const;

type Column = (typeof COLUMNS)[number];
type Cells = Partial<Record<Column, string>>;

const columnOf = (header: string): Column | undefined =>
  COLUMNS.find((each) => plainName(each) === plainName(header));

export async function* csvItems(
  file: string,
): AsyncGenerator<{ number: number; headers: ReadonlyMap<string, string>; value: unknown }> {
  const rows = rowsOf(bytesOf(file), { fieldOf: columnOf, example: REQUIRED.join(',') });
  const columns = columnsIn((await rows.next()).value as Row);
  const headers = new Map<string, string>();
  for await (const { number, cells } of rows) {
    // Sheets that were joined have the header again.
    if (cells.every((cell, index) => columnOf(cell) === columns[index] && (cell === '' || columns[index])))
      continue;
    let column: string | number | undefined;
    try {
      // A row that was cut short may have lost its condition.
      if (cells.length <= columns.findLastIndex(Boolean)) throw new Error('has fewer cells than the header');
      const values: Cells = {};
      for (const [index, cell] of cells.entries()) {
        const name = columns[index];
        column = name ?? index + 1;
        const text = textIn(cell, false);
        if (name) values[name] = text;
        else if (text !== undefined)
          throw new Error('has a value but no header; is a separator in a cell unquoted?');
      }
      column = REQUIRED.find((name) => values[name] === undefined);
      if (column) throw new Error('is empty');
      column = 'condition_context';
      yield { number, headers, value: tupleOf(values) };
    } catch (cause) {
      throw new Error(`row ${number}${column ? `, column ${column}` : ''}: ${messageOf(cause)}`, { cause });
    }
  }
}

/** A column that is passed over might be a misspelt condition, and the grant would have none. */
function columnsIn({ number, cells }: Row): (Column | undefined)[] {
  const columns = cells.map(columnOf);
  const stray = cells.find(
    (cell, index) => cell !== '' && (!columns[index] || columns.indexOf(columns[index]) < index),
  );
  if (stray !== undefined)
    throw new Error(
      `row ${number}, column ${quote(stray)}: is repeated, or not one of ${COLUMNS.join(', ')}`,
    );
  const missing = REQUIRED.find((name) => !columns.includes(name));
  if (missing) throw new Error(`row ${number}: has no column ${missing}`);
  return columns;
}

function tupleOf({ user_relation, condition_name: name, condition_context, ...cells }: Cells): unknown {
  const context: unknown = condition_context && JSON.parse(condition_context);
  if (!name && condition_context && condition_context !== '{}') throw new Error('needs a condition_name');
  return {
    user: `${cells.user_type}:${cells.user_id}${user_relation ? `#${user_relation}` : ''}`,
    relation: cells.relation,
    object: `${cells.object_type}:${cells.object_id}`,
    condition: name && { name, context },
  };
}
