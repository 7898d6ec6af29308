import { sql } from 'kysely';
import {
  type AuditPlace,
  type Decisions,
  type Delivery,
  orUnavailable,
  READ_FAILED,
  resumeAfter,
  type StreamStore,
} from '#engine';
import type { Dialect } from '../dialects/dialect.js';
import type { Database, Tables } from '../dialects/tables.js';
import { placeBatches, UNPLACED } from './batches.js';
import { entryOf } from './search.js';

const LEASE_FAILED = "the audit topic's progress could not be stored";

export class SqlStream implements StreamStore {
  constructor(private readonly dialect: Dialect) {}

  decisionsAfter(place: AuditPlace | undefined, limit: number): Promise<Decisions | undefined> {
    const reading = placeBatches(this.dialect).then((hasUnplaced) =>
      this.dialect.reading('scan', async (database) => {
        const start = resumeAfter(place, await database.selectFrom('audit_prunings').selectAll().execute());
        if (!start) return undefined;
        const { steps, more } = await this.stepsAfter(database, start, limit);
        return { start, steps, more: more || (hasUnplaced && steps.length > 0) };
      }),
    );
    return orUnavailable(READ_FAILED, reading);
  }

  async lease(
    topic: string,
    holder: string,
    forMs: number,
    { cursor, sentUntil, problem }: Delivery,
  ): Promise<Delivery & { holder: string }> {
    const now = this.dialect.now();
    const leasing = this.dialect.writingBeside(async (database) => {
      await sql`
        insert into audit_topics (topic, holder, held_until, cursor, sent_until, problem)
        values (${topic}, ${holder}, ${now} + ${forMs}, ${cursor}, ${sentUntil}, ${problem})
        on conflict (topic) do update set holder = excluded.holder, held_until = excluded.held_until
        where audit_topics.holder = excluded.holder or audit_topics.held_until <= ${now}`.execute(database);
      return database
        .selectFrom('audit_topics')
        .select(['holder', 'cursor', 'sent_until as sentUntil', 'problem'])
        .where('topic', '=', topic)
        .executeTakeFirstOrThrow();
    });
    return orUnavailable(LEASE_FAILED, leasing);
  }

  async saveDelivery(topic: string, holder: string, forMs: number, delivery: Delivery): Promise<boolean> {
    const { cursor, sentUntil, problem } = delivery;
    const saving = this.dialect.writingBeside((database) =>
      database
        .updateTable('audit_topics')
        .set({ cursor, problem, sent_until: sentUntil, held_until: sql`${this.dialect.now()} + ${forMs}` })
        .where('topic', '=', topic)
        .where('holder', '=', holder)
        .executeTakeFirstOrThrow(),
    );
    return (await orUnavailable(LEASE_FAILED, saving)).numUpdatedRows > 0;
  }

  private async stepsAfter(
    database: Database,
    start: AuditPlace,
    limit: number,
  ): Promise<Omit<Decisions, 'start'>> {
    const { dialect } = this;
    const next = await database
      .selectFrom('audit_batches')
      .selectAll()
      .where('position', '>=', Math.max(start.position, UNPLACED + 1))
      .orderBy('position')
      .limit(limit + 2)
      .execute();
    const unread = next.filter((batch) => batch.position > start.position || batch.last_id > start.id);
    let room = limit;
    const batches = unread.filter(({ size }) => (room -= size) + size > 0);
    const last = batches.at(-1);
    if (!last) return { steps: [], more: false };

    const given = dialect.given(
      { position: 'bigint', mark: 'bigint', first_id: 'text', last_id: 'text' },
      batches.map(({ position, mark, first_id: first, last_id: end }) => [
        ...[position, mark],
        // The digits are hexadecimal, so this sorts between the id and the next.
        ...[position === start.position && start.id >= first ? `${start.id}0` : first, end],
      ]),
    );
    const ids = sql`
      select id as value from audit where id >= given.first_id and id <= given.last_id and mark = given.mark
      order by id limit ${limit}`;
    const { rows } = await sql<Tables['audit'] & { position: number }>`
      select wanted.position, found.* from (
        select given.position, next.value as id from ${given} ${dialect.eachOf(ids)} order by 1, 2 limit ${limit}
      ) as wanted ${dialect.lookUp('audit', sql`found.id = wanted.id`)}
      order by wanted.position, wanted.id`.execute(database);
    const steps = rows.map(({ position, ...row }) => ({
      place: { ...start, position, id: row.id },
      entry: entryOf(row),
    }));
    const end = { ...start, position: last.position, id: last.last_id };
    const hasMoreBatches = batches.length < unread.length;
    return rows.length < limit
      ? { steps: [...steps, { place: end }], more: hasMoreBatches }
      : { steps, more: hasMoreBatches || rows.at(-1)?.id !== end.id };
  }
}
