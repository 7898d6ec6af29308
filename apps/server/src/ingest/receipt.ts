import { type Application, type CloudEvent, formatStamp } from '#core';

type Outcome = Application['outcome'] | 'duplicate';

export interface Receipt {
  readonly revision: string;
  readonly results: { readonly outcome: Outcome; readonly warning?: string }[];
}

/** What the sender is told. */
export function receiptOf(
  revision: number,
  results: readonly { outcome: Outcome; warnings: readonly string[] }[],
): Receipt {
  return {
    revision: String(revision),
    results: results.map(({ outcome, warnings }) => ({ outcome, warning: warnings.join('; ') || undefined })),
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
