import { sql } from 'kysely';
import type { Affected } from '#core';
import type { DeadLetter, FeedRecord } from '#engine';
import type { Statement } from './dialects/dialect.js';
import type { Database } from './dialects/tables.js';

type Encoded = string | null;

interface EncodedRecord extends Omit<FeedRecord, 'key' | 'value' | 'headers'> {
  key: Encoded;
  value: Encoded;
  headers: [string, Encoded][];
}

const encode = (bytes: Buffer | null): Encoded => bytes?.toString('base64') ?? null;
const decode = (text: Encoded): Buffer | null => (text === null ? null : Buffer.from(text, 'base64'));

export function putDeadLetter(letter: DeadLetter): Statement {
  const { topic, partition, offset, timestamp, key, value, headers } = letter.record;
  const record: EncodedRecord = {
    ...{ topic, partition, offset, timestamp, key: encode(key), value: encode(value) },
    headers: Object.entries(headers).map(([name, bytes]) => [name, encode(bytes)]),
  };
  // A reason may quote the record, and PostgreSQL's text cannot hold a NUL.
  const reason = letter.reason.replaceAll('\0', '\\0');
  return sql`
    insert into dead_letters (id, refused_at, reason, record, holds)
    values (${letter.id}, ${letter.refusedAt}, ${reason}, ${JSON.stringify(record)}, ${JSON.stringify(letter.holds)})
    on conflict (id) do update set reason = excluded.reason`;
}

export async function selectDeadLetters(
  database: Database,
  which: { id: string } | { after: string; limit: number },
): Promise<DeadLetter[]> {
  const all = database.selectFrom('dead_letters').selectAll().orderBy('id');
  const query =
    'id' in which ? all.where('id', '=', which.id) : all.where('id', '>', which.after).limit(which.limit);
  return (await query.execute()).map(({ id, refused_at: refusedAt, reason, record, holds }) => {
    const { key, value, headers, ...position } = JSON.parse(record) as EncodedRecord;
    const decoded = Object.fromEntries(headers.map(([name, text]) => [name, decode(text)]));
    return {
      id,
      refusedAt,
      reason,
      record: { ...position, key: decode(key), value: decode(value), headers: decoded },
      holds: JSON.parse(holds ?? '[]') as Affected,
    };
  });
}
