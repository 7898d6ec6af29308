import { Readable } from 'node:stream';
import { CsvError, parse } from 'csv-parse';
import { fieldOf } from './columns.js';

export interface Row {
  /** From 1, as a spreadsheet counts. */
  readonly number: number;
  readonly cells: readonly string[];
}

const SEPARATORS = [',', ';', '\t', '|'];
const ROWS_ABOVE_HEADER = 20;
const HEAD_LENGTH = 64 * 1024;
const MAX_ROW_MIB = 4;

/** The header, and then every row below it that is not empty. */
export async function* rowsOf(chunks: AsyncIterable<Buffer>): AsyncGenerator<Row> {
  const texts = decoded(chunks);
  let head = '';
  for (let next; head.length < HEAD_LENGTH && !(next = await texts.next()).done;) head += next.value;
  const { above, offset, separator } = findHeader(head);

  const parser = parse({
    delimiter: separator,
    record_delimiter: ['\r\n', '\n', '\r'],
    trim: true,
    relax_column_count: true,
    max_record_size: MAX_ROW_MIB * 2 ** 20,
  });
  async function* fromHeader(): AsyncGenerator<string> {
    yield head.slice(offset);
    yield* texts;
  }
  Readable.from(fromHeader())
    .on('error', (error) => parser.destroy(error))
    .pipe(parser);

  let number = above;
  try {
    for await (const cells of parser as AsyncIterable<string[]>) {
      number++;
      if (cells.some((cell) => cell.trim() !== '')) yield { number, cells };
    }
  } catch (cause) {
    if (!(cause instanceof CsvError)) throw cause;
    const place = `row ${above + Number(cause.records) + 1}, column ${Number(cause.column) + 1}`;
    const fault = /NOT_CLOSED|MAX_RECORD/.test(cause.code)
      ? `a quote is not closed, or the row is over ${MAX_ROW_MIB} MiB`
      : 'a quote is out of place; quote the whole cell, and double the quotes within it';
    throw new Error(`${place}: ${fault}`, { cause });
  }
}

async function* decoded(chunks: AsyncIterable<Buffer>): AsyncGenerator<string, void> {
  // It drops a byte-order mark. Replacing bad bytes would turn different ids into the same one.
  const utf8 = new TextDecoder('utf-8', { fatal: true });
  const decode = (chunk?: Buffer): string => {
    try {
      return utf8.decode(chunk, { stream: chunk !== undefined });
    } catch (cause) {
      throw new Error('the file is not valid UTF-8; in Excel, save it as "CSV UTF-8"', { cause });
    }
  };
  for await (const chunk of chunks) yield decode(chunk);
  yield decode();
}

/** It is the first line that names two columns. Above it may be a title, or Excel's `sep=;`. */
function findHeader(head: string): { above: number; offset: number; separator: string } {
  const lines = head.split(/(?<=\n|\r(?!\n))/, ROWS_ABOVE_HEADER + 1);
  for (const [above, line] of lines.entries()) {
    const separator = SEPARATORS.find(
      (each) => line.split(each).filter((cell) => fieldOf(cell.replaceAll('"', ''))).length >= 2,
    );
    if (!separator) continue;
    const passedOver = lines.slice(0, above);
    const isRow = (text: string): boolean =>
      text.split(separator).filter((cell) => cell.trim() !== '').length > 1;
    if (passedOver.filter(isRow).length > 1) {
      throw new Error(
        `the header is in row ${above + 1}, and the rows above it look like another table; remove them`,
      );
    }
    return { above, offset: passedOver.join('').length, separator };
  }
  throw new Error('no row near the top names the columns, such as: principal,role,resource');
}
