import { SaysoError } from '../errors.js';
import { claimsOf } from '../events/claims.js';
import type { Event } from '../events/parse.js';
import { type Claim, supersedes } from '../facts/fact.js';
import { type ResourceKey, resourceKey } from '../facts/keys.js';
import type { Policy } from '../policy.js';
import type { Stamp } from '../time.js';
import { countDepartures, departuresCovering, revocationsWithin } from './departures.js';
import type { Draft } from './draft.js';
import { endedBy, endersOf, loadSurroundings } from './endings.js';
import { isAboutPolicyRole, objectionsTo } from './objections.js';
import { isOutranked, raisedRepeats, removalsOf, rivalsOf } from './rivals.js';
import { type Arrival, cameSince, earliestStamp, raisedIn, stampUntimed } from './stamping.js';
import { cutoffsBelow, putKeepingHistory } from './tree.js';

const NOT_GRANTED =
  'the role was not granted, because a revocation or earlier expiry of it is newer than the record';

export interface Application {
  /** As it was applied. */
  readonly event: Event;
  /** `superseded` if the state already held something as new on all that the event says. */
  readonly outcome: 'applied' | 'superseded';
  /** Whether a newer fact stands that says otherwise. A mere repeat is superseded, but not outranked. */
  readonly outranked: boolean;
  readonly stamp: Stamp;
  readonly warnings: readonly string[];
}

/** Loads what applying these events will read, in a few round trips instead of a few for each. */
export async function prepareFor(
  draft: Draft,
  events: readonly Event[],
  earliestUntimed: Stamp,
): Promise<void> {
  const timed: Claim[] = [];
  const untimed: Claim[] = [];
  for (const { time, claims } of events) (time === undefined ? untimed : timed).push(...claims);
  const claims = timed.concat(untimed);
  await loadSurroundings(draft, claims);
  // Apart, so that one old `time` does not make an untimed deletion load all that it ends.
  const earliestTimed = events.reduce((least, { time = least }) => Math.min(least, time), earliestUntimed);
  await endedBy(draft, untimed, earliestUntimed);
  await endedBy(draft, timed, earliestTimed);
  const departing = new Set(claims.filter(({ kind }) => kind === 'departure').map(({ owner }) => owner));
  await draft.loadHoldings([...departing]);
  const mayBeCovered = claims.filter(
    (claim) => claim.kind === 'grant' && (departing.has(claim.owner) || countDepartures(draft, claim) > 0),
  );
  await draft.loadLineages(mayBeCovered.map((grant) => grant.target as ResourceKey));
}

/** Applies one event to the draft. Only an untimed event in a request can be refused, by throwing. */
export async function applyEvent(
  draft: Draft,
  event: Event,
  arrival: Arrival,
  policy: Policy,
): Promise<Application> {
  const claims = (await claimsInTree(draft, event)).filter(
    (claim) => !isAboutPolicyRole(event, policy) || withdrawsDefinition(draft, claim),
  );
  const grant = claims.find((claim) => claim.kind === 'grant' && claim.value !== null);
  const departures = grant ? await departuresCovering(draft, grant) : [];
  // Its revocation may be raised past newer facts, and must not take its grant along past a removal.
  const mayRaiseGrant = event.type === 'role.changed' && event.time === undefined && arrival.via === 'feed';
  if (
    grant &&
    mayRaiseGrant &&
    removalsOf(draft, grant, departures).some((fact) => cameSince(fact, arrival))
  ) {
    return applyEvent(draft, withoutGrant(event), arrival, policy);
  }
  const stamp =
    event.time ??
    stampUntimed(event, arrival, await rivalsOf(draft, claims, departures, earliestStamp(arrival)));
  const winners = claims.filter((claim) => supersedes(claim.value, stamp, draft.get(claim)));

  const outranked = await isOutranked(draft, claims, stamp);

  const warnings = [...event.warnings];
  for (const { code, message } of await objectionsTo(event, winners, draft, policy)) {
    if (code && event.time === undefined && arrival.via === 'request') throw new SaysoError(code, message);
    warnings.push(message);
  }

  const [departure] = departures.filter((fact) => fact.stamp >= stamp).sort((a, b) => b.stamp - a.stamp);
  const tookEffect = winners.some((claim) => !(claim === grant && departure) && !isMoot(draft, claim, stamp));
  // Another sender now stands behind such a fact too, so its partition's grants may no longer follow it.
  for (const fact of raisedRepeats(draft, claims, stamp)) draft.put({ ...fact, raisedIn: null });
  for (const claim of winners) {
    const { owner, target, kind, qualifier, value } = claim;
    const incumbent = draft.get(claim);
    const repeated = incumbent?.value === value ? incumbent : undefined;
    putKeepingHistory(draft, {
      owner,
      target,
      kind,
      qualifier,
      value,
      stamp,
      era: draft.era,
      raisedIn: event.time === undefined ? raisedIn(arrival, stamp, repeated) : null,
      source: event.origin.source,
      eventId: event.origin.eventId,
    });
  }
  // Reads know nothing of departures, so a grant that comes after one that covers it is revoked here.
  if (grant && departure && winners.includes(grant)) draft.put({ ...departure, ...grant, value: null });
  if (event.type === 'access.revoked') draft.era++;

  return { event, outcome: tookEffect ? 'applied' : 'superseded', outranked, stamp, warnings };
}

/** Else a customer's deleted role would come back when the policy gave up its name. */
function withdrawsDefinition(draft: Draft, claim: Claim): boolean {
  return claim.kind === 'definition' && claim.value === null && draft.get(claim)?.value != null;
}

function withoutGrant(event: Extract<Event, { type: 'role.changed' }>): Event {
  const body = { type: event.type, data: { ...event.data, revokeOnly: true } };
  return { ...event, ...body, claims: claimsOf(body), warnings: [...event.warnings, NOT_GRANTED] };
}

/** The event's claims, with those that go by the tree as it stands. */
async function claimsInTree(draft: Draft, event: Event): Promise<readonly Claim[]> {
  const { claims } = event;
  await loadSurroundings(draft, claims);
  if (event.type === 'workspace.migrated' && event.data.directGrants === 'revoke-subtree') {
    return claims.concat(await cutoffsBelow(draft, resourceKey(event.data.workspace)));
  }
  const departure = claims.find((claim) => claim.kind === 'departure');
  if (!departure) return claims;
  return [{ ...departure, qualifier: String(draft.era) }, ...(await revocationsWithin(draft, departure))];
}

/** Whether a claim that wins its address is nonetheless without effect. It is stored all the same. */
function isMoot(draft: Draft, claim: Claim, stamp: Stamp): boolean {
  // A link that has ended still takes its resource away from the parent it had.
  if (claim.kind === 'parent') return false;
  if (claim.kind === 'departure') {
    return draft.departuresFrom(claim.owner, claim.value as ResourceKey).some((fact) => fact.stamp >= stamp);
  }
  // Two sole roles with one stamp end each other's grants, so the second is not moot. A suspension wins a tie.
  const endedFrom = claim.kind === 'soleRole' || claim.kind === 'suspension' ? stamp + 1 : stamp;
  return endersOf(draft, claim).some((fact) => fact.stamp >= endedFrom);
}
