import { randomUUID } from 'node:crypto';
import {
  BLOCKED,
  type Claim,
  type CloudEvent,
  Draft,
  type Event,
  type Fact,
  type FeedState,
  NO_NOTES,
  prepareFor,
  type ResourceKey,
  SaysoError,
  stampOf,
  type Version,
} from '#core';
import { sql } from 'kysely';
import { Lineage, type OwnCommit } from './continuity/lineage.js';
import { type DeadLetter, holdsAfter, putDeadLetter, selectDeadLetters } from './dead-letters.js';
import type { Engine } from './engines/engine.js';
import { FactTable } from './facts.js';
import { PLACING, putResources } from './resources.js';
import { ScimWriter } from './scim/writer.js';
import type { Database, Tables } from './tables.js';

/** Up to here, working through the rows takes far less than the time that a write may stall. */
const FEW_ROWS = 5000;

/** One write under the store's lock. Nothing but SCIM's records reaches the database before `flush`. */
export class Transaction {
  readonly draft: Draft;
  readonly lineage: Lineage;
  feed: FeedState;
  /** Set by a `flush` that made a revision. */
  commit: OwnCommit | undefined;

  private readonly facts: FactTable;
  private readonly feedAtStart: FeedState;
  private readonly events: CloudEvent[] = [];
  private readonly identities: string[] = [];
  private readonly isStored = new Map<string, boolean>();
  private readonly deadLetters: { id: string; letter: DeadLetter | undefined }[] = [];
  private rowsHeld = 0;
  private skippedTo = 0;
  private blockedGroup: Promise<boolean> | undefined;

  private constructor(
    private readonly engine: Engine,
    private readonly database: Database,
    private readonly head: Tables['head'],
  ) {
    this.facts = new FactTable(engine, database);
    this.lineage = new Lineage(engine, database);
    this.feed = this.feedAtStart = JSON.parse(head.feed) as FeedState;
    this.draft = new Draft(
      {
        inSlots: (slots) => this.holding(this.facts.inSlots(slots), slots.length),
        related: (relation, keys, since) => this.holding(this.facts.related(relation, keys, since)),
        lineage: (resources) => this.holding(this.facts.lineage(resources)),
        known: (keys) => this.facts.known(keys),
        around: (keys) => this.facts.around(keys),
      },
      head.era,
      head.revision,
    );
  }

  static async begin(engine: Engine, database: Database): Promise<Transaction> {
    const head = await database.selectFrom('head').selectAll().where('id', '=', 1).executeTakeFirstOrThrow();
    return new Transaction(engine, database, head);
  }

  get base(): Version {
    return { revision: this.head.revision, token: this.head.token };
  }

  /** Runs `work`, and takes back all that it did if it throws. Others in the transaction are unharmed. */
  async allOrNothing<Result>(work: () => Promise<Result>): Promise<Result> {
    const { feed } = this;
    const marks = [this.events, this.identities, this.deadLetters].map(
      (list) => [list, list.length] as const,
    );
    try {
      return await this.draft.allOrNothing(work);
    } catch (error) {
      this.feed = feed;
      for (const [list, length] of marks) list.length = length;
      throw error;
    }
  }

  /** These records are written at once, and taken back only if `work` refuses. So it must be the whole job. */
  async withScim<Result>(directory: string, work: (records: ScimWriter) => Promise<Result>): Promise<Result> {
    const { engine, database } = this;
    await sql`savepoint scim`.execute(database);
    try {
      const result = await work(new ScimWriter(engine, database, directory));
      await sql`release savepoint scim`.execute(database);
      return result;
    } catch (error) {
      // Any other error fails the whole transaction.
      if (error instanceof SaysoError) await sql`rollback to savepoint scim`.execute(database);
      throw error;
    }
  }

  /** Loads what several jobs will read in one go, since every other write waits for each round trip. */
  async prefetch(events: readonly Event[]): Promise<void> {
    await this.lookUp(events.flatMap((event) => event.identity ?? []));
    await prepareFor(this.draft, events, stampOf(Date.now()));
  }

  /** Which of these identities have been remembered, here or by an earlier write. */
  async seenAmong(identities: readonly string[]): Promise<Set<string>> {
    if (identities.length === 0) return new Set();
    await this.lookUp(identities);
    return new Set(identities.filter((identity) => this.isStored.get(identity)).concat(this.identities));
  }

  remember(identity: string): void {
    this.identities.push(identity);
  }

  /** For what has no stamp to order it, such as the policy: the last write wins. */
  overwrite(claim: Claim, stamp = stampOf(Date.now())): void {
    this.draft.put({
      ...claim,
      stamp,
      era: this.draft.era,
      raisedIn: null,
      source: null,
      eventId: null,
      notes: NO_NOTES,
    });
  }

