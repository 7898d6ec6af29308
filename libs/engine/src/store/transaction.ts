import { randomUUID } from 'node:crypto';
import { type Act, type Author, chunksOf, type CloudEvent, type JsonObject, type Stamp, stampOf } from '#api';
import {
  type Update,
  Draft,
  type Event,
  type Fact,
  type FeedState,
  type Hold,
  NO_NOTES,
  prepareFor,
  type RecordKey,
  type ResourceKey,
  touchedBy,
} from '#core';
import type { Clock } from '../ports/clock.js';
import {
  type Commit,
  type DeadLetter,
  type Head,
  type Lineage,
  Overtaken,
  PLACING,
  type ReadSession,
  type WriteSession,
  type Written,
} from '../ports/sessions.js';
import { giveWay } from '../runtime/give-way.js';
import { type Exclusions, exclusionsIn } from './exclusions.js';
import { perform, type Read, sourceOf } from './fact-reads.js';
import { mentionsIn, type Noted, writtenBy } from './journal.js';
import type { OwnCommit } from './witness.js';

export interface Saved {
  /** The one that reflects the write. */
  readonly revision: number;
  /** Set if the write made that revision. */
  readonly commit: OwnCommit | undefined;
}

/** Undefined if the feed is no longer one that the change was meant for. */
export type FeedChange = (feed: FeedState) => FeedState | undefined;

export interface Allowance {
  /** See `Transaction.work`. */
  readonly work?: number | undefined;
  /** How long it may compute, its pauses and loads aside. */
  readonly busyMs?: number;
}

/** A job has used up its allowance. */
export class TooMuchWork extends Error {}

/** This much of the text of events takes as long to save as a fact does. */
const CHARACTERS_PER_FACT = 400;
/** And a load, before it has found any, takes as long as this many. */
const FACTS_PER_LOAD = 30;
const MANY_FACTS = 2000;
/** Other writes may be waiting for the lock, so checks get their turn only after this long. */
const SLICE_MS = 1.5;

/** One write. Nothing of it reaches the store before `save`. */
export class Transaction {
  readonly draft: Draft;

  /** The ids that it has erased, by pseudonym. They are stored nowhere, but a lost erasure is applied again by its id. */
  readonly erased = new Map<string, string>();
  /** As JSON. */
  private readonly events: string[] = [];
  private readonly feedChanges: FeedChange[] = [];
  private readonly noted: Noted[] = [];
  private readonly identities: string[] = [];
  private readonly isStored = new Map<string, boolean>();
  private readonly deadLetters: { id: string; letter: DeadLetter | undefined }[] = [];
  private currentFeed: FeedState;
  private loaded = 0;
  private characters = 0;
  private maxWork = Infinity;
  private busyMs = 0;
  private maxBusyMs = Infinity;
  private resumedAt = performance.now();
  private skippedTo = 0;
  private excluding: Promise<Exclusions> | undefined;
  private blockedGroup: Promise<boolean> | undefined;

  constructor(
    readonly session: ReadSession,
    private readonly clock: Clock,
    load = (read: Read, limit: number): Promise<unknown[]> => perform(session.facts, read, limit),
  ) {
    const { head } = session;
    const source = sourceOf(async (read) => {
      // One that stops at this limit is too much, so the draft never takes it for whole.
      const found = await load(read, Math.max(Math.ceil(this.maxWork - this.work), 0) + 1);
      this.resumedAt = performance.now();
      this.loaded += FACTS_PER_LOAD + found.length;
      this.refuseIfTooMuch();
      return found;
    });
    this.currentFeed = head.feed;
    this.draft = new Draft(source, head.era, head.revision, () => this.pause());
  }

  /** The facts that it has read and written, and the length of its events in the same unit. */
  get work(): number {
    return this.loaded + this.draft.puts + this.characters / CHARACTERS_PER_FACT;
  }

  get feed(): FeedState {
    return this.currentFeed;
  }

  set feed(feed: FeedState) {
    const before = this.currentFeed;
    if (feed !== before)
      this.changeFeed((found) => (JSON.stringify(found) === JSON.stringify(before) ? feed : undefined));
  }

  get lineage(): Lineage {
    return this.session.lineage;
  }

  now(): Stamp {
    return stampOf(this.clock.now());
  }

