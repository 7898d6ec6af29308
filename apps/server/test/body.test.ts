import { randomBytes } from 'node:crypto';
import { Readable } from 'node:stream';
import { expect, it } from '@jest/globals';
import { Allowance } from '../src/transport/common/allowance.js';
import { readBody } from '../src/transport/http/body.js';

const CHUNKS = [1, 70_000, 3, 65_536, 200_000, 1].map((size) => randomBytes(size));
const WHOLE = Buffer.concat(CHUNKS);

function read(headers: object, limit: number) {
  const allowance = new Allowance('key');
  const request = Object.assign(Readable.from(CHUNKS), { headers });
  return readBody(request as never, limit, allowance).finally(() => allowance.release());
}

it.each([[{}], [{ 'content-length': String(WHOLE.length) }]])(
  'gives just the bytes that came, up to the limit, with the headers %j',
  async (headers) => {
    for (const limit of [WHOLE.length, 4 * WHOLE.length])
      expect((await read(headers, limit)).equals(WHOLE)).toBe(true);
    await expect(read(headers, WHOLE.length - 1)).rejects.toMatchObject({ code: 'too_large' });
  },
);
