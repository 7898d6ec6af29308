/**
 * What is said of a run only ever narrows it, so no stamp has to settle anything: each event is merged in, whenever
 * it comes. A stop is final, and takes the place of all the rest.
 */
import { LIMITS, quote, type Stamp } from '#api';
import type { Event } from '../events/parse.js';
import { EXPIRED, type Fact, MARK, type Origin, ownUpdate, type Update } from '../facts/fact.js';
import { isRunKey, type RecordKey, type RunKey } from '../facts/keys.js';
import { NO_NOTES } from '../facts/notes.js';
import type { Policy } from '../policy.js';
import type { Draft } from './draft.js';

export interface Merger {
  readonly tookEffect: boolean;
  readonly warnings: string[];
}

const NOBODY: Origin = { source: null, eventId: null };

export function isMerged({ type }: Event): boolean {
  return type === 'run.started' || type === 'run.bound' || type === 'run.used';
}

/** The records of runs and tokens that the events are about. They are small, and are loaded whole. */
export function runsIn(events: readonly Event[]): RecordKey[] {
  return events.flatMap(({ type, updates }) => (type.startsWith('run.') ? (updates[0] as Update).owner : []));
}

export async function mergeIntoRun(
  draft: Draft,
  event: Event,
  stamp: Stamp,
  policy: Policy,
): Promise<Merger> {
  const { owner } = event.updates[0] as Update;
  const factsNow = async (): Promise<Fact[]> =>
    (await draft.related('owner', [owner])).filter(({ value }) => value !== null);
  const before = await factsNow();
  if (before.some(({ kind }) => kind === 'stop'))
    return {
      tookEffect: false,
      warnings: event.type === 'run.started' ? ['data.run: it has ended, for good'] : [],
    };

  const news = event.updates.flatMap((update) => newsIn(update, before));
  for (const update of news) put(draft, update, stamp, event.origin);
  const after = await factsNow();
  const warnings = unknownVerbsIn(event, policy);
  const conflict = conflictAmong(after);
  if (conflict) warnings.push(conflict);
  if (conflict && isRunKey(owner)) await stopRun(draft, owner, MARK, stamp, event.origin);
  return { tookEffect: news.length > 0, warnings };
}

/** The update at the address that it takes, unless the run is already as narrow. */
function newsIn(update: Update, facts: readonly Fact[]): Update[] {
  const alike = facts.filter(({ kind, target }) => kind === update.kind && target === update.target);
  if (update.kind === 'limits') {
    const isKnown = alike.some(({ value }) => value === update.value);
    return isKnown ? [] : [{ ...update, qualifier: `${update.qualifier}\t${alike.length}` }];
  }
  const [value, known] = [
    String(update.value),
    alike.find(({ qualifier }) => qualifier === update.qualifier)?.value,
  ];
  // A run ends at the earliest of its expiries, and a token stays bound until the latest.
  return known == null || (update.kind === 'binding' ? value > known : value < known) ? [update] : [];
}

function conflictAmong(facts: readonly Fact[]): string | undefined {
  const ofKind = (kind: Fact['kind']): Fact[] => facts.filter((fact) => fact.kind === kind);
  if (ofKind('binding').length > 1)
    return 'data.token: it is bound to another run too, and so counts in neither';
  if (new Set(ofKind('start').map(({ target }) => target)).size > 1)
    return 'data.principal: the run was started for another principal too, and so is stopped';
  return Math.max(ofKind('start').length, ofKind('limits').length) > LIMITS.startsPerRun
    ? `data.run: it was started in over ${LIMITS.startsPerRun} different ways, and so is stopped`
    : undefined;
}

function unknownVerbsIn({ type, data }: Event, policy: Policy): string[] {
  const named = type === 'run.started' ? (data.limits?.flatMap(({ verbs }) => verbs) ?? []) : [];
  const unknown = [...new Set(named)].filter((verb) => !policy.verbs.has(verb));
  return unknown.length > 0
    ? [`data.limits: the policy has no ${unknown.slice(0, 5).map(quote).join(', ')}`]
    : [];
}

/** Leaves a stopped run nothing but its stop. */
export async function shrinkRun(draft: Draft, run: RecordKey): Promise<void> {
  for (const fact of await draft.related('owner', [run]))
    if (fact.kind !== 'stop' && fact.value !== null) draft.put({ ...fact, value: null } as Fact);
}

/** For the starts and bindings whose time has passed. That changes no answer. */
export async function sweep(draft: Draft, owners: readonly RecordKey[], before: string): Promise<void> {
  for (const fact of await draft.related('owner', owners)) {
    if (fact.value === null || fact.value >= before) continue;
    if (fact.kind === 'binding') draft.put({ ...fact, value: null });
    if (fact.kind === 'start')
      await stopRun(draft, fact.owner, EXPIRED, Date.parse(fact.value) * 1000, NOBODY);
  }
}

async function stopRun(
  draft: Draft,
  run: RunKey,
  how: Update<'stop'>['value'],
  stamp: Stamp,
  origin: Origin,
): Promise<void> {
  put(draft, ownUpdate(run, 'stop', how), Math.max(stamp, 0), origin);
  await shrinkRun(draft, run);
}

function put(draft: Draft, update: Update, stamp: Stamp, origin: Origin): void {
  draft.put({ ...update, ...origin, stamp, era: draft.era, raisedIn: null, notes: NO_NOTES });
}
