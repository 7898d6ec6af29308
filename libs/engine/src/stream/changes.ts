import type { HistoryItem } from '#api';
import { itemOf } from '../history/history.js';
import type { Past } from '../ports/past.js';
import type { ChangePlace } from './cursors.js';

export interface ChangeSteps {
  readonly start: ChangePlace;
  /** A commit that has no entry gives one without an item. There is at least one if there are `more`. */
  readonly steps: readonly { readonly place: ChangePlace; readonly item?: HistoryItem }[];
  readonly more: boolean;
}

/** By default from the oldest. Undefined if retention has passed the place. */
export async function changesFrom(
  past: Past,
  place: ChangePlace | undefined,
): Promise<ChangeSteps | undefined> {
  const earliest = await past.earliest();
  const start = place ? await inThisHistory(past, place) : earliest;
  if (!start || (start.revision - earliest.revision || start.entry - earliest.entry) < 0) return undefined;
  const { parts, more } = await past.partsFrom(start);
  const steps = parts.flatMap((part): ChangeSteps['steps'] => {
    const { revision, entry: first, time, entries } = part;
    if (entries.length === 0) return [{ place: { revision, entry: first, time } }];
    return entries.map((entry, index) => ({
      place: { revision, entry: first + index + 1, time },
      item: itemOf(part, entry),
    }));
  });
  const isAhead = ({ revision, entry }: ChangePlace): boolean =>
    (revision - start.revision || entry - start.entry) > 0;
  return { start, steps: steps.filter((step) => isAhead(step.place)), more };
}

/** A restored store may give the revisions that it lost to other commits, but those have later times. */
async function inThisHistory(past: Past, place: ChangePlace): Promise<ChangePlace | undefined> {
  const last = await past.commitAt('time', place.time);
  if (!last) return undefined;
  return last.revision < place.revision ? { ...place, revision: last.revision + 1, entry: 0 } : place;
}
