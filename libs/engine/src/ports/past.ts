import type { HistoryItem } from '#api';
import type { Fact, ListIndex, RecordKey, Slot, SubjectKey } from '#core';

/** One change, as history keeps it. This is a stored format. */
export type Entry = Omit<HistoryItem, 'revision' | 'committedAt'>;

/** A place in history: a revision, and an entry of it, counted from 0. */
export interface Position {
  readonly revision: number;
  readonly entry: number;
}

/** The facts of one revision, and the clock, in milliseconds. */
export interface Moment {
  readonly revision: number;
  readonly time: number;
}

/** Some of one revision's entries, from a position on. Every revision has a part, and times never fall. */
export interface Part extends Position, Moment {
  readonly entries: readonly Entry[];
}

/** A fact as it stood from a position until the revision that replaced it, if one has. */
export type FactVersion = Fact & Position & { readonly until: number | null };

/** The versions that stood at any revision of a range. */
export interface Versions {
  inSlots(slots: readonly Slot[]): Promise<FactVersion[]>;
  related(relation: 'owner' | 'target' | 'parent' | 'role', keys: readonly string[]): Promise<FactVersion[]>;
  /** Those of the subjects that have more than `FEW_HOLDINGS` versions on resources, or may have. */
  largeAmong(subjects: readonly SubjectKey[]): Promise<SubjectKey[]>;
  /** The subjects' own facts and memberships. */
  onNoResource(subjects: readonly SubjectKey[]): Promise<FactVersion[]>;
}

/** What a store keeps of its earlier revisions. It has all of each, from the earliest on. */
export interface Past {
  earliest(): Promise<Position & Moment>;
  /** The last commit at or before this revision, or this time. */
  commitAt(field: keyof Moment, value: number): Promise<Moment | undefined>;
  versions(from: number, to: number): Versions;
  /** It finds all that it would have found at any revision since that one. */
  indexSince(revision: number): ListIndex;
  /** The latest revisions up to `last` that may have an entry about one of the keys, newest first. */
  revisionsAbout(keys: readonly RecordKey[], last: number, limit: number): Promise<number[]>;
  /** Some of the parts that start before the position, newest first. With `among`, only those revisions'. */
  partsBefore(position: Position, among?: readonly number[]): Promise<Part[]>;
  /** The last part that starts at or before the position, and some after it: at least one, if there is one. */
  partsFrom(position: Position): Promise<{ parts: Part[]; more: boolean }>;
}
