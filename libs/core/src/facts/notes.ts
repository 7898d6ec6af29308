import type { Stamp } from '#api';

/** What an event copies, if it is no news of its own. */
export type Copied = 'export' | 'listing' | `import:${string}`;

/**
 * How a fact came to be, as far as later writes need to know. No read looks at these, and no export has them, so
 * a note that is missing must never give access.
 */
export interface Notes {
  /** Its event had no time, so its stamp is by another clock than a sender's. */
  readonly clocked?: true | undefined;
  /** It has overruled nothing, so to replace it gives back nothing that was taken. */
  readonly original?: true | undefined;
  /** Digests of the values that it had while it was original. No import puts one of them back. */
  readonly former?: readonly number[] | undefined;
  /** It is a member's copy of this deleted group's block, and is lifted with that. */
  readonly keptFrom?: string | undefined;
  /** Its event named something that was never seen, so it does not make that name known. */
  readonly unmatched?: true | undefined;
  /** It is a tombstone that the store does not keep. */
  readonly erased?: true | undefined;
  readonly copied?: Copied | undefined;
  /** The last revision without it. Its stamp does not tell when it came. */
  readonly revision?: number | undefined;
  /** The times of the recent removals at its address, by which their repeats are known. */
  readonly earlier?: readonly Stamp[] | undefined;
}

export const NO_NOTES: Notes = {};
