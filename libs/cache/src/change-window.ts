import {
  type AnyRecord,
  type Change,
  hasSlots,
  isSlotKey,
  isSubjectKey,
  type RecordKey,
  slotKey,
  slotOf,
  UNTOLD,
  type Version,
} from '#core';

/** Counted in changes and the keys that they touched. */
const CAPACITY = 100_000;

/** False if changes are missing between the two: pruned, too many to read, lost with a restored database, or untold. */
export function leadsTo(start: Version, changes: readonly Change[], head: Version): boolean {
  let last = start;
  for (const change of changes) {
    if (change.previous !== last.token || change.revision !== last.revision + 1) return false;
    if (change.touched.includes(UNTOLD)) return false;
    last = change;
  }
  return last.token === head.token;
}

/** Stands for any one of a subject's slots. */
const someSlotOf = (subject: string): string => `some ${subject}`;

function marksOf({ touched }: Change): string[] {
  return touched.flatMap((key) => (isSlotKey(key) ? [key, someSlotOf(slotOf(key).owner)] : key));
}

/** The latest stretch of the change log, kept to prove that a record read earlier still holds. */
export class ChangeWindow {
  private readonly changes = new Map<number, Change>();
  private readonly lastTouched = new Map<string, number>();
  private size = 0;
  private newest: Version;

  /** Nothing is known of what came before `oldest`. */
  constructor(private oldest: Version) {
    this.newest = oldest;
  }

  /** A window over as many of `recent` as are told, if they lead to `head`, and otherwise an empty one. */
  static endingAt(head: Version, recent: readonly Change[]): ChangeWindow {
    const changes = recent.slice(recent.findLastIndex(({ touched }) => touched.includes(UNTOLD)) + 1);
    const [first] = changes;
    const start = first && { revision: first.revision - 1, token: first.previous };
    if (!start || !leadsTo(start, changes, head)) return new ChangeWindow(head);
    const window = new ChangeWindow(start);
    for (const change of changes) window.append(change);
    return window;
  }

  get head(): Version {
    return this.newest;
  }

  /** `change` must follow the head. */
  append(change: Change): void {
    const { revision, token, touched } = change;
    this.newest = { revision, token };
    if (touched.length >= CAPACITY) {
      // It would push out everything, and then itself.
      this.changes.clear();
      this.lastTouched.clear();
      [this.oldest, this.size] = [this.newest, 0];
      return;
    }
    this.changes.set(revision, change);
    for (const key of marksOf(change)) this.lastTouched.set(key, revision);
    this.size += touched.length + 1;
    while (this.size > CAPACITY) this.forgetOldest();
  }

  versionAt(revision: number): Version | undefined {
    return revision === this.oldest.revision ? this.oldest : this.changes.get(revision);
  }

  /** The changes that lead from `known` to the head, or none if the window does not have that version. */
  changesAfter({ revision, token }: Version): Change[] {
    if (this.versionAt(revision)?.token !== token) return [];
    const length = this.newest.revision - revision;
    return Array.from({ length }, (_, index) => this.changes.get(revision + 1 + index) as Change);
  }

  /** Whether a record that was read at `version` is the same at the head. False when in doubt. */
  isUnchanged(key: RecordKey, version: Version, record?: AnyRecord): boolean {
    if (this.versionAt(version.revision)?.token !== version.token) return false;
    if (version.revision === this.newest.revision) return true;
    const isUntouched = (mark: string): boolean => (this.lastTouched.get(mark) ?? -1) <= version.revision;
    if (!isUntouched(key)) return false;
    if (isSlotKey(key)) return isUntouched(slotKey(slotOf(key).owner));
    return !isSubjectKey(key) || (record !== undefined && !hasSlots(record)) || isUntouched(someSlotOf(key));
  }

  private forgetOldest(): void {
    const change = this.changes.get(this.oldest.revision + 1) as Change;
    const { revision, token, touched } = change;
    this.changes.delete(revision);
    this.oldest = { revision, token };
    for (const key of marksOf(change))
      if (this.lastTouched.get(key) === revision) this.lastTouched.delete(key);
    this.size -= touched.length + 1;
  }
}
