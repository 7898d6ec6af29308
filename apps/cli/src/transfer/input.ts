import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { messageOf } from '#api/errors';

/** The bytes of a file, or of standard input if its name is "-". */
export async function* chunksOf(file: string): AsyncGenerator<Buffer> {
  try {
    yield* (file === '-' ? process.stdin : createReadStream(file)) as AsyncIterable<Buffer>;
  } catch (cause) {
    throw new Error(`cannot read ${file}: ${messageOf(cause)}`, { cause });
  }
}

export async function textOf(file: string): Promise<string> {
  const bytes = await buffer(chunksOf(file));
  try {
    // It drops a byte-order mark. Replacing bad bytes would turn different ids into the same one.
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch (cause) {
    throw new Error(`${file} is not valid UTF-8; save it as UTF-8`, { cause });
  }
}
