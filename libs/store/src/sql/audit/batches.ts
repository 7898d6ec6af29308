/**
 * Entries commit in any order, so their ids cannot order a stream. Each append also writes a row for its batch, and
 * readers give positions to the batches that have committed, under a lock that no append takes.
 */
import { randomInt } from 'node:crypto';
import { type RawBuilder, sql } from 'kysely';
import { groupBy } from '#core';
import { type AuditEntry, timeOfAuditId } from '#engine';
import type { Dialect } from '../dialects/dialect.js';
import type { Database } from '../dialects/tables.js';

/** The position of a batch that has none yet. */
export const UNPLACED = 0;

/** A reader passes over other nodes' entries between a batch's first and last, so those must be close in time. */
const LONGEST_BATCH_MS = 1000;
const PLACED_AT_A_TIME = 1000;
const POSITIONS_PER_MS = 1000;

/** An entry keeps the mark of the append that first stored it, so one that is appended again is in one batch. */
export function newBatches(
  dialect: Dialect,
  entries: readonly AuditEntry[],
): { mark: number; insert: RawBuilder<unknown> } {
  const mark = randomInt(1, 2 ** 48);
  const ids = entries.map(({ id }) => id).sort();
  const [first = '', last = ''] = [ids[0], ids.at(-1)];
  // Agents wait for this statement, and one row is much cheaper to send as values.
  const rows =
    timeOfAuditId(last) - timeOfAuditId(first) <= LONGEST_BATCH_MS
      ? sql`values (${first}, ${last}, ${mark}, ${ids.length})`
      : sql`select * from ${severalBatches(dialect, ids, mark)}`;
  return { mark, insert: sql`insert into audit_batches (first_id, last_id, mark, size) ${rows}` };
}

function severalBatches(dialect: Dialect, ids: readonly string[], mark: number): RawBuilder<unknown> {
  const batches = groupBy(ids, (id) => String(Math.floor(timeOfAuditId(id) / LONGEST_BATCH_MS)));
  return dialect.given(
    { first_id: 'text', last_id: 'text', mark: 'bigint', size: 'bigint' },
    Array.from(batches.values(), (some) => [some[0] as string, some.at(-1) as string, mark, some.length]),
  );
}

/**
 * Takes the lock until the transaction ends, and gives the first of `count` new positions. They keep up with the
 * clock, so that a store that is restored gives none out twice.
 */
export async function reservePositions(dialect: Dialect, database: Database, count: number): Promise<number> {
  const byClock = sql`${dialect.now()} * ${sql.lit(POSITIONS_PER_MS)}`;
  const { next } = await database
    .updateTable('audit_positions')
    .set({ next: sql`(case when next > ${byClock} then next else ${byClock} end) + ${sql.lit(count)}` })
    .returning('next')
    .executeTakeFirstOrThrow();
  return next - count;
}

/** Gives positions to some of the batches that have none. True if there may be more. */
export async function placeBatches(dialect: Dialect): Promise<boolean> {
  const unplaced = (database: Database, limit: number): Promise<{ first_id: string; mark: number }[]> =>
    database
      .selectFrom('audit_batches')
      .select(['first_id', 'mark'])
      .where('position', '=', UNPLACED)
      .orderBy('first_id')
      .limit(limit)
      .execute();
  if ((await unplaced(dialect.reader, 1)).length === 0) return false;
  return dialect.writingBeside(async (database) => {
    const first = await reservePositions(dialect, database, PLACED_AT_A_TIME);
    const batches = await unplaced(database, PLACED_AT_A_TIME);
    const given = dialect.given(
      { first_id: 'text', mark: 'bigint', position: 'bigint' },
      batches.map(({ first_id: id, mark }, index) => [id, mark, first + index]),
    );
    // An upsert is the one way to update by key whose plan no statistics can change. Every row is there.
    await sql`
      insert into audit_batches (first_id, mark, position, last_id, size) select given.*, '', 0 from ${given} where true
      on conflict (first_id, mark) do update set position = excluded.position`.execute(database);
    return batches.length === PLACED_AT_A_TIME;
  });
}

/**
 * Follows the deletion of the entries up to `last`, under the lock. It notes the furthest place in the stream that lost
 * one. A batch that had no position was ahead of every reader, as `pruning` is.
 */
export async function pruneBatches(database: Database, last: string, pruning: number): Promise<void> {
  const touched = sql`first_id <= ${last}`;
  type Batch = { position: number; id: string };
  const whole = await sql<Batch>`
    delete from audit_batches where ${touched} and last_id <= ${last} returning position, last_id as id`.execute(
    database,
  );
  const partly = await sql<Batch>`select position from audit_batches where ${touched}`.execute(database);
  const furthest = [...whole.rows, ...partly.rows.map(({ position }) => ({ position, id: last }))]
    .map(({ position, id }) => ({ position: position === UNPLACED ? pruning : position, id }))
    .sort((left, right) => right.position - left.position)[0];
  if (!furthest) return;
  // Whoever has fallen behind one of these has fallen behind the new one, so there is seldom more than one row.
  await sql`delete from audit_prunings where (position, id) <= (${furthest.position}, ${furthest.id})`.execute(
    database,
  );
  await database
    .insertInto('audit_prunings')
    .values({ pruning, ...furthest })
    .execute();
}
