import { BEFORE_ALL, isRevocation, SaysoError, type Stamp } from '#api';
import type { Event } from '../events/parse.js';
import { updatesOf } from '../events/updates.js';
import {
  endsSubtree,
  type Fact,
  roleOf,
  type SubtreeEnding,
  supersedes,
  takesAway,
  type Update,
} from '../facts/fact.js';
import { runKey } from '../facts/keys.js';
import type { Notes } from '../facts/notes.js';
import type { Policy } from '../policy.js';
import { ERASURE_IN_USE } from '../read/relations-record.js';
import { conflictsOf, raisedRepeat, removalsOf, standingWithin, survivorsOf } from './conflicts.js';
import { confine, overlapping } from './definitions.js';
import { expectLinks } from './depth.js';
import type { Draft } from './draft.js';
import { endedBy, endersOf, endsBans, incumbentOf, labelledGrants, loadSurroundings } from './endings.js';
import { grantSearchOf } from './grants-within.js';
import { blocksKeptBy, copiesLiftedBy, type KeptBlock } from './kept-blocks.js';
import { isAboutPolicyRole, objectionsTo } from './objections.js';
import { deriveFrom, isBan, liftsBan } from './relations.js';
import { isDemotion, isImported, isStanding, isWithheld, notesAgainstRevival } from './revivals.js';
import { isMerged, mergeIntoRun, runsIn, shrinkRun } from './runs.js';
import { earlierTimes, failsToNarrow, stampOfUpdate, stampTimed } from './slow-clocks.js';
import { type Arrival, cameSince, earliestStamp, raisedIn, stampUntimed } from './stamping.js';
import { endingsLike } from './subtree-revocations.js';
import { putKeepingHistory } from './tree.js';
import { needsProofreading, proofreaderOf } from './typos.js';

const NOT_GRANTED = 'the role was not granted, because it has been revoked, changed or cut short since';
const WITHHELD = 'it would give back what was taken away, which an import does not';
const ACCESS_STANDS = 'access stands: something newer than this removal gives what it was to take away';

export interface Application {
  /** As it was applied. */
  readonly event: Event;
  /** `superseded` if the state already held something as new on all that the event says. */
  readonly outcome: 'applied' | 'superseded';
  /** It is a removal, and has lost to something newer. A mere repeat is superseded, but leaves no access standing. */
  readonly accessStands: boolean;
  /** It names a role that was never seen, or an id that was not but is close to one that was. */
  readonly misspelt: boolean;
  /** It is an import's, and what it would have given back was left out. */
  readonly withheld: boolean;
  readonly stamp: Stamp;
  readonly warnings: readonly string[];
}

/** Loads what applying these events will read, in a few round trips instead of a few for each. */
export async function prepareFor(
  draft: Draft,
  events: readonly Event[],
  earliestUntimed: Stamp,
): Promise<void> {
  const timed: Update[] = [];
  const untimed: Update[] = [];
  await draft.related('owner', runsIn(events));
  for (const { time, updates } of events.filter((event) => !isMerged(event)))
    (time === undefined ? untimed : timed).push(...updates);
  const updates = timed.concat(untimed);
  await loadSurroundings(draft, [...updates, ERASURE_IN_USE]);
  for (const event of events) draft.prepared.add(event.updates);
  // Apart, so that one old `time` does not make an untimed deletion load all that it ends.
  const earliestTimed = events.reduce((least, { time = least }) => Math.min(least, time), earliestUntimed);
  await endedBy(draft, untimed, earliestUntimed);
  await endedBy(draft, timed, earliestTimed);
  const search = grantSearchOf(draft);
  const endings = updates.filter(endsSubtree);
  const repeats = timed.filter(endsSubtree).filter((ending) => endingsLike(draft, ending).length > 0);
  await search.prepare(repeats, BEFORE_ALL);
  await search.prepare(timed.filter(endsSubtree), earliestTimed);
  await search.prepare(untimed.filter(endsSubtree), earliestUntimed);
  if (endings.length > 0)
    await draft.loadLineages(updates.flatMap(({ kind, target }) => (kind === 'grant' ? target : [])));
  expectLinks(draft, untimed);
  await proofreaderOf(draft).prepare(events);
}

/** Applies one event to the draft. Only an untimed event in a request can be refused, by throwing. */
export function applyEvent(
  draft: Draft,
  event: Event,
  arrival: Arrival,
  policy: Policy,
): Promise<Application> {
  return draft.loadingOnDemand(() => (isMerged(event) ? merge : apply)(draft, event, arrival, policy));
}

async function merge(draft: Draft, event: Event, arrival: Arrival, policy: Policy): Promise<Application> {
  const stamp = event.time ?? earliestStamp(arrival);
  const { tookEffect, warnings } = await mergeIntoRun(draft, event, stamp, policy);
  const unflagged = { accessStands: false, misspelt: false, withheld: false };
  return {
    event,
    outcome: tookEffect ? 'applied' : 'superseded',
    ...unflagged,
    stamp,
    warnings: [...event.warnings, ...warnings],
  };
}

