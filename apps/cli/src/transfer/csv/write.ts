import { stringify } from 'csv-stringify/sync';
import type { JsonObject } from '#client/http';
import { printable } from '../../output.js';
import { asCell } from './cells.js';
import { ENVELOPE, PARTS, STRUCTURED } from './columns.js';

const ROWS_PER_CHUNK = 500;

/** Without the byte-order mark, Excel reads UTF-8 as its own code page. */
export const BYTE_ORDER_MARK = '\ufeff';

/** Fields that have no column go into `data`, so the sheet holds all that the events do. */
export async function* csvOf(
  events: AsyncIterable<JsonObject>,
  columns: readonly string[],
): AsyncGenerator<string> {
  yield BYTE_ORDER_MARK + textOf([columns]);
  let rows: string[][] = [];
  for await (const event of events) {
    if (rows.push(rowOf(event, columns)) < ROWS_PER_CHUNK) continue;
    yield textOf(rows);
    rows = [];
  }
  yield textOf(rows);
}

function rowOf({ type, data, ...envelope }: JsonObject, columns: readonly string[]): string[] {
  const cells: JsonObject = { ...envelope, event: type };
  const rest: [string, unknown][] = [];
  for (const [field, value] of Object.entries(data as JsonObject)) {
    const own = cellsOf(field, value);
    // A blank cell is an absent field.
    const fits = own.every(
      ([column, text]) =>
        columns.includes(column) &&
        !ENVELOPE.includes(column) &&
        typeof text === 'string' &&
        text.trim() !== '',
    );
    if (fits) Object.assign(cells, Object.fromEntries(own));
    else rest.push([field, value]);
  }
  if (rest.length > 0) cells.data = printable(JSON.stringify(Object.fromEntries(rest)));
  return columns.map((column) => asCell((cells[column] as string | undefined) ?? ''));
}

function cellsOf(field: string, value: unknown): [column: string, text: unknown][] {
  const parts = [...PARTS].filter(([, [whole]]) => whole === field);
  if (parts.length === 0) return [[field, value]];
  return parts.flatMap(([column, [, part]]) => {
    const held = (value as JsonObject)[part];
    if (held === undefined) return [];
    return [[column, STRUCTURED.includes(column) ? printable(JSON.stringify(held)) : held]];
  });
}

export function textOf(rows: (readonly string[])[]): string {
  // Reading drops the spaces around a cell that is not quoted.
  return stringify(rows, { record_delimiter: 'windows', quoted_match: /^\s|\s$/ });
}
