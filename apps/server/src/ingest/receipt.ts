import { type Application, type CloudEvent, formatStamp } from '#core';

type Outcome = Application['outcome'] | 'duplicate';

type Flag = 'accessStands' | 'misspelt' | 'withheld';

export interface EventResult extends Readonly<Partial<Record<Flag, true>>> {
  readonly outcome: Outcome;
  readonly warning?: string;
}

export interface Receipt {
  readonly revision: string;
  readonly results: EventResult[];
}

type Judged = { outcome: Outcome; warnings: readonly string[] } & Partial<Pick<Application, Flag>>;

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
