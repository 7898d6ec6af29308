import { type CloudEvent, formatStamp, type Receipt } from '#api';
import type { Application } from '#core';

type Judged = Pick<Receipt['results'][number], 'outcome'> &
  Pick<Application, 'warnings'> &
  Partial<Pick<Application, 'accessStands' | 'misspelt' | 'withheld'>>;

/** What the sender is told. */
export function receiptOf(revision: number, results: readonly Judged[]): Receipt {
  return {
    revision: String(revision),
    results: results.map(({ outcome, warnings, accessStands, misspelt, withheld }) => ({
      outcome,
      warning: warnings.join('; ') || undefined,
      accessStands: accessStands || undefined,
      misspelt: misspelt || undefined,
      withheld: withheld || undefined,
    })),
  };
}

/** What watchers are told. */
export function announcementOf({ event: { type, data, origin }, stamp }: Application): CloudEvent {
  const { source, eventId } = origin;
  return {
    specversion: '1.0',
    id: eventId ?? undefined,
    source: source ?? undefined,
    type,
    time: formatStamp(stamp),
    data,
  };
}
