import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import {
  type Change,
  type CloudEvent,
  type Directory,
  type Event,
  type FactSource,
  type History,
  type Loaded,
  type LoadRecords,
  type News,
  type RecordKey,
  type Slot,
  type Version,
} from '#core';
import type { AuditEntry } from './audit/entry.js';
import { type AuditPage, type AuditQuery, searchAudit } from './audit/search.js';
import { appendAudit, pruneAudit } from './audit/write.js';
import { Ledger } from './budgets/ledger.js';
import { ChangeLog, type LoggedChange } from './change-log.js';
import { Bookmark } from './continuity/bookmark.js';
import { Lineage } from './continuity/lineage.js';
import { Witness } from './continuity/witness.js';
import { type DeadLetter, selectDeadLetters } from './dead-letters.js';
import { SqlDirectory } from './directory.js';
import type { Engine } from './engines/engine.js';
import { exportEvents } from './export.js';
import { FactTable } from './facts.js';
import { migrate } from './migrations.js';
import { type Cutoffs, prune } from './retention.js';
import { ScimReader } from './scim/reader.js';
import { type Stretch, stretchOf } from './sources.js';
import { Transaction } from './transaction.js';
import { orUnavailable } from './unavailable.js';
import { type Committed, type Job, WriteQueue } from './write-queue.js';

export type StoreLocation = { readonly databaseUrl: string } | { readonly dataDir: string };

/** The store, held still at one version. */
export interface Snapshot {
  readonly version: Version;
  readonly load: FactTable['records'];
  readonly facts: FactSource;
  readonly directory: Directory;
  readonly stretchOf: (source: string, after: Slot | undefined) => Promise<Stretch>;
  /** A write that holds no lock and is never flushed. */
  readonly rehearsal: Transaction;
}

const READ_FAILED = 'the store could not be read';
const WRITE_FAILED = 'the store did not confirm the write, which may or may not have been applied';

/** The facts, their change log, the feed's progress, the audit log and budgets. Every failure is a SaysoError. */
export class Store implements History {
  readonly ledger: Ledger;
  readonly witness: Witness;
  private readonly facts: FactTable;
  private readonly changeLog: ChangeLog;
  private readonly queue: WriteQueue;

  private constructor(
    private readonly engine: Engine,
    /** A secret that all nodes of this store share. */
    readonly cursorKey: Buffer,
    bookmark: Bookmark | undefined,
  ) {
    this.ledger = new Ledger(engine);
    this.facts = new FactTable(engine, engine.reader);
    this.changeLog = new ChangeLog(engine);
    this.witness = new Witness(
      (versions) => this.readLineage((lineage) => lineage.missingAmong(versions)),
      bookmark,
    );
    this.queue = new WriteQueue(engine, this.witness);
  }

  /** Creates or migrates the tables first. Any number of nodes may do so at once. */
  static async open(location: StoreLocation): Promise<Store> {
    const failure = 'the store could not be opened';
    const { engine, bookmark } = await orUnavailable(failure, openEngine(location));
    try {
      await orUnavailable(failure, migrate(engine));
      const reading = engine.reader.selectFrom('head').select('cursor_key').executeTakeFirstOrThrow();
      return new Store(
        engine,
        Buffer.from((await orUnavailable(failure, reading)).cursor_key, 'base64'),
        bookmark,
      );
    } catch (error) {
      bookmark?.close();
      await engine.close();
      throw error;
    }
  }

  get kind(): Engine['name'] {
    return this.engine.name;
  }

  /** Resolves once the job's work is durable. `events` are those that it may apply. */
  write<Result>(job: Job<Result>, events: readonly Event[] = []): Promise<Committed<Result>> {
    return orUnavailable(WRITE_FAILED, this.queue.submit(job, events));
  }

  newsSince(known: Version | undefined): Promise<News> {
    return orUnavailable(
      READ_FAILED,
      this.witness.verify(() => this.changeLog.newsSince(known)),
    );
  }

  readLineage<Result>(work: (lineage: Lineage) => Promise<Result>): Promise<Result> {
    const reading = this.engine.reading('check', (database) => work(new Lineage(this.engine, database)));
    return orUnavailable(READ_FAILED, reading);
  }

  changesUpTo(revision: number): Promise<Change[]> {
    return orUnavailable(READ_FAILED, this.changeLog.changesUpTo(revision));
  }

