import { Readable } from 'node:stream';
import { CsvError, type Info, parse, Parser } from 'csv-parse';
import { fieldOf as eventFieldOf } from './columns.js';

export interface Row {
  /** From 1, as a spreadsheet counts. */
  readonly number: number;
  readonly cells: readonly string[];
}

/** What a header is known by. */
export interface Vocabulary {
  readonly fieldOf: (header: string) => string | undefined;
  readonly example: string;
}

const OF_EVENTS: Vocabulary = { fieldOf: eventFieldOf, example: 'principal,role,resource' };

interface Header {
  /** The number of lines above it. */
  readonly above: number;
  /** In bytes. */
  readonly offset: number;
  readonly separator: string;
  readonly encoding: Parser['options']['encoding'];
}

const SEPARATORS = [',', ';', '\t', '|'];
const LINE_ENDS = ['\r\n', '\n', '\r'];
const ROWS_ABOVE_HEADER = 20;
const HEAD_LENGTH = 64 * 1024;
const MAX_ROW_MIB = 4;

/** Rows that are empty, or that a database's shell draws around a table or prints below it. */
const NO_DATA =
  // eslint-disable-next-line no-control-regex -- DOS ends a file with one.
  /^[\s+=:|\x1a-]*$|^\\\.$|^\(\d+ rows?(\(s\))?( affected)?\)$|^\d+ rows? (in set|selected)\b.*$|^(COPY|SELECT) \d+$|^Time: [\d.]+ ms/;

/** The header, and then every row below it that holds data. */
export async function* rowsOf(chunks: AsyncIterable<Buffer>, vocabulary = OF_EVENTS): AsyncGenerator<Row> {
  const rest = chunks[Symbol.asyncIterator]();
  let head = Buffer.alloc(0);
  for (let next; head.length < HEAD_LENGTH && !(next = await rest.next()).done;)
    head = Buffer.concat([head, next.value]);
  const { above, offset, separator, encoding } = await findHeader(head, vocabulary);

  const parser = parse({
    bom: true,
    encoding,
    delimiter: separator,
    record_delimiter: LINE_ENDS,
    trim: true,
    relax_column_count: true,
    max_record_size: MAX_ROW_MIB * 2 ** 20,
  });
  async function* fromHeader(): AsyncGenerator<Buffer> {
    yield head.subarray(offset);
    yield* { [Symbol.asyncIterator]: () => rest };
  }
  Readable.from(fromHeader())
    .on('error', (error) => parser.destroy(error))
    .pipe(parser);

  let number = above;
  try {
    for await (const cells of parser as AsyncIterable<string[]>) {
      number++;
      if (!NO_DATA.test(cells.join(' ').trim())) yield { number, cells };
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

/** It is the first line that names two columns. Above it may be a title, or Excel's `sep=;`. */
async function findHeader(head: Buffer, { fieldOf, example }: Vocabulary): Promise<Header> {
  const options = {
    bom: true,
    quote: false,
    record_delimiter: LINE_ENDS,
    relax_column_count: true,
    info: true,
  };
  const lines = new Parser({ ...options, to: ROWS_ABOVE_HEADER + 1 }).end(head);
  const passedOver: string[] = [];
  let offset = 0;
  for await (const { record, info } of lines as AsyncIterable<{ record: string[]; info: Info }>) {
    const line = record.join(',');
    const separator = SEPARATORS.find(
      (each) => line.split(each).filter((cell) => fieldOf(cell.replaceAll('"', ''))).length >= 2,
    );
    if (separator) {
      const isRow = (text: string): boolean =>
        text.split(separator).filter((cell) => cell.trim() !== '').length > 1;
      const above = passedOver.length;
      if (passedOver.filter(isRow).length <= 1)
        return { above, offset, separator, encoding: lines.options.encoding };
      throw new Error(
        `the header is in row ${above + 1}, and the rows above it look like another table; remove them`,
      );
    }
    passedOver.push(line);
    offset = info.bytes;
  }
  throw new Error(`no row near the top names the columns, such as: ${example}; is the file UTF-8?`);
}
