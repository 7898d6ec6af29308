import type { Stamp } from '#api';
import type { Fact, Slot } from '../facts/fact.js';
import type { ResourceKey, SubjectKey } from '../facts/keys.js';

/** Selects grants that are not revoked. Both stamps are included. */
export interface GrantFilter {
  readonly since: Stamp;
  readonly until?: Stamp;
  readonly owners?: readonly SubjectKey[] | undefined;
  /** Only those whose event had no time. */
  readonly isClocked?: boolean;
  readonly raisedIn?: string;
}

/** Ways to find a few facts among very many. Each gives only where they are. */
export interface Searches {
  /** The slots of the newest `limit` such grants. */
  newestGrants(filter: GrantFilter, limit: number): Promise<Slot[]>;
  /** At most `limit` of the resources that have one of these as a parent. */
  children(parents: readonly ResourceKey[], limit: number): Promise<ResourceKey[]>;
  /** As `children`, but it may leave out all but one of a parent's leaves. */
  branchesAndALeaf(parents: readonly ResourceKey[], limit: number): Promise<ResourceKey[]>;
  /** The slots of the subjects' memberships. With `roles`, also those of their blocks, and of their grants of these. */
  ties(subjects: readonly SubjectKey[], roles?: readonly string[]): Promise<Slot[]>;
}

export function passes(fact: Fact, filter: GrantFilter): fact is Fact<'grant'> {
  const { since, until = Infinity, owners, isClocked, raisedIn = fact.raisedIn } = filter;
  return (
    fact.kind === 'grant' &&
    fact.value !== null &&
    since <= fact.stamp &&
    fact.stamp <= until &&
    owners?.includes(fact.owner) !== false &&
    (!isClocked || fact.notes.clocked === true) &&
    fact.raisedIn === raisedIn
  );
}