  /** A job awaits this between its steps. `party` is whom it is for. */
  pause(party?: string): Promise<void> | undefined {
    const now = performance.now();
    if (now - this.resumedAt < SLICE_MS) return undefined;
    this.busyMs += now - this.resumedAt;
    this.resumedAt = now;
    if (this.busyMs > this.maxBusyMs) throw new TooMuchWork();
    return giveWay(party)?.then(() => void (this.resumedAt = performance.now()));
  }

  /** For what a job does in the store by itself. */
  countWork(facts: number): void {
    this.loaded += facts;
  }

  /** Unlike an assignment to `feed`, this lets a large write commit although other partitions have moved on. */
  changeFeed(change: FeedChange): void {
    this.feedChanges.push(change);
    this.currentFeed = change(this.currentFeed) ?? this.currentFeed;
  }

  /**
   * Runs `job`, and takes back all that it did if it throws. Others in the transaction are unharmed.
   * Once it has done more work than its allowance, it throws `TooMuchWork`.
   */
  async allOrNothing<Result>(job: () => Promise<Result>, allowance: Allowance = {}): Promise<Result> {
    const { currentFeed, maxWork, maxBusyMs } = this;
    const marks = [this.events, this.noted, this.identities, this.deadLetters, this.feedChanges].map(
      (list) => [list, list.length] as const,
    );
    this.maxWork = Math.min(maxWork, this.work + (allowance.work ?? Infinity));
    this.maxBusyMs = Math.min(maxBusyMs, this.busyMs + (allowance.busyMs ?? Infinity));
    try {
      return await this.draft.allOrNothing(async () => {
        const result = await job();
        this.refuseIfTooMuch();
        return result;
      });
    } catch (error) {
      this.currentFeed = currentFeed;
      for (const [list, length] of marks) list.length = length;
      throw error;
    } finally {
      [this.maxWork, this.maxBusyMs] = [maxWork, maxBusyMs];
    }
  }

  /** Loads what the events will read in one go, since every other write waits for each round trip. */
  async prefetch(events: readonly Event[], earliestUntimed: Stamp): Promise<void> {
    await Promise.all([
      this.lookUp(events.flatMap((event) => event.identity ?? [])),
      prepareFor(this.draft, events, earliestUntimed),
    ]);
  }

