import { stat } from 'node:fs/promises';
import { text } from 'node:stream/consumers';
import { messageOf, type Place } from '#api';
import { YamlFile } from '#core';
import { chunksOf } from '../transfer/input.js';
import { asUtf8 } from '../transfer/json-lines.js';

const MAX_LINE_MIB = 64;

/** Files are read more than once, and a pipe would seem empty the second time. */
export async function* bytesOf(file: string): AsyncGenerator<Buffer> {
  const status = await stat(file).catch(() => undefined);
  if (file === '-' || status?.isFile() === false) throw new Error('must be a regular file');
  // This is what a failed export leaves.
  if (status?.size === 0) throw new Error('is empty');
  yield* chunksOf(file);
}

/** The text of a file, in pieces, with every line end as "\n". */
export async function* piecesOf(file: string): AsyncGenerator<string> {
  const decoder = new TextDecoder('utf-8', { fatal: true });
  const decode = (bytes?: Uint8Array): string => {
    try {
      return decoder.decode(bytes, { stream: bytes !== undefined });
    } catch (cause) {
      throw new Error('is not valid UTF-8; save it as UTF-8', { cause });
    }
  };
  let endedInReturn = false;
  for await (const bytes of asUtf8(bytesOf(file))) {
    const piece = decode(bytes);
    yield piece.slice(endedInReturn && piece.startsWith('\n') ? 1 : 0).replace(/\r\n?/g, '\n');
    endedInReturn = piece.endsWith('\r');
  }
  yield decode();
}

export const wholeOf = (file: string): Promise<string> => text(piecesOf(file));

export async function* linesIn(file: string): AsyncGenerator<[number: number, text: string]> {
  let [number, unfinished] = [1, ''];
  for await (const piece of piecesOf(file)) {
    const [first = '', ...others] = piece.split('\n');
    unfinished += first;
    if (unfinished.length > MAX_LINE_MIB * 2 ** 20)
      throw new Error(`line ${number}: is over ${MAX_LINE_MIB} MiB`);
    for (const next of others) {
      yield [number++, unfinished];
      unfinished = next;
    }
  }
  yield [number, unfinished];
}

/** Some of the lines of a YAML file. Places and errors have the lines of the whole. */
export class Excerpt {
  readonly #yaml: YamlFile;

  constructor(
    lines: readonly string[],
    private readonly inWhole: (line: number) => number = (line) => line,
  ) {
    this.#yaml = this.#renumbering(() => new YamlFile(lines.join('\n'), 'invalid_request'));
  }

  get value(): unknown {
    return this.#yaml.value;
  }

  lineOf(place: Place): number {
    return this.inWhole(this.#yaml.lineOf(place));
  }

  /** An error of `work` that knows its place is given that place's line. */
  naming<Result>(work: () => Result): Result {
    return this.#renumbering(() => this.#yaml.naming([], work));
  }

  #renumbering<Result>(work: () => Result): Result {
    try {
      return work();
    } catch (cause) {
      const renumber = (line: string): string => String(this.inWhole(Number(line)));
      throw new Error(messageOf(cause).replace(/(?<=^line |at line )\d+/, renumber), { cause });
    }
  }
}

/** A fault in one of several files, which names its file. */
export class FileError extends Error {
  /** One that is already of a file keeps it. */
  static of(file: string, cause: unknown): FileError {
    return cause instanceof FileError ? cause : new FileError(`${file}: ${messageOf(cause)}`, { cause });
  }
}

export function inFile<Result>(file: string, work: () => Promise<Result>): Promise<Result> {
  return work().catch((cause: unknown) => {
    throw FileError.of(file, cause);
  });
}