async function apply(draft: Draft, event: Event, arrival: Arrival, policy: Policy): Promise<Application> {
  if (!draft.prepared.has(event.updates)) await loadSurroundings(draft, event.updates);
  const stated = isAboutPolicyRole(event, policy) ? [] : await updatesInState(draft, event, arrival, policy);
  const grant = stated.filter((update) => update.kind === 'grant').find(({ value }) => value !== null);

  const gives = liftsBan(event, policy);
  const isRemoval = !gives && isRevocation(event.type);
  const isCopiedLift = gives && event.copied !== undefined && event.copied !== 'export';
  const withheld =
    isCopiedLift || (isImported(event) && stated.some((update) => isWithheld(draft, event, update, policy)));
  const isVoid =
    isCopiedLift ||
    (withheld && event.type === 'role.changed' && !(await isDemotion(draft, stated[0] as Update, policy)));
  const updates = withheld ? stated.filter((update) => takesAway(update) && !isVoid) : stated;
  const stamp =
    event.time === undefined
      ? stampUntimed(event, arrival, await conflictsOf(draft, updates, arrival), isRemoval)
      : isRemoval
        ? await stampTimed(draft, event, updates, event.time)
        : event.time;
  // Its revocation may be raised past newer facts, and must not take its grant along past a removal.
  if (grant && event.type === 'role.changed' && !isVoid) {
    const isOvertaken = (removal: Fact): boolean =>
      event.time === undefined
        ? arrival.via === 'feed' && cameSince(removal, arrival)
        : event.time < stamp && event.time <= removal.stamp;
    if (withheld || removalsOf(draft, grant, policy).some(isOvertaken))
      return { ...(await apply(draft, withoutGrant(event, NOT_GRANTED), arrival, policy)), withheld };
  }
  const raised = new Map<Update, Stamp>();
  const stampOf = (update: Update): Stamp => raised.get(update) ?? stamp;
  const leavesStanding = isImported(event) && event.time === undefined && !isRevocation(event.type);
  const winners: Update[] = [];
  const unnarrowed: Update[] = [];
  const raisedRepeats: Fact[] = [];
  await draft.each(updates, (update) => {
    const own = stampOfUpdate(draft, event, update, stamp);
    if (own !== stamp) raised.set(update, own);
    if (
      supersedes(update.value, own, incumbentOf(draft, update)) &&
      !(leavesStanding && isStanding(draft, update))
    )
      winners.push(update);
    if (failsToNarrow(draft, event, update, own)) unnarrowed.push(update);
    const repeated = raisedRepeat(draft, update, stamp);
    if (repeated) raisedRepeats.push(repeated);
  });

  const warnings = [...event.warnings, ...(withheld ? [WITHHELD] : [])];
  const canRefuse = event.time === undefined && arrival.via === 'request';
  for (const { code, message } of await objectionsTo(event, winners, draft, policy, canRefuse)) {
    if (code && canRefuse) throw new SaysoError(code, message);
    warnings.push(message);
  }
  const request = arrival.via === 'request' ? arrival : undefined;
  // A tenant must not learn which ids there are.
  const isProofread = !request?.isConfined && (needsProofreading(event) || request?.isPreview);
  const typos = isProofread ? await proofreaderOf(draft).typosIn(event, policy) : [];
  warnings.push(...typos.map(({ message }) => message));
  const accessStands =
    (isRemoval && (await leavesAccess(draft, event, updates, stamp, policy))) || unnarrowed.length > 0;
  if (accessStands) warnings.push(ACCESS_STANDS);

  const [ending] = winners.filter(endsSubtree);
  const tookEffect =
    winners.some((update) => update !== ending && !isMoot(draft, update, stampOf(update), policy)) ||
    (ending !== undefined && (await endsMore(draft, ending, stampOf(ending), policy)));
  // Another sender now stands behind such a fact too, so its partition's grants may no longer follow it.
  for (const fact of raisedRepeats) draft.put({ ...fact, raisedIn: null });
  await draft.each(winners, (update) => {
    const { owner, target, kind, qualifier, value, keptFrom }: KeptBlock = update;
    const replaced = incumbentOf(draft, update);
    const repeated = replaced?.value === value ? replaced : undefined;
    const isRaised = stampOf(update) > stamp;
    const notes: Notes = {
      clocked: event.time === undefined || isRaised || undefined,
      earlier: earlierTimes(event, stampOf(update), replaced),
      // A block that the member had already is not the group's to lift.
      keptFrom: !repeated || repeated.notes.keptFrom === keptFrom ? keptFrom : undefined,
      // A grant makes its names known, and so did the fact that it replaces.
      unmatched:
        (typos.length > 0 && update !== grant && (!replaced || replaced.notes.unmatched)) || undefined,
      ...notesAgainstRevival(draft, event, update, replaced),
    };
    const fact = {
      owner,
      target,
      kind,
      qualifier,
      value,
      stamp: stampOf(update),
      era: draft.era,
      raisedIn: event.time === undefined && !isRaised ? raisedIn(arrival, stamp, repeated) : null,
      source: event.origin.source,
      eventId: event.origin.eventId,
      author: event.origin.author,
      notes,
    } as Fact;
    if (update === grant && fact.kind === 'grant' && !policy.roles.has(roleOf(fact)))
      confine(draft, fact, event, isRaised);
    putKeepingHistory(draft, fact);
    deriveFrom(draft, update);
  });

  if (event.type === 'run.stopped') await shrinkRun(draft, runKey(event.data.run));
  if (ending) draft.era++;

  const misspelt = typos.some(({ isLikely }) => isLikely);
  return {
    event,
    outcome: tookEffect ? 'applied' : 'superseded',
    accessStands,
    misspelt,
    withheld,
    stamp: winners.reduce((latest, update) => Math.max(latest, stampOf(update)), stamp),
    warnings,
  };
}

