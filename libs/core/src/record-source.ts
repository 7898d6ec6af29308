import type { Address } from './facts/fact.js';
import {
  isResourceKey,
  isSubjectKey,
  type RecordKey,
  type ResourceKey,
  slotKey,
  type SubjectKey,
} from './facts/keys.js';
import type { FeedState } from './feed.js';
import type { BareFact } from './read/bare-fact.js';
import type { Version } from './version.js';

export type { Version };

/** One committed write. */
export interface Change extends Version {
  /** The token of the commit before it. */
  readonly previous: string;
  /** The records that it altered. */
  readonly touched: readonly (RecordKey | typeof UNTOLD)[];
}

/** A change to more of one subject's slots than this names them all at once, to keep the log short. */
const SLOTS_NAMED = 100;

/** What a change that writes these facts has touched. A slot stands for its subject's record too, unless that is large. */
export function touchedBy(facts: readonly Address[]): RecordKey[] {
  const touched = new Set<RecordKey>();
  const slots = new Map<SubjectKey, Set<ResourceKey>>();
  for (const { owner, target } of facts) {
    if (isSubjectKey(owner) && isResourceKey(target))
      slots.set(owner, (slots.get(owner) ?? new Set()).add(target));
    else touched.add(owner);
  }
  for (const [subject, resources] of slots) {
    if (resources.size > SLOTS_NAMED) touched.add(slotKey(subject));
    else for (const on of resources) touched.add(slotKey(subject, on));
  }
  return [...touched];
}

/** Takes the place of a key that was erased. A cache that has yet to see that change cannot tell what to evict. */
export const UNTOLD = 'untold';

/** Where the store stands, and how it got there from a known version, all read in one snapshot. */
export interface News {
  readonly head: Version;
  /** In order. They fall short of `head` if there are too many, or if the log no longer holds them. */
  readonly changes: readonly Change[];
  /** As of `head`. Left out if that is the known version. */
  readonly feed: FeedState | undefined;
}

/** Records as they all stood at one version. A record that has no facts maps to an empty list. */
export interface Loaded extends Version {
  readonly records: ReadonlyMap<RecordKey, readonly BareFact[]>;
}

/** May return more records than were asked for. */
export type LoadRecords = (keys: readonly RecordKey[]) => Promise<Loaded>;

/** What a cache needs of a store. Each call sees every write that was acknowledged before it was made. */
export interface RecordSource {
  newsSince(known: Version | undefined): Promise<News>;
  /** The latest changes up to `revision`, in order: as many as are quick to read. */
  changesUpTo(revision: number): Promise<Change[]>;
  load: LoadRecords;
  /** Every load within `work` sees the same version. */
  inOneSnapshot<Result>(work: (load: LoadRecords) => Promise<Result>): Promise<Result>;
}