  /** Tells it which of the identities an earlier write has remembered. */
  noteSeen(identities: readonly string[], seen: readonly string[]): void {
    for (const identity of identities) this.isStored.set(identity, false);
    for (const identity of seen) this.isStored.set(identity, true);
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
  overwrite(update: Update, stamp = this.now()): void {
    this.draft.put({
      ...update,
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

  /** Tells watchers and history of an event, once its facts are in the draft. */
  announce(event: CloudEvent, author?: Author): void {
    const { type, data, time, source, id } = event;
    const json = JSON.stringify(event);
    this.events.push(json);
    this.characters += json.length;
    this.refuseIfTooMuch();
    this.noted.push({ entry: { type, data, time, source, id, ...author }, puts: this.draft.puts });
  }

  /** Tells history alone. */
  record(type: Act, data: JsonObject, author: Author): void {
    this.noted.push({ entry: { type, data, ...author }, puts: this.draft.puts });
  }

  async deadLetter(id: string): Promise<DeadLetter | undefined> {
    const pending = this.deadLetters.findLast((entry) => entry.id === id);
    return pending ? pending.letter : this.session.deadLetter(id);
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
    return (this.blockedGroup ??= this.session.hasBlockedGroup());
  }

  /** As they were when this write began. */
  exclusions(): Promise<Exclusions> {
    return (this.excluding ??= exclusionsIn(this.session));
  }

  /** All that it writes, to follow `head`. That is its session's, or a later one at which all that it read holds. */
  async commitAfter(head: Head, revision = Math.max(head.revision, this.skippedTo) + 1): Promise<Commit> {
    const { identities, deadLetters } = this;
    const pause = (): Promise<void> | undefined => (this.draft.puts > MANY_FACTS ? giveWay() : undefined);
    await pause();
    const written: Written[] = [];
    const touched: RecordKey[] = [];
    for (const some of chunksOf(writtenBy(this.draft, this.noted), MANY_FACTS)) {
      await pause();
      written.push(...some.map((each) => this.comingAs(revision, each)));
      touched.push(...touchedBy(some.map(({ fact }) => fact)));
    }
    const [facts, entries] = [written.map(({ fact }) => fact), this.noted.map(({ entry }) => entry)];
    const kept = {
      at: this.clock.now(),
      facts: written,
      placings: this.placingsAmong(facts),
      identities,
      deadLetters,
    };
    const state = this.stateAfter(head);
    if (facts.length + entries.length + this.feedChanges.length === 0 && this.skippedTo <= head.revision)
      return { ...kept, change: undefined };

    const events = `[${this.events.join()}]`;
    await pause();
    const mentions = mentionsIn(entries, written);
    return {
      ...kept,
      change: { head: { revision, token: randomUUID(), ...state }, touched, events, entries, mentions },
    };
  }

  /** A commit of its own, to follow a later head. */
  movedAfter(head: Head, commit: Commit): Commit {
    const { change } = commit;
    if (change && change.head.revision <= head.revision) throw new Overtaken();
    const state = this.stateAfter(head);
    return {
      ...commit,
      at: this.clock.now(),
      change: change && { ...change, head: { ...change.head, ...state } },
    };
  }

  /** Under the lock, so revisions follow commit order. A sequence would let readers skip one. */
  async save(session: WriteSession, commit: Commit): Promise<Saved> {
    await session.save(commit);
    const { at, facts, change } = commit;
    const previous = { revision: session.head.revision, token: session.head.token };
    if (!change) return { revision: previous.revision, commit: undefined };
    const { revision, token } = change.head;
    const revokedKeys = facts.flatMap(({ fact: { kind, value, qualifier } }) =>
      kind === 'apiKey' && !value ? qualifier : [],
    );
    const { erased } = this;
    return {
      revision,
      commit: { revision, token, previous, committedAt: at, events: change.events, revokedKeys, erased },
    };
  }

  private stateAfter(head: Head): Pick<Head, 'era' | 'feed'> {
    const { era } = this.draft;
    if (head === this.session.head) return { era, feed: this.feed };
    const feed = this.feedChanges.reduce<FeedState | undefined>(
      (each, change) => each && change(each),
      head.feed,
    );
    // Its facts have the era in which it began.
    if (!feed || head.era !== this.session.head.era) throw new Overtaken();
    return { era, feed };
  }

  /** A removal notes the last revision without it, which for a large write is not the one that it read. */
  private comingAs(revision: number, written: Written): Written {
    const { fact } = written;
    if (fact.notes.revision !== this.draft.revision || revision === this.draft.revision + 1) return written;
    return { ...written, fact: { ...fact, notes: { ...fact.notes, revision: revision - 1 } } };
  }

  private refuseIfTooMuch(): void {
    if (this.work > this.maxWork) throw new TooMuchWork();
  }

  private countDeadLetter(letter: DeadLetter, change: 1 | -1): void {
    this.changeFeed((feed) => ({
      ...feed,
      openDeadLetters: feed.openDeadLetters + change,
      holds: holdsAfter(feed.holds, letter, change),
    }));
  }

  private placingsAmong(changed: readonly Fact[]): Map<ResourceKey, Fact[]> {
    const owners = new Set(
      changed.filter(({ kind }) => PLACING.includes(kind)).map(({ owner }) => owner as ResourceKey),
    );
    return new Map(
      Array.from(owners, (owner) => [owner, PLACING.flatMap((kind) => this.draft.allOwn(owner, kind))]),
    );
  }

  private async lookUp(identities: readonly string[]): Promise<void> {
    const unknown = identities.filter((identity) => !this.isStored.has(identity));
    if (unknown.length > 0) this.noteSeen(unknown, await this.session.seenAmong(unknown));
  }
}

/** The holds once a letter has been opened (1) or closed (-1). */
function holdsAfter(holds: readonly Hold[] = [], letter: DeadLetter, change: 1 | -1): Hold[] | undefined {
  const counts = new Map(holds.map(({ principal, letters }) => [principal, letters]));
  for (const principal of letter.holds === 'anyone' ? [null] : letter.holds)
    counts.set(principal, (counts.get(principal) ?? 0) + change);
  const left = [...counts].flatMap(([principal, letters]) => (letters > 0 ? { principal, letters } : []));
  return left.length > 0 ? left : undefined;
}
