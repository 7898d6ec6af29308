import { createCipheriv, createHmac } from 'node:crypto';
import { canonicalJson, SaysoError } from '#api';

const IV_BYTES = 16;
/** An id is padded to a multiple of this, so that a cursor does not give its length away. */
const PADDED_TO = 64;

/**
 * A cursor is the last id that was looked at, so it works on any node, never expires, and neither skips nor repeats
 * an item that stays in the list. The caller may not be allowed to see that id, so it is encrypted, with its MAC as
 * the IV. The keys tie it to one question: with another, it would skip part of the answer.
 */
export class Cursors {
  private readonly keys: Buffer;

  constructor(
    secret: Buffer,
    private readonly field: string,
    question: unknown,
  ) {
    this.keys = createHmac('sha512', secret).update(canonicalJson(question)).digest();
  }

  write(after: string | undefined): string | undefined {
    if (after === undefined) return undefined;
    const padded = Buffer.alloc(Math.ceil(Buffer.byteLength(after) / PADDED_TO) * PADDED_TO);
    padded.write(after);
    const iv = createHmac('sha256', this.keys.subarray(32)).update(padded).digest().subarray(0, IV_BYTES);
    return Buffer.concat([iv, this.crypt(iv, padded)]).toString('base64url');
  }

  read(cursor: string | null | undefined): string | undefined {
    if (!cursor) return undefined;
    const bytes = Buffer.from(cursor, 'base64url');
    if (bytes.length >= IV_BYTES) {
      const [after] = this.crypt(bytes.subarray(0, IV_BYTES), bytes.subarray(IV_BYTES))
        .toString()
        .split('\0', 1);
      if (this.write(after) === cursor) return after;
    }
    throw new SaysoError(
      'invalid_request',
      `${this.field}: is not from an earlier page of this same question`,
    );
  }

  /** In counter mode, encrypting and decrypting are the same. */
  private crypt(iv: Buffer, bytes: Buffer): Buffer {
    return createCipheriv('aes-256-ctr', this.keys.subarray(0, 32), iv).update(bytes);
  }
}
