import { createHash } from 'node:crypto';
import { SaysoError } from '#api';
import type { AuditPlace } from '../ports/audit-stream.js';
import type { Moment, Position } from '../ports/past.js';

/** The next entry of history, and the time of the last commit that was read. */
export type ChangePlace = Position & Moment;

export interface StreamPlace {
  readonly changes: ChangePlace;
  readonly decisions: AuditPlace;
}

const CURSOR = /^([0-9a-f]{8})((?:\.\d{1,16}){5})\.([0-9a-f]{32})?$/;

/** A cursor names its store, since a place in another would skip whatever lies before it in this one. */
export class StreamCursors {
  private readonly store: string;

  constructor(secret: Buffer) {
    this.store = createHash('sha256').update(secret).digest('hex').slice(0, 8);
  }

  write({ changes: { revision, entry, time }, decisions: { pruning, position, id } }: StreamPlace): string {
    return [this.store, revision, entry, time, pruning, position, id].join('.');
  }

  read(cursor: string): StreamPlace {
    const [, store, digits = '', id = ''] = CURSOR.exec(cursor) ?? [];
    const [, revision = 0, entry = 0, time = 0, pruning = 0, position = 0] = digits.split('.').map(Number);
    if (store === undefined || entry >= 2 ** 31)
      throw new SaysoError('invalid_request', 'cursor: must be one that the audit stream gave');
    if (store !== this.store) throw new SaysoError('invalid_request', 'cursor: is from another store');
    return { changes: { revision, entry, time }, decisions: { pruning, position, id } };
  }
}