  /** A page of the changes after `revision`, with their events. It skips what has been pruned. */
  eventsAfter(revision: number): Promise<LoggedChange[]> {
    return orUnavailable(READ_FAILED, this.changeLog.eventsAfter(revision));
  }

  load(keys: readonly RecordKey[]): Promise<Loaded> {
    return orUnavailable(READ_FAILED, this.facts.records(keys));
  }

  inOneSnapshot<Result>(work: (load: LoadRecords) => Promise<Result>): Promise<Result> {
    const reading = this.engine.reading('check', (database) => {
      const facts = new FactTable(this.engine, database);
      return work((keys) => facts.records(keys));
    });
    return orUnavailable(READ_FAILED, reading);
  }

  /** For reads that go through many records, and find them by index. */
  survey<Result>(work: (snapshot: Snapshot) => Promise<Result>): Promise<Result> {
    const { engine } = this;
    const reading = engine.reading('survey', async (database) => {
      const rehearsal = await Transaction.begin(engine, database);
      const facts = new FactTable(engine, database);
      const load = facts.records.bind(facts);
      return work({
        version: rehearsal.base,
        load,
        facts,
        directory: new SqlDirectory(engine, database),
        stretchOf: (source, after) => stretchOf(database, source, after),
        rehearsal,
      });
    });
    return orUnavailable(READ_FAILED, reading);
  }

  /** Hands `consume` the whole state as events, from one snapshot that lasts until it is done. */
  export(consume: (events: AsyncIterable<CloudEvent>) => Promise<void>): Promise<void> {
    const reading = this.engine.reading('export', (database) => consume(exportEvents(database)));
    return orUnavailable('the export broke off', reading);
  }

  /** One directory's SCIM records, in one snapshot. */
  readScim<Result>(directory: string, work: (records: ScimReader) => Promise<Result>): Promise<Result> {
    const { engine } = this;
    const reading = engine.reading('survey', (database) => work(new ScimReader(engine, database, directory)));
    return orUnavailable(READ_FAILED, reading);
  }

  /** Whether it has no fact but the policy and the keys. */
  async isEmpty(): Promise<boolean> {
    const reading = this.engine.reader
      .selectFrom('facts')
      .select('owner')
      .where('owner', 'not in', ['policy', 'keyring'])
      .limit(1)
      .execute();
    return (await orUnavailable(READ_FAILED, reading)).length === 0;
  }

  /** In order of id. */
  deadLetters(page: { after: string; limit: number }): Promise<DeadLetter[]> {
    return orUnavailable(READ_FAILED, selectDeadLetters(this.engine.reader, page));
  }

  /** Deletes some of what is past retention. True if there may be more. */
  prune(cutoffs: Cutoffs): Promise<boolean> {
    return orUnavailable(
      'the store could not be pruned',
      this.engine.writing((database) => prune(database, cutoffs)),
    );
  }

  /** Makes no revision. After a failure, the same entries can be appended again. */
  appendAudit(entries: readonly AuditEntry[]): Promise<void> {
    return orUnavailable('the store did not confirm audit entries', appendAudit(this.engine, entries));
  }

  searchAudit(query: AuditQuery): Promise<AuditPage> {
    return orUnavailable(READ_FAILED, searchAudit(this.engine, query));
  }

  /** Deletes some of the entries from before `cutoff`, in milliseconds. True if there may be more. */
  pruneAudit(cutoff: number): Promise<boolean> {
    return orUnavailable('the audit log could not be pruned', pruneAudit(this.engine, cutoff));
  }

  async close(): Promise<void> {
    await this.queue.idle();
    this.witness.close();
    await this.engine.close();
  }
}

/** Only the driver in use is loaded. */
async function openEngine(location: StoreLocation): Promise<{ engine: Engine; bookmark?: Bookmark }> {
  if ('databaseUrl' in location) {
    const { PostgresEngine } = await import('./engines/postgres.js');
    return { engine: new PostgresEngine(location.databaseUrl) };
  }
  const { SqliteEngine } = await import('./engines/sqlite.js');
  await mkdir(location.dataDir, { recursive: true, mode: 0o700 });
  const file = join(location.dataDir, 'sayso.db');
  const isNew = !existsSync(file);
  return {
    engine: await SqliteEngine.open(file),
    bookmark: new Bookmark(join(location.dataDir, 'last-commit'), isNew),
  };
}
