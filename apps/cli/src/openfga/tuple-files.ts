/** Reads lists of tuples a part at a time, whatever their size. */
import { extname } from 'node:path';
import { messageOf, quote } from '#api';
import { csvItems } from './tuple-sheet.js';
import { Excerpt, FileError, linesIn, piecesOf } from './text.js';

/** What stands where a tuple should. */
export interface Item {
  readonly file: string;
  /** Of its line or, with `headers`, its row. */
  readonly number: number;
  readonly headers?: ReadonlyMap<string, string>;
  readonly value: unknown;
}

type Items = AsyncIterable<Omit<Item, 'file'>>;

const PART_LINES = 1000;
const MAX_TUPLE_LENGTH = 2 ** 20;
/** An alias needs its anchor, so YAML that may have either cannot be read in parts. */
export const ANCHOR_OR_ALIAS = /(?:^|[\s[{,])[&*][^\s&*]/;

const READERS = new Map<string, (file: string) => Items>([
  ...['.yaml', '.yml'].map((ending) => [ending, (file: string) => yamlItems(linesIn(file))] as const),
  ...['.json', '.jsonl', '.ndjson'].map((ending) => [ending, jsonItems] as const),
  ...['.csv', '.tsv'].map((ending) => [ending, csvItems] as const),
]);

export function itemsIn(file: string): AsyncIterable<Item> {
  const read = READERS.get(extname(file).toLowerCase());
  if (read) return ofFile(file, read(file));
  throw new FileError(`${file}: the name of a tuple file ends in .yaml, .json, .jsonl or .csv`);
}

export async function* ofFile(file: string, items: Items): AsyncGenerator<Item> {
  try {
    for await (const item of items) yield { file, ...item };
  } catch (cause) {
    throw FileError.of(file, cause);
  }
}

/** A list is cut before one of its own dashes, which are those that line up with the first. */
export async function* yamlItems(lines: AsyncIterable<[number, string]>): Items {
  let part: string[] = [];
  let start = 0;
  let dash: string | undefined;
  let isDivisible = true;
  for await (const [number, line] of lines) {
    if (!/^\s*(#|$)|^---\s*$/.test(line)) dash ??= /^ *-/.exec(line)?.[0] ?? '';
    if (isDivisible && dash && part.length >= PART_LINES && `${line} `.startsWith(`${dash} `)) {
      yield* itemsOfPart(part, start);
      part = [];
    }
    isDivisible &&= !ANCHOR_OR_ALIAS.test(line);
    if (part.push(line) === 1) start = number;
  }
  yield* itemsOfPart(part, start);
}

function itemsOfPart(lines: readonly string[], start: number): Omit<Item, 'file'>[] {
  const part = new Excerpt(lines, (line) => line + start - 1);
  const list = part.value ?? [];
  if (!Array.isArray(list)) throw new Error(`line ${part.lineOf([])}: must be a list of tuples`);
  return list.map((value: unknown, index) => ({ number: part.lineOf([index]), value }));
}

/** The objects of one array, or of JSON Lines. This only finds where each one ends. */
async function* jsonItems(file: string): Items {
  let [line, number, depth, earlier] = [1, 1, 0, ''];
  let [inString, isEscaped, inArray] = [false, false, false];
  for await (const piece of piecesOf(file)) {
    let start = 0;
    for (let index = 0; index < piece.length; index++) {
      const character = piece.charAt(index);
      if (character === '\n') line++;
      if (inString) {
        inString = character !== '\n' && (isEscaped || character !== '"');
        isEscaped = !isEscaped && character === '\\';
      } else if (character === '{') {
        if (depth++ === 0) [start, number, earlier] = [index, line, ''];
      } else if (depth > 0) {
        inString = character === '"';
        if (character === '}' && --depth === 0)
          yield { number, value: parse(earlier + piece.slice(start, index + 1), number) };
      } else if (character === (inArray ? ']' : '[')) {
        inArray = !inArray;
      } else if (!/[\s,]/.test(character)) {
        throw new Error(`line ${line}: has ${quote(character)} where a tuple should start`);
      }
    }
    if (depth > 0) earlier += piece.slice(start);
    if (earlier.length > MAX_TUPLE_LENGTH) throw new Error(`line ${number}: starts a tuple of over 1 MiB`);
  }
  if (depth > 0) throw new Error(`line ${number}: starts a tuple that does not end`);
  if (inArray) throw new Error(`line ${line}: the list does not end; was the file cut short?`);
}

function parse(text: string, number: number): unknown {
  try {
    return JSON.parse(text);
  } catch (cause) {
    const fault = messageOf(cause).replace(/, (\.\.\.)?".*$/s, '');
    throw new Error(`line ${number}: starts a tuple that is not valid JSON (${fault})`, { cause });
  }
}
