import { chunksOf, messageOf } from '#api';
import type { Log } from '#log';
import { type Change, eventOf, type Fact, givesAccess, type Subject } from './facts.js';
import type { State } from './state.js';
import type { Target } from './target.js';

/** Small, since a revocation may wait for one batch of a reconciliation to be published. */
const SUBJECTS_PER_BATCH = 50;

/** Sayso refuses an event that is a minute ahead, as all would be after this machine's clock once jumped. */
const FURTHEST_AHEAD_MS = 50_000;

export interface Readings {
  readonly facts: ReadonlyMap<Subject, readonly Fact[]>;
  readonly failures: ReadonlyMap<Subject, unknown>;
}

export interface Reader {
  read(subjects: readonly Subject[]): Promise<Readings>;
}

/** Some subjects could not be read. The others are done. */
export class UnreadError extends Error {
  readonly subjects: readonly Subject[];

  constructor(failures: ReadonlyMap<Subject, unknown>) {
    const [cause] = failures.values();
    super(
      `${failures.size} subject${failures.size === 1 ? '' : 's'} could not be read: ${messageOf(cause)}`,
      { cause },
    );
    this.subjects = [...failures.keys()];
  }
}

/** Makes the target agree with the identity system, for any number of callers at once. */
export class Mirror {
  /** For each batch under way, the subjects that others have published since it began to read. */
  private readonly overtakings = new Set<Set<Subject>>();
  private lastTurn: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly source: string,
    private readonly reader: Reader,
    private readonly state: State,
    private readonly target: Target,
    private readonly log: Log,
  ) {}

  /** Once it resolves, the target has acknowledged a reading of each subject that began after the call. */
  async refresh(subjects: Iterable<Subject>): Promise<void> {
    const failures = new Map<Subject, unknown>();
    for (let batch of chunksOf([...new Set(subjects)], SUBJECTS_PER_BATCH)) {
      while (batch.length > 0) batch = await this.attempt(batch, failures);
    }
    if (failures.size > 0) throw new UnreadError(failures);
  }

  /** Gives the subjects to read again: nothing tells which of two overlapping readings is the newer. */
  private async attempt(batch: readonly Subject[], failures: Map<Subject, unknown>): Promise<Subject[]> {
    const overtaken = new Set<Subject>();
    this.overtakings.add(overtaken);
    try {
      const readings = await this.reader.read(batch);
      for (const [subject, error] of readings.failures) failures.set(subject, error);
      return await this.inTurn(async () => {
        const current = [...readings.facts].filter(([subject]) => !overtaken.has(subject));
        const stale = [...readings.facts.keys()].filter((subject) => overtaken.has(subject));
        // Even a reading that changes nothing overtakes: it may have seen a grant come and go.
        for (const others of this.overtakings) for (const [subject] of current) others.add(subject);
        await this.publish(current.flatMap(([subject, facts]) => this.state.changesTo(subject, facts)));
        return stale;
      });
    } finally {
      this.overtakings.delete(overtaken);
    }
  }

  private inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    const turn = this.lastTurn.then(work);
    this.lastTurn = turn.catch(() => undefined);
    return turn;
  }

  private async publish(changes: readonly Change[]): Promise<void> {
    if (changes.length === 0) return;
    // Always later than before, so that a send that timed out and lands after all cannot undo this one.
    const now = Date.now();
    const time = Math.min(Math.max(now, (this.state.note('clock') ?? 0) + 1), now + FURTHEST_AHEAD_MS);
    const events = changes
      .toSorted((left, right) => Number(givesAccess(left)) - Number(givesAccess(right)))
      .flatMap((change) => eventOf(this.source, change, new Date(time)) ?? []);

    this.state.setNote('clock', time);
    this.state.doubt([...changes, ...this.membershipsEndedBy(changes)]);
    if (events.length > 0) {
      await this.target.send(events);
      this.log.info({ events: events.length }, 'published');
    }
    this.state.settle(changes);
  }

  /** An import can bring a group back under its old id, and its members must then be sent again. */
  private membershipsEndedBy(changes: readonly Change[]): Change[] {
    return changes
      .filter(({ fact, holds }) => fact === 'deleted' && holds)
      .flatMap(({ subject: group }) =>
        this.state
          .membersOf(group)
          .map((subject) => ({ subject, fact: `in:${group}` as const, holds: false })),
      );
  }
}
