import { randomUUID } from 'node:crypto';
import { type Act, type Author, type CloudEvent, type JsonObject, type Stamp, stampOf } from '#api';
import {
  type Update,
  Draft,
  type Event,
  type Fact,
  type FeedState,
  type Hold,
  NO_NOTES,
  prepareFor,
  type ResourceKey,
  touchedBy,
} from '#core';
import type { Clock } from '../ports/clock.js';
import {
  type DeadLetter,
  type Lineage,
  PLACING,
  type ReadSession,
  type WriteSession,
} from '../ports/sessions.js';
import { type Exclusions, exclusionsIn } from './exclusions.js';
import { mentionsIn, type Noted, writtenBy } from './journal.js';
import type { OwnCommit } from './witness.js';

/** One write. Nothing of it reaches the store before `flush`. */
export class Transaction {
  readonly draft: Draft;
  feed: FeedState;
  /** Set by a `flush` that made a revision. */
  commit: OwnCommit | undefined;

  /** The ids that it has erased, by pseudonym. They are stored nowhere, but a lost erasure is applied again by its id. */
  readonly erased = new Map<string, string>();
  private readonly events: CloudEvent[] = [];
  private readonly noted: Noted[] = [];
  private readonly identities: string[] = [];
  private readonly isStored = new Map<string, boolean>();
  private readonly deadLetters: { id: string; letter: DeadLetter | undefined }[] = [];
  private skippedTo = 0;
  private excluding: Promise<Exclusions> | undefined;
  private blockedGroup: Promise<boolean> | undefined;

  constructor(
    readonly session: ReadSession,
    private readonly clock: Clock,
  ) {
    const { head, facts } = session;
    this.feed = head.feed;
    this.draft = new Draft(facts, head.era, head.revision);
  }

  get lineage(): Lineage {
    return this.session.lineage;
  }

  now(): Stamp {
    return stampOf(this.clock.now());
  }

  /** Runs `work`, and takes back all that it did if it throws. Others in the transaction are unharmed. */
  async allOrNothing<Result>(work: () => Promise<Result>): Promise<Result> {
    const { feed } = this;
    const marks = [this.events, this.noted, this.identities, this.deadLetters].map(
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

  /** Loads what several jobs will read in one go, since every other write waits for each round trip. */
  async prefetch(events: readonly Event[]): Promise<void> {
    await this.lookUp(events.flatMap((event) => event.identity ?? []));
    await prepareFor(this.draft, events, this.now());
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
    this.events.push(event);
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

  /** Hands everything to `save`, and returns the revision that will reflect it. */
  async flush(save: WriteSession['save']): Promise<number> {
    const { identities, deadLetters, feed } = this;
    const [{ revision, token, feed: feedBefore }, at] = [this.session.head, this.clock.now()];
    const written = writtenBy(this.draft, this.noted);
    const [facts, entries] = [written.map(({ fact }) => fact), this.noted.map(({ entry }) => entry)];
    const kept = { at, facts: written, placings: this.placingsAmong(facts), identities, deadLetters };
    if (facts.length + entries.length === 0 && feed === feedBefore && this.skippedTo <= revision) {
      await save({ ...kept, change: undefined });
      return revision;
    }

    // Under the lock, so revisions follow commit order. A sequence would let readers skip one.
    const version = { revision: Math.max(revision, this.skippedTo) + 1, token: randomUUID() };
    const [touched, events] = [touchedBy(facts), JSON.stringify(this.events)];
    const head = { ...version, era: this.draft.era, feed };
    await save({
      ...kept,
      change: { head, touched, events, entries, mentions: mentionsIn(entries, written) },
    });
    const revokedKeys = facts.flatMap(({ kind, value, qualifier }) =>
      kind === 'apiKey' && !value ? qualifier : [],
    );
    this.commit = {
      ...version,
      previous: { revision, token },
      committedAt: at,
      events,
      revokedKeys,
      erased: this.erased,
    };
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
      Array.from(owners, (owner) => [owner, PLACING.flatMap((kind) => this.draft.allOwn(owner, kind))]),
    );
  }

  private async lookUp(identities: readonly string[]): Promise<void> {
    const unknown = identities.filter((identity) => !this.isStored.has(identity));
    if (unknown.length === 0) return;
    const seen = new Set(await this.session.seenAmong(unknown));
    for (const identity of unknown) this.isStored.set(identity, seen.has(identity));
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
