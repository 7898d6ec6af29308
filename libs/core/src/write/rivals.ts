/** The stored facts that an event's claims compete with. */
import { type Claim, type Fact, supersedes } from '../facts/fact.js';
import { MAX_SKEW, type Stamp } from '../time.js';
import type { Draft } from './draft.js';
import { endedBy, endersOf } from './endings.js';

export interface Rivals {
  /** The facts that the event replaces, ends or may be ended by. */
  readonly touched: readonly Fact[];
  /** Those of them that bear on access and beat one of its claims, unless it is stamped later. */
  readonly opposing: readonly Fact[];
}

/** It may leave out those from before `since`. */
export async function rivalsOf(
  draft: Draft,
  claims: readonly Claim[],
  departures: readonly Fact[],
  since: Stamp,
): Promise<Rivals> {
  const enders = claims.flatMap((claim) => endersOf(draft, claim)).concat(departures);
  const ended = await endedBy(draft, claims, since);
  return {
    touched: claims.flatMap((claim) => draft.get(claim) ?? []).concat(enders, ended),
    opposing: claims
      .flatMap((claim) => contrary(draft, claim))
      .filter(({ kind, value }) => value === null || (kind !== 'type' && kind !== 'properties'))
      .concat(enders),
  };
}

/** What has revoked, shortened or ended such a grant, other than a change of role. */
export function removalsOf(draft: Draft, grant: Claim, departures: readonly Fact[]): Fact[] {
  return [
    ...contrary(draft, grant).filter((fact) => !supersedes(grant.value, fact.stamp, fact)),
    ...endersOf(draft, grant).filter((fact) => fact.kind !== 'soleRole'),
    ...departures,
  ];
}

/** Whether a fact from after `stamp` says otherwise, or gives access that the claims would have ended. */
export async function isOutranked(draft: Draft, claims: readonly Claim[], stamp: Stamp): Promise<boolean> {
  const isNewer = (fact: Fact): boolean => fact.stamp > stamp;
  const givesAccess = ({ kind, value }: Fact): boolean =>
    value !== null && (kind === 'grant' || kind === 'membership');
  const spared = await endedBy(draft, claims, stamp + 1);
  return (
    spared.some((fact) => givesAccess(fact) && isNewer(fact)) ||
    claims.some((claim) => contrary(draft, claim).some(isNewer))
  );
}

/** The raised facts that these claims repeat, but too early to replace them. */
export function raisedRepeats(draft: Draft, claims: readonly Claim[], stamp: Stamp): Fact[] {
  return claims.flatMap((claim) => {
    const fact = draft.get(claim);
    const isRepeated = fact?.raisedIn && fact.value === claim.value;
    return isRepeated && stamp <= fact.stamp && fact.stamp <= stamp + MAX_SKEW ? fact : [];
  });
}

function contrary(draft: Draft, claim: Claim): Fact[] {
  const incumbent = draft.get(claim);
  return incumbent && incumbent.value !== claim.value ? [incumbent] : [];
}
