import { messageOf } from '#api/errors';
import { isObject, type JsonObject } from '#client/http';
import type { Line } from './line.js';

const NEWLINE = 0x0a;
const ONE_A_LINE = 'each line must be one whole event';

// It drops a byte-order mark. Replacing bad bytes, as readline does, would turn different ids into the same one.
const utf8 = new TextDecoder('utf-8', { fatal: true });

/** The object on each line that is not blank. Holds no more than one line in memory. */
export async function* jsonLinesOf(chunks: AsyncIterable<Uint8Array>, maxLineMib = 4): AsyncGenerator<Line> {
  let number = 1;
  let unread = Buffer.alloc(0);
  for await (const chunk of endingInNewline(asUtf8(chunks))) {
    unread = Buffer.concat([unread, chunk]);
    for (let end = unread.indexOf(NEWLINE); end >= 0; end = unread.indexOf(NEWLINE)) {
      const text = decode(unread.subarray(0, end), number).trim();
      if (text !== '') yield { number, text, event: parse(text, number) };
      unread = unread.subarray(end + 1);
      number++;
    }
    if (unread.length > maxLineMib * 2 ** 20) {
      throw new Error(`line ${number}: is over ${maxLineMib} MiB; ${ONE_A_LINE}`);
    }
  }
}

/** PowerShell writes UTF-16, with a byte-order mark. No UTF-8 starts with either of the mark's bytes. */
export async function* asUtf8(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  let utf16: InstanceType<typeof TextDecoder> | false | undefined;
  for await (const chunk of chunks) {
    const [first = 0] = chunk;
    utf16 ??= first >= 0xfe && new TextDecoder(first === 0xff ? 'utf-16le' : 'utf-16be', { fatal: true });
    yield utf16 ? Buffer.from(utf16.decode(chunk, { stream: true })) : chunk;
  }
}

async function* endingInNewline(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  yield* chunks;
  yield Buffer.of(NEWLINE);
}

function decode(bytes: Buffer, number: number): string {
  try {
    return utf8.decode(bytes);
  } catch {
    throw new Error(`line ${number}: is not valid UTF-8; save the file as UTF-8`);
  }
}

function parse(text: string, number: number): JsonObject {
  if (text.startsWith('[')) {
    throw new Error(`line ${number}: starts an array; ${ONE_A_LINE}, as from jq -c '.[]'`);
  }
  if (/^[\w" ]+[,;\t|]/.test(text))
    throw new Error(`line ${number}: is not JSON; if this is CSV, pass --format csv`);
  let event: unknown;
  try {
    event = JSON.parse(text);
  } catch (cause) {
    // The parser quotes the text around the fault, which is a secret if the wrong file was named.
    const fault = messageOf(cause).replace(/, (\.\.\.)?".*$/s, '');
    throw new Error(`line ${number}: is not valid JSON (${fault}); ${ONE_A_LINE}`, { cause });
  }
  if (isObject(event)) return event;
  throw new Error(`line ${number}: is not a JSON object; ${ONE_A_LINE}`);
}
