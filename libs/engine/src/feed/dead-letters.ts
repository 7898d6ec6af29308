import { type JsonObject, quote, type Receipt, SaysoError, stampOf } from '#api';
import { authorOf, type Sender } from '#core';
import type { DeadLetter } from '../ports/sessions.js';
import type { Log } from '../ports/telemetry.js';
import { Changes } from '../store/changes.js';
import { Store } from '../store/store.js';
import type { Transaction } from '../store/transaction.js';
import { receiptOf } from '../write/receipt.js';
import { Writer } from '../write/writer.js';
import { RecordReader } from './record-reader.js';

export class DeadLetters {
  constructor(
    private readonly store: Store,
    private readonly changes: Changes,
    private readonly reader: RecordReader,
    private readonly writer: Writer,
    private readonly log: Log,
  ) {}

  /** Oldest first. A cursor means that there are more. */
  async list(limit: number, cursor = ''): Promise<{ letters: DeadLetter[]; cursor?: string }> {
    const found = await this.store.deadLetters({ after: cursor, limit: limit + 1 });
    const letters = found.slice(0, limit);
    return { letters, cursor: found.length > limit ? letters.at(-1)?.id : undefined };
  }

  /** Reads the record again, as of when it came, so that it cannot undo a revocation made since. */
  async retry(by: Sender, id: string): Promise<Receipt> {
    const { result: letter } = await this.changes.commit((transaction) => openLetter(transaction, id));
    const reading = await this.reader.read(letter.record, stampOf(letter.refusedAt));
    if ('refusal' in reading)
      throw new SaysoError('invalid_event', `it is still refused: ${reading.refusal}`);

    const { events, recorded } = reading;
    const author = { ...authorOf(by), topic: letter.record.topic };
    const { result: results, revision } = await this.writer.commit(author, events, async (write) => {
      write.transaction.record('letter.retried', describe(letter), author);
      write.transaction.closeDeadLetter(await openLetter(write.transaction, id));
      await write.prepare(events, recorded);
      for (const event of events) await write.apply(event, { via: 'retry', recorded });
      return write.results;
    });
    this.log.info({ id, by: by.id }, 'applied a dead letter');
    return receiptOf(revision, results);
  }

  async drop(by: Sender, id: string): Promise<number> {
    const { revision } = await this.changes.commit(async (transaction) => {
      const letter = await openLetter(transaction, id);
      transaction.closeDeadLetter(letter);
      transaction.record('letter.dropped', describe(letter), authorOf(by));
    });
    this.log.warn({ id, by: by.id }, 'dropped a dead letter');
    return revision;
  }
}

function describe({ id, reason, record: { topic, partition, offset } }: DeadLetter): JsonObject {
  return { id, topic, partition, offset, refusal: reason };
}

async function openLetter(transaction: Transaction, id: string): Promise<DeadLetter> {
  const letter = await transaction.deadLetter(id);
  if (!letter) throw new SaysoError('not_found', `no open dead letter has the id ${quote(id)}`);
  return letter;
}