/** The change of role, as far as it revokes. `warning` says why. */
export function withoutGrant(event: Extract<Event, { type: 'role.changed' }>, warning: string): Event {
  const body = { type: event.type, data: { ...event.data, revokeOnly: true } };
  return { ...event, ...body, updates: updatesOf(body), warnings: [...event.warnings, warning] };
}

/** The event's updates, with those that go by the state as it stands. */
async function updatesInState(
  draft: Draft,
  event: Event,
  arrival: Arrival,
  policy: Policy,
): Promise<readonly Update[]> {
  const { type, data, updates, time = Infinity } = event;
  const first = updates[0] as Update;
  // An import that is run again meets the export's last tree, and not the one that the cutoff was about.
  if (
    event.copied === 'export' &&
    first.kind === 'subtreeCutoff' &&
    endingsLike(draft, first).some(({ stamp }) => stamp === time)
  )
    return [];
  if (updates.some(endsSubtree))
    return updates.map((update) =>
      endsSubtree(update) ? { ...update, qualifier: String(draft.era) } : update,
    );
  // An export may hold two definitions that a move has brought together.
  if (
    type === 'role.defined' &&
    event.copied !== 'export' &&
    supersedes(first.value, time, draft.get(first))
  ) {
    const replaced = await overlapping(draft, first);
    return replaced.some(({ stamp }) => stamp > time)
      ? []
      : [first, ...replaced.map((fact) => ({ ...fact, value: null }))];
  }
  const keepsBlocks =
    type === 'principal.erased' || (type !== 'link.removed' && 'keepBlocks' in data && data.keepBlocks);
  if (!keepsBlocks && type !== 'group.deleted' && type !== 'access.unblocked') return updates;
  const blocks = keepsBlocks
    ? await blocksKeptBy(draft, policy, first, time, earliestStamp(arrival) / 1000)
    : await copiesLiftedBy(
        draft,
        first,
        event.time ?? (arrival.via === 'request' ? Infinity : earliestStamp(arrival)),
      );
  await loadSurroundings(draft, blocks);
  return updates.concat(blocks);
}

/** An export restates removals that were undone long ago, and has lost nothing by that. */
async function leavesAccess(
  draft: Draft,
  event: Event,
  updates: readonly Update[],
  stamp: Stamp,
  policy: Policy,
): Promise<boolean> {
  const isSpared = (fact: Fact): boolean => updates.some(endsSubtree) && isBan(fact, policy);
  return event.copied !== 'export' && !(await survivorsOf(draft, event, updates, stamp)).every(isSpared);
}

/** A repeat covers the tree as it is now, so it has an effect if a grant has been moved in since. */
async function endsMore(
  draft: Draft,
  ending: Update<SubtreeEnding>,
  stamp: Stamp,
  policy: Policy,
): Promise<boolean> {
  if (!endingsLike(draft, ending).some((fact) => fact.stamp >= stamp)) return true;
  const standing = await standingWithin(draft, ending, { since: BEFORE_ALL, until: stamp });
  return standing.some((grant) => !isBan(grant, policy));
}

/** Whether an update that wins its address is nonetheless without effect. It is stored all the same. */
function isMoot(draft: Draft, update: Update, stamp: Stamp, policy: Policy): boolean {
  // A link that has ended still takes its resource away from the parent it had.
  if (update.kind === 'parent') return false;
  if (update.kind === 'roleCutoff') {
    const since = draft.get(update)?.stamp ?? BEFORE_ALL;
    return !labelledGrants(draft, update).some(
      (grant) => grant.value && since < grant.stamp && grant.stamp <= stamp,
    );
  }

  // Two sole roles with one stamp end each other's grants, so the second is not moot. A suspension wins a tie.
  const endedFrom = update.kind === 'soleRole' || update.kind === 'suspension' ? stamp + 1 : stamp;
  return endersOf(draft, update).some(
    (fact) => fact.stamp >= endedFrom && (!isBan(update, policy) || endsBans(fact)),
  );
}
