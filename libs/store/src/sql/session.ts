import { sql } from 'kysely';
import {
  BLOCKED,
  type Fact,
  type FactInContext,
  type FactIndex,
  type FactKind,
  type FactSource,
  type FeedState,
  type Slot,
} from '#core';
import type { Commit, DeadLetter, Head, Lineage, Past, ReadSession, Stretch, WriteSession } from '#engine';
import { putDeadLetter, selectDeadLetters } from './dead-letters.js';
import { type Dialect, givenKeys } from './dialects/dialect.js';
import type { Database } from './dialects/tables.js';
import { factsOfKinds } from './export.js';
import { SqlIndex } from './fact-index.js';
import { FactTable } from './facts.js';
import { SqlLineage } from './lineage.js';
import { keysAround, knownAmong } from './names.js';
import { SqlPast } from './past/read.js';
import { appendHistory, keepReplaced } from './past/write.js';
import { loadRecords } from './records.js';
import { markSources, putResources } from './resources.js';
import { stretchOf } from './sources.js';

/** A write that loads more rows than this at once is given time for them. */
const FEW_ROWS = 5000;

/** One transaction of the database. In one that is read-only, `save` fails. */
export class SqlSession implements WriteSession {
  readonly facts: FactSource;
  readonly lineage: Lineage;
  readonly index: FactIndex;
  readonly past: Past;
  readonly load: ReadSession['load'];
  private readonly table: FactTable;
  private rowsHeld = 0;

  private constructor(
    private readonly dialect: Dialect,
    readonly database: Database,
    readonly head: Head,
    private readonly holdsLock: boolean,
  ) {
    const table = (this.table = new FactTable(dialect, database));
    this.lineage = new SqlLineage(dialect, database);
    this.index = new SqlIndex(dialect, database);
    this.past = new SqlPast(dialect, database);
    this.load = (keys, onlyOn) => loadRecords(dialect, database, keys, onlyOn);
    this.facts = {
      inSlots: (slots) => this.holding(table.inSlots(slots), slots.length),
      related: (relation, keys, since) => this.holding(table.related(relation, keys, since)),
      lineage: (resources) => this.holding(table.lineage(resources)),
      known: (keys) => knownAmong(dialect, database, keys),
      around: (keys) => keysAround(dialect, database, keys),
    };
  }

  static async begin(dialect: Dialect, database: Database, holdsLock = false): Promise<SqlSession> {
    const { feed, ...head } = await database
      .selectFrom('head')
      .select(['revision', 'token', 'era', 'feed'])
      .where('id', '=', 1)
      .executeTakeFirstOrThrow();
    return new SqlSession(dialect, database, { ...head, feed: JSON.parse(feed) as FeedState }, holdsLock);
  }

  stretchOf(source: string, after: Slot | undefined): Promise<Stretch> {
    return stretchOf(this.database, source, after);
  }

  factsOfKinds(kinds: readonly FactKind[], byEra: boolean): AsyncIterable<FactInContext> {
    return factsOfKinds(this.database, kinds, byEra);
  }

  async seenAmong(identities: readonly string[]): Promise<string[]> {
    const { dialect } = this;
    const { rows } = await sql<{ identity: string }>`
      select found.identity from ${givenKeys(dialect, identities)} ${dialect.lookUp('seen_events', sql`found.identity = given.key`)}
    `.execute(this.database);
    return rows.map(({ identity }) => identity);
  }

  async deadLetter(id: string): Promise<DeadLetter | undefined> {
    return (await selectDeadLetters(this.database, { id }))[0];
  }

  async hasBlockedGroup(): Promise<boolean> {
    const { rows } = await sql`
      select 1 from facts where owner > 'group:' and owner < 'group;' and kind = 'block' and value = ${BLOCKED} limit 1
    `.execute(this.database);
    return rows.length > 0;
  }

  async save({ at, facts, placings, identities, deadLetters, change }: Commit): Promise<void> {
    const { dialect, database, head: before } = this;
    if (identities.length > 0) {
      const given = dialect.given(
        { identity: 'text', seen_at: 'bigint' },
        identities.map((identity) => [identity, at]),
      );
      await sql`insert into seen_events (identity, seen_at) select * from ${given}`.execute(database);
    }
    for (const { id, letter } of deadLetters) {
      if (letter) await putDeadLetter(database, letter);
      else await database.deleteFrom('dead_letters').where('id', '=', id).execute();
    }
    if (!change) return;

    const { revision, token, era, feed } = change.head;
    await keepReplaced(dialect, database, facts, revision);
    await this.table.put(facts, revision);
    await putResources(dialect, database, placings, revision);
    await markSources(
      dialect,
      database,
      facts.map(({ fact }) => fact),
    );
    await appendHistory(dialect, database, change, at);
    const follows = revision === before.revision + 1 ? null : before.revision;
    const logged = {
      previous: before.token,
      committed_at: at,
      touched: JSON.stringify(change.touched),
      events: change.events,
    };
    await database
      .insertInto('changes')
      .values({ revision, token, follows, ...logged })
      .execute();
    await database
      .updateTable('head')
      .set({ revision, token, era, feed: JSON.stringify(feed) })
      .where('id', '=', 1)
      .execute();
  }

  private async holding(loading: Promise<Fact[]>, asked = 0): Promise<Fact[]> {
    const facts = await loading;
    const rows = facts.length + asked;
    this.rowsHeld += rows;
    if (this.holdsLock && rows > FEW_ROWS) await this.dialect.allowTimeFor(this.database, this.rowsHeld);
    return facts;
  }
}
