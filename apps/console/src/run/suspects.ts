/** Finds, in the change log, what changed an answer. */
import type { AuditEntry, Explanation } from '#client';
import { eventsBetween, type LoggedEvent, type Stretch } from '../api/changes.js';
import { explain, NOBODY, snapshot } from '../api/reads.js';
import { agentsOf } from '../decisions/decision-list.js';

export interface Suspects extends Stretch {
  /** Whether today's explanation of the answer names these very events. */
  areNamed: boolean;
}

export async function suspectsBetween(
  before: AuditEntry,
  after: AuditEntry,
  signal: AbortSignal,
): Promise<Suspects> {
  const { principal, verb, resource, actor, run, priorActors } = after;
  const delegation =
    actor === null ? undefined : { actor, priorActors, run: run ?? undefined, scopes: [verb] };
  const [{ events, gap }, explanation, held] = await Promise.all([
    eventsBetween(before.revision, after.revision, signal),
    explain({ principal, verb, resource: resource ?? NOBODY, delegation, waitForFeed: false }),
    snapshot(principal),
  ]);
  const bearing = events.filter(bearsOn(after, explanation, held.groups));
  const times = explanation.reason === after.reason ? timesIn(explanation) : [];
  // Events of one request may share a time, so that alone does not tell.
  const named = bearing.filter(
    ({ time, data: { group } }) =>
      time !== undefined &&
      times.includes(time) &&
      (group === undefined || groupsIn(explanation).includes(group)),
  );
  return { events: named.length > 0 ? named : bearing, areNamed: named.length > 0, gap };
}

function bearsOn(
  entry: AuditEntry,
  explanation: Explanation,
  groups: readonly string[],
): (event: LoggedEvent) => boolean {
  const people: unknown[] = [entry.principal, ...agentsOf(entry)];
  const circles: unknown[] = ['*', ...groups, ...groupsIn(explanation)];
  const { ancestors, nearMisses, steps = [] } = explanation;
  const grants = [...nearMisses, ...steps].flatMap(({ grant }) => grant ?? []);
  const places: unknown[] = [
    ...ancestors,
    ...steps,
    ...grants,
    ...grants.flatMap(({ holders }) => holders ?? []),
  ].map(({ resource }) => resource);
  // The audit log does not say which parent a check gave for a resource that was never registered.
  const isPlaced = ancestors[0]?.event !== undefined;

  return ({ data }) => {
    const [group, place] = [data.subgroup ?? data.group, data.resource ?? data.workspace];
    if (data.run !== undefined) return data.run === entry.run;
    if (data.actor !== undefined && !people.includes(data.actor)) return false;
    const isTheirs =
      data.principal === undefined
        ? group === undefined || circles.includes(group)
        : people.includes(data.principal);
    return isTheirs && (place === undefined || !isPlaced || places.includes(place));
  };
}

function groupsIn({ memberships, nearMisses, steps = [] }: Explanation): unknown[] {
  return [...memberships, ...[...nearMisses, ...steps].flatMap((each) => each.memberships ?? [])].map(
    ({ group }) => group,
  );
}

/** Of the events that the answer rests on, or that keep a near miss from allowing. */
function timesIn({
  allowed,
  cause,
  grant,
  memberships,
  ancestors,
  nearMisses,
  steps = [],
}: Explanation): (string | undefined)[] {
  const witnessed = allowed ? [grant, ...memberships, ...ancestors] : [cause, ...nearMisses];
  // Under `but not`, it is a grant or a link that denies.
  const ofRules = steps.flatMap((step) => [
    step.link,
    step.grant,
    step.obstacle,
    ...(step.memberships ?? []),
  ]);
  return [...witnessed, ...ofRules].map((step) => step?.event?.time);
}
