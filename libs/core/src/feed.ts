import type { Stamp } from '#api';
import type { Version } from './version.js';

export interface PartitionProgress {
  readonly partition: number;
  /** Every record before this offset has been applied, or set aside as a dead letter. */
  readonly next: number;
  /** The place of its latest untimed event. See `write/stamping.ts`. */
  readonly lastPlace: Stamp;
  /** The latest leader epoch in which the log was known to begin with the records that were read (KIP-320). */
  readonly epoch?: number;
}

export interface TopicProgress {
  readonly topic: string;
  /** Consumed, but never waited for. */
  readonly bulk: boolean;
  /** Kafka's id for the topic, which changes if it is deleted and created again. */
  readonly id?: string;
  /** It was once seen not to exist, so every record that it has ever held is due. */
  readonly wasAbsent?: boolean;
  readonly partitions: readonly PartitionProgress[];
  /** Why records may have been lost. Stays until an operator accepts it. */
  readonly gap?: string;
}

/** Whom a refused record may have taken access from. */
export type Affected = 'anyone' | readonly string[];

/** Open dead letters that hold the reads about one principal, or with null all reads. */
export interface Hold {
  readonly principal: string | null;
  readonly letters: number;
}

/** The store has lost commits, or may have. Until this is cleared, no node answers a question about access. */
export interface Loss {
  /** The last lost commit that each node knew of. */
  readonly heads: readonly Version[];
  /** Set while no node has seen what was lost: the home that the store was taken from, or that an operator holds it. */
  readonly unwitnessed?: string;
  /** When a node last added to this or applied removals again, in milliseconds. */
  readonly changedAt: number;
}

/** How much of the feed the facts reflect. It is committed with them. */
export interface FeedState {
  readonly topics: readonly TopicProgress[];
  readonly openDeadLetters: number;
  readonly holds?: readonly Hold[];
  /** Until this time, in milliseconds, an operator lets checks through when the feed cannot be proven current. */
  readonly bypassUntil?: number;
  readonly loss?: Loss;
}

export const NO_FEED: FeedState = { topics: [], openDeadLetters: 0 };