  /** Makes this write's revision greater than one that lost commits may have had, so that none is used twice. */
  skipPast(revision: number): void {
    this.skippedTo = Math.max(this.skippedTo, revision);
  }

  /** Adds an event to the change that watchers will see. */
  announce(event: CloudEvent): void {
    this.events.push(event);
  }

  async deadLetter(id: string): Promise<DeadLetter | undefined> {
    const pending = this.deadLetters.findLast((entry) => entry.id === id);
    return pending ? pending.letter : (await selectDeadLetters(this.database, { id }))[0];
  }

  openDeadLetter(letter: DeadLetter): void {
    this.deadLetters.push({ id: letter.id, letter });
    this.countDeadLetter(letter, 1);
  }

  closeDeadLetter(letter: DeadLetter): void {
    this.deadLetters.push({ id: letter.id, letter: undefined });
    this.countDeadLetter(letter, -1);
  }

  /** Whether any group was blocked from anything when this write began. */
  hasBlockedGroup(): Promise<boolean> {
    return (this.blockedGroup ??= this.database
      .selectFrom('facts')
      .select('owner')
      .where(sql<boolean>`owner > 'group:' and owner < 'group;'`)
      .where('kind', '=', 'block')
      .where('value', '=', BLOCKED)
      .limit(1)
      .execute()
      .then((rows) => rows.length > 0));
  }

  /** Writes everything out, and returns the revision that will reflect it. */
  async flush(now: number): Promise<number> {
    const { database, head } = this;
    const changed = this.draft.changed;
    await this.facts.put(changed);
    await putResources(this.engine, database, this.placingsAmong(changed));
    await this.flushIdentities(now);
    for (const { id, letter } of this.deadLetters) {
      if (letter) await putDeadLetter(database, letter);
      else await database.deleteFrom('dead_letters').where('id', '=', id).execute();
    }
    const skips = this.skippedTo > head.revision;
    if (changed.length === 0 && this.feed === this.feedAtStart && !skips) return head.revision;

    // Under the lock, so revisions follow commit order. A sequence would let readers skip one.
    const version = { revision: Math.max(head.revision, this.skippedTo) + 1, token: randomUUID() };
    const events = JSON.stringify(this.events);
    const touched = JSON.stringify([...new Set(changed.map((fact) => fact.owner))]);
    await database
      .insertInto('changes')
      .values({
        ...version,
        previous: head.token,
        committed_at: now,
        touched,
        events,
        follows: skips ? head.revision : null,
      })
      .execute();
    await database
      .updateTable('head')
      .set({ ...version, era: this.draft.era, feed: JSON.stringify(this.feed) })
      .where('id', '=', 1)
      .execute();
    const revokedKeys = changed.flatMap(({ kind, value, qualifier }) =>
      kind === 'apiKey' && !value ? qualifier : [],
    );
    this.commit = { ...version, previous: this.base, committedAt: now, events, revokedKeys };
    return version.revision;
  }

  private countDeadLetter(letter: DeadLetter, change: 1 | -1): void {
    const { openDeadLetters, holds } = this.feed;
    this.feed = {
      ...this.feed,
      openDeadLetters: openDeadLetters + change,
      holds: holdsAfter(holds, letter, change),
    };
  }

  private placingsAmong(changed: readonly Fact[]): Map<ResourceKey, Fact[]> {
    const owners = new Set(
      changed.filter(({ kind }) => PLACING.includes(kind)).map(({ owner }) => owner as ResourceKey),
    );
    return new Map(
      Array.from(owners, (owner) => [owner, PLACING.flatMap((kind) => this.draft.own(owner, kind) ?? [])]),
    );
  }

  private async lookUp(identities: readonly string[]): Promise<void> {
    const unknown = identities.filter((identity) => !this.isStored.has(identity));
    if (unknown.length === 0) return;
    const given = this.engine.given(
      { identity: 'text' },
      unknown.map((identity) => [identity]),
    );
    const { rows } = await sql<{ identity: string }>`
      select found.identity from ${given} ${this.engine.lookUp('seen_events', sql`found.identity = given.identity`)}
    `.execute(this.database);
    for (const identity of unknown) this.isStored.set(identity, false);
    for (const { identity } of rows) this.isStored.set(identity, true);
  }

  private async flushIdentities(now: number): Promise<void> {
    if (this.identities.length === 0) return;
    const given = this.engine.given(
      { identity: 'text', seen_at: 'bigint' },
      this.identities.map((identity) => [identity, now]),
    );
    await sql`insert into seen_events (identity, seen_at) select * from ${given}`.execute(this.database);
  }

  private async holding(loading: Promise<Fact[]>, asked = 0): Promise<Fact[]> {
    const facts = await loading;
    const rows = facts.length + asked;
    this.rowsHeld += rows;
    if (rows > FEW_ROWS) await this.engine.allowTimeFor(this.database, this.rowsHeld);
    return facts;
  }
}
