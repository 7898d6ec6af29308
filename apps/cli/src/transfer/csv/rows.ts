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
const LINE_END = /\r\n?|\n/;
/** A quote, or anything but printable ASCII. */
const NOT_PLAIN = /[^\r\n !#-~]/;
const ROWS_ABOVE_HEADER = 20;
const HEAD_LENGTH = 64 * 1024;
const MAX_ROW_MIB = 4;

/** Rows that are empty, or that a database's shell draws around a table or prints below it. */
const NO_DATA =
  // eslint-disable-next-line no-control-regex -- DOS ends a file with one.
  /^[\s+=:|\x1a-]*$|^\\\.$|^\(\d+ rows?(\(s\))?( affected)?\)$|^\d+ rows? (in set|selected)\b.*$|^(COPY|SELECT) \d+$|^Time: [\d.]+ ms/;

const holdsData = (cells: readonly string[]): boolean => !NO_DATA.test(cells.join(' ').trim());

/** The header, and then every row below it that holds data. */
export async function* rowsOf(chunks: AsyncIterable<Buffer>, vocabulary = OF_EVENTS): AsyncGenerator<Row> {
  const rest = chunks[Symbol.asyncIterator]();
  let head = Buffer.alloc(0);
  for (let next; head.length < HEAD_LENGTH && !(next = await rest.next()).done;)
    head = Buffer.concat([head, next.value]);
  const { above, offset, separator, encoding } = await findHeader(head, vocabulary);

  // Most sheets need no parser, which takes several times as long. It takes over at the first line that may.
  let [number, unread] = [above, head.subarray(offset)];
  for (let end; separator !== '\t' && (end = unread.lastIndexOf('\n')) >= 0;) {
    const text = unread.toString('latin1', 0, end + 1);
    if (NOT_PLAIN.test(text)) break;
    for (const line of text.split(LINE_END).slice(0, -1)) {
      const cells = line.split(separator).map((cell) => cell.trim());
      number++;
      if (holdsData(cells)) yield { number, cells };
    }
    const next = await rest.next();
    unread = Buffer.concat([unread.subarray(end + 1), ...(next.done ? [] : [next.value])]);
  }

  const parsedFrom = number;
  const parser = parse({
    bom: true,
    encoding,
    delimiter: separator,
    record_delimiter: LINE_ENDS,
    trim: true,
    relax_column_count: true,
    max_record_size: MAX_ROW_MIB * 2 ** 20,
  });
  async function* remainder(): AsyncGenerator<Buffer> {
    yield unread;
    yield* { [Symbol.asyncIterator]: () => rest };
  }
  Readable.from(remainder())
    .on('error', (error) => parser.destroy(error))
    .pipe(parser);

  try {
    for await (const cells of parser as AsyncIterable<string[]>) {
      number++;
      if (holdsData(cells)) yield { number, cells };
    }
  } catch (cause) {
    if (!(cause instanceof CsvError)) throw cause;
    const place = `row ${parsedFrom + Number(cause.records) + 1}, column ${Number(cause.column) + 1}`;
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
