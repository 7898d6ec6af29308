import { hash } from 'node:crypto';
import { canonicalJson, SaysoError } from '#core';

const ID = /^\P{Cc}+$/u;

/**
 * A cursor is the last id that was looked at, so it works on any node, never expires, and neither skips nor repeats
 * an item that stays in the list. Its mark ties it to one question: with another, it would skip part of the answer.
 */
export class Cursors {
  private readonly mark: string;

  constructor(
    private readonly field: string,
    question: unknown,
    private readonly form = ID,
  ) {
    this.mark = `${hash('sha256', canonicalJson(question), 'base64url').slice(0, 12)}.`;
  }

  write(after: string | undefined): string | undefined {
    return after === undefined ? undefined : this.mark + Buffer.from(after).toString('base64url');
  }

  read(cursor: string | null | undefined): string | undefined {
    if (!cursor) return undefined;
    const after = Buffer.from(cursor.slice(this.mark.length), 'base64url').toString();
    if (this.write(after) === cursor && this.form.test(after)) return after;
    throw new SaysoError(
      'invalid_request',
      `${this.field}: is not from an earlier page of this same question`,
    );
  }
}
